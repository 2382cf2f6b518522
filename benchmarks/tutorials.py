"""Follow the tutorials, and rewrite their output blocks and pictures. It needs chromium on PATH.

python -m benchmarks.tutorials [activities] [gestures] [firmware]
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.tutorials import PAGES, follow, requoted

IMAGES = PAGES.parent / "images"


def report_card(folder, heading):
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.goto((folder / "artifacts/report/v1/index.html").as_uri())
        return io.BytesIO(page.locator(".card", has_text=heading).first.screenshot())


PICTURES = {
    "activities": lambda folder: report_card(folder, "Confusion matrix"),
    "gestures": lambda folder: folder / "raises.png",
    "firmware": lambda folder: folder / "rows.png",
}


def refresh(name, folder):
    page = PAGES / f"{name}.md"
    text = page.read_text(encoding="utf-8")
    for quotation, output in follow(page, folder)[1]:
        text = text.replace(f"```text\n{quotation}```", f"```text\n{requoted(quotation, output)}```", 1)
    page.write_text(text, encoding="utf-8")
    picture = Image.open(PICTURES[name](folder)).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        IMAGES / f"tutorial-{name}.png", optimize=True
    )
    print(f"{name}: {len(text.split())} words")


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            refresh(name, Path(scratch))
