"""Draw the pictures in docs/images from real runs of the default model, with seed 0.

    python -m benchmarks.readme_images [day] [bench] [report]

day.png     A model of `hapt`'s six activities, on the first recording of its first test person.
bench.png   What `har bench` prints after the README's commands, on `shoulder`'s accelerometer.
report.png  The top of the report on that bench.

It needs those two data sets, and chromium on PATH.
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

from benchmarks.common import hapt_test_streams, parser_of, preprocessed, program_of
from har_cli import artifacts
from har_cli.cli import application, output
from har_cli.data.recording import runs
from har_cli.data.settings import ModelReading
from har_cli.events.recordings import stretches_for
from har_cli.figures import drawing
from har_cli.operators.reject import UNKNOWN
from har_cli.report.timeline import Outline, bouts
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.predict import predict
from har_cli.stages.report import report

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
TERMINAL = (
    '<meta charset="utf-8"><pre style="display:inline-block;margin:0;padding:16px 20px;color:{foreground};'
    "background:#1c2430;font:14px/16px 'DejaVu Sans Mono',monospace\">{code}</pre>"
)
WIDTH = 1140  # pixels
# Each answer's name in the picture, and its colour. Colour-blind readers can tell them apart.
ANSWERS = {
    "WALKING": ("walking", "#0072b2"),
    "WALKING_UPSTAIRS": ("upstairs", "#56b4e9"),
    "WALKING_DOWNSTAIRS": ("downstairs", "#009e73"),
    "STANDING": ("standing", "#e69f00"),
    "SITTING": ("sitting", "#f0e442"),
    "LAYING": ("lying", "#cc79a7"),
    UNKNOWN: (UNKNOWN, "#1c2430"),
}
NOT_TAUGHT, NO_LABEL = ("change of posture (not taught)", "#9aa3af"), ("no label", "#eef0f3")


def save(png, name):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        IMAGES / name, optimize=True
    )
    print(f"{IMAGES / name}: {(IMAGES / name).stat().st_size / 1024:.0f} kB")


def draw_band(axes, title, spans):
    """Each span is its start and end in seconds, and its name and colour."""
    for start_s, end_s, (_, colour) in spans:
        axes.axvspan(start_s / 60, end_s / 60, color=colour, linewidth=0)
    axes.set_facecolor(NO_LABEL[1])
    axes.set_yticks([0.5], [title], fontsize=11)
    axes.tick_params(left=False)


def draw_day():
    preprocessed("hapt-activities", "hapt", classes=[name for name in ANSWERS if name != UNKNOWN])
    program, recording = program_of("hapt-activities"), hapt_test_streams()[0]
    run = bench(export(program.path).artifact.path, stream=recording).figures
    if run.mismatches:
        sys.exit(
            "The firmware's answers differ from the host's, so the host's cannot be drawn as the chip's."
        )
    predicted, task = predict(program.path, recording), artifacts.one_task(program).info
    [stretch] = stretches_for(recording, task, ModelReading(), whole=True)
    rate_hz, outline = task.recipe.rate_hz, Outline.of(stretch, task)
    truth = [
        (part.start / rate_hz, part.stop / rate_hz, ANSWERS.get(stretch.classes[label], NOT_TAUGHT))
        for part in runs(stretch.labels[1:] != stretch.labels[:-1])
        if (label := stretch.labels[part.start]) >= 0
    ]
    answers = [(bout.start_s, bout.end_s, ANSWERS[bout.label]) for bout, _ in bouts(predicted.predictions)]

    with drawing(Path("day.png"), 12, 3.5, dpi=150) as figure:
        signal, *bands = figure.subplots(3, sharex=True, height_ratios=(4.5, 1, 1))
        for column, colour in enumerate(("#1c2430", "#7d8896", "#b4bbc5")):
            signal.plot(outline.times / 60, outline.values[:, column], colour, lw=0.5, zorder=-column)
        signal.set_ylabel("Acceleration\nat the waist, g", rotation=0, ha="right", va="center", fontsize=11)
        signal.margins(x=0)
        draw_band(bands[0], "True label", truth)
        draw_band(bands[1], "Emulated chip's\nanswer", answers)
        bands[1].set_xlabel("Minutes", fontsize=11)
        for axes in (signal, *bands):
            axes.spines[:].set_visible(False)
            axes.tick_params(bottom=axes is bands[1])
        key = [*ANSWERS.values(), NOT_TAUGHT, NO_LABEL]
        patches = [signal.fill([], [], color=colour)[0] for _, colour in key]
        names = [name for name, _ in key]
        style = {"frameon": False, "fontsize": 10, "handlelength": 1, "columnspacing": 1.4}
        figure.legend(patches, names, loc="outside lower center", ncols=len(key), **style)
    save(Path("day.png").read_bytes(), "day.png")
    print(
        f"{recording.name}: {run.signal_s / 60:.1f} minutes and {run.windows} answers, with no mismatch. "
        f"{predicted.accuracy:.1%} of the {predicted.labelled} windows with a taught label are right, and "
        f"{predicted.unknown_share:.1%} of all the answers are unknown."
    )


@contextlib.contextmanager
def browser_page():
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        yield browser.new_page(viewport={"width": WIDTH, "height": 800}, offline=True)


def export_as_in_the_readme():
    preprocessed("shoulder-acc", "shoulder", channels=["acc"])
    export(program_of("shoulder-acc").path, live=True)


def draw_bench():
    export_as_in_the_readme()
    console = Console(record=True, width=100, file=io.StringIO(), markup=False, highlight=False)
    console.print("$ har bench", style="bold green")
    with mock.patch.object(output, "console", lambda stderr=False: console):
        application()(["bench"], standalone_mode=False)
    with browser_page() as page:
        page.set_content(console.export_html(theme=MONOKAI, code_format=TERMINAL, inline_styles=True))
        save(page.locator("pre").screenshot(), "bench.png")


def draw_report():
    export_as_in_the_readme()
    bench()
    written = report().page.resolve()
    with browser_page() as page:
        page.goto(written.as_uri())
        last = page.locator(".card", has_text="Confusion matrix").bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 10}
        save(page.screenshot(full_page=True, clip=clip), "report.png")


def main():
    pictures = {"day": draw_day, "bench": draw_bench, "report": draw_report}
    parser = parser_of(__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(pictures))
    names = parser.parse_args().names or pictures
    if others := set(names) - set(pictures):
        parser.error(f"there is no picture {others.pop()}")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            pictures[name]()


if __name__ == "__main__":
    main()
