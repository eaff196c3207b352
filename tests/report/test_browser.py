import os
import re
from importlib.util import find_spec

import pytest

from benchmarks.browser import CHROMIUM, chromium
from tests.report.cases import NAMES, case, monitoring

DESKTOP, PHONE, PAPER = 1280, 360, 688  # the last is A4 less its margins
# Labels that leave the screen or overlap, or are too small to read.
BAD_LABELS = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
    const labels = [...svg.querySelectorAll(':scope > text')].map(text => [text, text.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return labels.filter(([text, box]) => box.left < 0 || box.right > innerWidth || box.height < 11
        || labels.some(([other, its]) => other !== text && meet(box, its))).map(([text]) => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM and find_spec("playwright")):
        (pytest.fail if os.environ.get("TSEVALUATE_REQUIRE_DATA") else pytest.skip)("needs Playwright and Chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": DESKTOP, "height": 800}) as opened:
        yield opened


@pytest.mark.parametrize("name", [*NAMES, "monitoring"])
def test_a_report_opens_alone_and_fits_a_desktop_and_a_phone(name, page, tmp_path):
    result = monitoring() if name == "monitoring" else case(name)
    address, faults, requests = result.save(tmp_path / "report.html").as_uri(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert page.locator(".answers").first.evaluate("answers => answers.getBoundingClientRect().bottom") < 800
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (DESKTOP, PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(BAD_LABELS) == []
    assert (faults, requests) == ([], [address])


@pytest.mark.parametrize("name", ["forty", "long", "quantiles"])
def test_nothing_is_cut_off_or_folded_away_on_paper(name, page, tmp_path):
    page.goto(case(name).save(tmp_path / "report.html").as_uri())
    page.set_viewport_size({"width": PAPER, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= PAPER
    assert page.evaluate("[...document.querySelectorAll('.checks li')].every(check => check.checkVisibility())")


def test_a_portfolios_curves_are_on_the_first_screen(page, tmp_path):
    page.goto(case("trading_accept").save(tmp_path / "report.html").as_uri())
    assert page.locator("header .curves").evaluate("curves => curves.getBoundingClientRect().bottom") < 800


@pytest.mark.parametrize(("theme", "system"), [("false", "light"), ("true", "dark")])
def test_the_notebook_display_follows_jupyters_theme_and_not_the_systems(theme, system, page):
    page.emulate_media(color_scheme=system)
    page.set_content(f"<body data-jp-theme-light='{theme}'>{case('accept')._repr_html_()}")
    paper = page.locator(".tse").evaluate("cell => getComputedStyle(cell).backgroundColor")
    assert (contrast(paper, "rgb(0, 0, 0)") < 2) == (theme == "false")


def test_a_dot_lies_where_its_axis_says(page, tmp_path):
    page.goto(case("accept").save(tmp_path / "report.html").as_uri())
    centre = "shape => { const box = shape.getBoundingClientRect(); return box.left + box.width / 2 }"
    ticks = page.locator("#leaderboard .scale text").all()[1:3]
    (first, at_first), (second, at_second) = ((float(tick.text_content()), tick.evaluate(centre)) for tick in ticks)
    for line, dot in zip(case("accept").record.leaderboard, page.locator("#leaderboard circle").all(), strict=True):
        read_off = first + (dot.evaluate(centre) - at_first) / (at_second - at_first) * (second - first)
        assert read_off == pytest.approx(line.value, abs=0.1)


def contrast(first, second):
    """WCAG's ratio, of two colours as a browser writes them."""

    def luminance(colour):
        full = 1 if colour.startswith("color(srgb") else 255
        levels = [float(level) / full for level in re.findall(r"[\d.]+", colour)[:3]]
        linear = [level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4 for level in levels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("forced", ["none", "active"])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_actuals_stand_out_and_hollow_dots_stay_hollow_in_any_colours(scheme, forced, page, tmp_path):
    page.goto(case("inconclusive").save(tmp_path / "report.html").as_uri())
    page.emulate_media(color_scheme=scheme, forced_colors=forced)

    def colour(selector, part):
        return page.locator(selector).first.evaluate(f"shape => getComputedStyle(shape).{part}")

    paper = colour(".tse", "backgroundColor")
    assert (contrast(paper, "rgb(0, 0, 0)") < 2) == (scheme == "dark")
    for selector, part in ((".actual .line", "stroke"), (".focus .line", "stroke"), ("text", "fill"), ("h1", "color")):
        assert contrast(colour(selector, part), paper) >= 4.5
    badge = colour(".eyebrow .badge", "color")  # forced colours put the paper behind all text
    assert contrast(badge, paper if forced == "active" else colour(".eyebrow .badge", "backgroundColor")) >= 4.5
    assert contrast(colour(".hollow", "fill"), paper) == 1 and contrast(colour(".hollow", "stroke"), paper) >= 3


def test_the_notebook_display_leaves_the_rest_of_the_notebook_alone(page, tmp_path):
    outside = "<h1>a</h1><p class='small'>b</p><table><tr><td>c</table><ul><li>d</ul>"
    styles = """() => [...document.querySelectorAll('#outside *')].map(element => {
        const style = getComputedStyle(element); return [style.font, style.color, style.margin, style.padding] })"""
    seen = []
    for inside in ("", case("accept")._repr_html_()):
        (tmp_path / "cell.html").write_text(f"<!DOCTYPE html><div id='outside'>{outside}</div>{inside}", "utf-8")
        page.goto((tmp_path / "cell.html").as_uri())
        seen.append(page.evaluate(styles))
    assert seen[0] == seen[1] and page.locator(".tse h1").inner_text() == "Replace v1 with v2"
