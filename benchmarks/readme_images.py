"""Bench a firmware artifact, and save the README's pictures: the bench table and the top of its report.

    python -m benchmarks.readme_images artifacts/firmware/v1

It needs chromium on PATH.
"""

import contextlib
import io
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from PIL import Image
from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI

from har_cli.cli import application, output
from har_cli.stages.report import report

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
TERMINAL = (
    '<meta charset="utf-8"><pre style="display:inline-block;margin:0;padding:16px 20px;color:{foreground};'
    "background:#1c2430;font:14px/16px 'DejaVu Sans Mono',monospace\">{code}</pre>"
)


def bench_table(firmware):
    console = Console(record=True, width=100, file=io.StringIO(), markup=False, highlight=False)
    console.print("$ har bench", style="bold green")
    with mock.patch.object(output, "console", lambda stderr=False: console):
        application()(["bench", str(firmware)], standalone_mode=False)
    return console.export_html(theme=MONOKAI, code_format=TERMINAL, inline_styles=True)


def save(screenshot, name):
    IMAGES.mkdir(exist_ok=True)
    picture = Image.open(io.BytesIO(screenshot)).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        IMAGES / name, optimize=True
    )
    print(f"{IMAGES / name}: {(IMAGES / name).stat().st_size / 1024:.0f} kB")


def main(firmware):
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), sync_playwright() as playwright:
        table, written = bench_table(firmware), report().page.resolve()
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page = browser.new_page(viewport={"width": 1140, "height": 800}, offline=True)
        page.set_content(table)
        save(page.locator("pre").screenshot(), "bench.png")
        page.goto(written.as_uri())
        last = page.locator(".card", has_text="Cycles by operator").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1140, "height": last["y"] + last["height"] + 10}
        save(page.screenshot(full_page=True, clip=clip), "report.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else sys.exit(__doc__)
