"""Take the README's picture of the demo's first screen: `python -m benchmarks.picture`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.browser import chromium
from tsevaluate.api.examples import stock_demo

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "report.png"
WIDTH = 1020


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(stock_demo().save(Path(folder) / "demo.html").as_uri())
        height = page.locator("nav").bounding_box()["y"]
        shot = page.screenshot(clip={"x": 0, "y": 14, "width": WIDTH, "height": height - 14})
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
