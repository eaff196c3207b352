"""Renew the output and the pictures that the manual shows: `python -m scripts.manual.refresh [PAGE...]`.

Only output that a page already shows is renewed, so write `...` under a new example to have it filled in. A picture is
renewed if its title names a file that the page's examples write: `![words](pictures/gain.png "gain.png")` is a copy of
that figure, and a title such as `"report.html"` gives that page's first screen. Read the text around whatever changed.
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.browser import chromium
from scripts.manual.examples import PAGES, run_examples

_PICTURE = re.compile(r'!\[[^]]*\]\((?P<picture>\S+\.png) "(?P<source>[^"]+)"\)')
_SHOWN_OUTPUT = re.compile(r"^```output$|^\$ .*[^\\]\n(?!\$ |```)", re.MULTILINE)
_SCREEN = {"width": 1020, "height": 760}
_PIXELS_PER_POINT = 1.5


def first_screen(report: Path) -> bytes:
    """A picture of a report down to its list of sections, or of a whole screen where it has none."""
    with chromium() as browser:
        page = browser.new_page(viewport=_SCREEN, device_scale_factor=_PIXELS_PER_POINT)
        page.goto(report.resolve().as_uri())
        sections = page.locator("nav")
        height = sections.first.bounding_box()["y"] if sections.count() else _SCREEN["height"]
        return page.screenshot(clip={"x": 0, "y": 0, "width": _SCREEN["width"], "height": height}, full_page=True)


def save_picture(source: Path, picture: Path) -> None:
    png = first_screen(source) if source.suffix == ".html" else source.read_bytes()
    Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


def refresh(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    if not (_SHOWN_OUTPUT.search(text) or _PICTURE.search(text)):
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        examples = list(run_examples(page))
        for link in _PICTURE.finditer(text):
            save_picture(Path(link["source"]), page.parent / link["picture"])
    for example in reversed(examples):  # from the end, so that the earlier positions stay true
        if example.shown:
            lines = "".join(f"{line.rstrip()}\n" for line in example.printed.rstrip().splitlines())
            text = text[: example.start] + lines + text[example.start + len(example.shown) :]
    page.write_text(text, encoding="utf-8")
    print(page.name)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
