"""The page as Firefox draws it. Playwright cannot drive the system's Firefox, so these tests read its screenshots."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from tests.report.cases import case
from tsevaluate.report.blocks import COLOURS, DARK_COLOURS

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
LIGHT, DARK = {"ui.systemUsesDarkTheme": 0}, {"ui.systemUsesDarkTheme": 1}
FORCED = {
    "browser.display.document_color_use": 2,
    "browser.display.use_system_colors": False,
    "browser.display.background_color": "#000000",
    "browser.display.foreground_color": "#ffffff",
}
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
# Leaves the lines of the drawn series and nothing else, so that any ink in the picture is theirs.
ONLY_LINES = "<style>.tse * { visibility: hidden } .tse .plot .line { visibility: visible }</style>"


def screenshot(html, preferences, width, folder):
    if not FIREFOX:
        (pytest.fail if os.environ.get("TSEVALUATE_REQUIRE_DATA") else pytest.skip)("needs Firefox")
    (page := folder / "report.html").write_text(html, "utf-8")
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in (OFFLINE | preferences).items()]
    (folder / "user.js").write_text("\n".join(lines))
    flags = ["--headless", "--offline", "--no-remote", "--profile", folder, f"--window-size={width}"]
    command = [FIREFOX, *flags, "--screenshot", folder / "page.png", page.as_uri()]
    subprocess.run(command, env=os.environ | {"HOME": str(folder)}, capture_output=True, check=True, timeout=120)
    return imread(folder / "page.png")[..., :3]


def pixels_near(picture, colour):
    return int((np.abs(picture - to_rgb(colour)).max(axis=-1) < 0.1).sum())


@pytest.mark.parametrize(
    ("preferences", "width", "paper", "inks"),
    [
        (LIGHT, 1280, "#ffffff", [COLOURS[tone] for tone in ("actual", "focus", "reference")]),
        (DARK, 400, "#14191f", [DARK_COLOURS[tone] for tone in ("actual", "focus", "reference")]),
    ],
)
def test_firefox_draws_each_line_in_its_palette_within_the_window(preferences, width, paper, inks, tmp_path):
    picture = screenshot(case("reject").to_html() + ONLY_LINES, preferences, width, tmp_path)
    assert picture.shape[1] <= width and tuple(picture[0, 0]) == pytest.approx(to_rgb(paper), abs=0.01)
    assert all(pixels_near(picture, ink) > 200 for ink in inks)


def test_firefox_shows_the_actuals_in_forced_colours(tmp_path):
    only_actuals = ONLY_LINES.replace(".line", ".actual .line")
    picture = screenshot(case("reject").to_html() + only_actuals, FORCED, 1280, tmp_path)
    assert not picture[0, 0].any() and pixels_near(picture, "#ffffff") > 200
