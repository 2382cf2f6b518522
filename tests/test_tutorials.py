"""Each tutorial, followed in an empty folder, does what its text promises."""

import re
import shutil
from pathlib import Path

import pytest

from har_cli.data.sources.catalogue import cached, catalogue
from har_cli.stages.predict import predict
from tests.tutorials import PAGES, follow, requoted

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="the commands are typed into sh")


def followed(name, dataset):
    """A function that gives the output of the block with a command in it."""
    if not cached(catalogue()[dataset]):
        pytest.skip(f"{dataset} is not in the cache; `make test` fetches it")
    outputs, quotations = follow(PAGES / f"{name}.md", Path())
    for quotation, output in quotations:
        requoted(quotation, output)
    return lambda command: next(output for block, output in outputs.items() if command in block)


def figures(output, row):
    """The first number in each cell of the last table row whose name starts so."""
    cells = re.findall(rf"│ {row}[^│]*│(.*)│", output)[-1].split("│")
    numbers = [re.search(r"\d[\d,.]*", cell) for cell in cells]
    return [float(number[0].replace(",", "")) for number in numbers if number]


def test_activities():
    said = followed("activities", "shoulder")
    assert "Problems: 0. Skipped: 0." in said("har inspect")
    assert re.search(r"test +│.*subject8", said("har preprocess"))
    assert min(figures(said("har quantize"), "Test accuracy")[:2]) > 85
    assert figures(said("har predict"), "ROW")[1] > 90
    assert figures(said("har bench"), "Mismatches")[0] == 0
    assert figures(said("har bench"), "Battery")[0] > 100
    assert said("har monitor").count("ROW") == 2


def test_gestures():
    said = followed("gestures", "arm-raises")
    assert "--events raise" in said("har inspect")
    assert re.search(r"test +│ subject4, subject8", said("har preprocess"))
    assert "(1.28 s)" in said("har preprocess")
    recall = dict(re.findall(r"│ (subject\d) +│ +([\d.]+)%", said("har train")))
    assert float(recall["subject4"]) < 90 < float(recall["subject8"])
    assert "too few to promise" in said("har train")
    assert figures(said("har predict"), "Labelled events") == [20]
    assert figures(said("har bench"), "Mismatches")[0] == 0
    assert figures(said("har bench"), "Triggers") == pytest.approx([20, 0], abs=1)
    fired = [float(time) for time in re.findall(r"([\d.]+) .*% +raise", said("har monitor"))]
    predicted = [event.time_s for event in predict(None, "data/labelled/subject8_1.csv").events]
    assert fired == pytest.approx(predicted, abs=0.5)
    assert Path("raises.png").exists()


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_firmware():
    said = followed("firmware", "shoulder")
    assert "Problems: 0. Skipped: 0." in said("har inspect")
    assert "Self-test: 0 wrong" in said("build/demo")
    answers = re.findall(r"^(\w+) (\d+)%$", said("build/demo"), re.MULTILINE)
    predictions = predict(None, "exercises/ROW/subject8_1.csv").predictions
    assert answers == [(each.label, f"{100 * each.confidence:.0f}") for each in predictions]
    assert [label for label, _ in answers].count("ROW") > 0.9 * len(answers)
    assert figures(said("har bench"), "Mismatches")[0] == 0


def test_a_quotation_takes_new_figures_and_no_other_change():
    output = "│ Flash    │   1,200 B │ the whole image │\n│ RAM      │      80 B │ with the stack  │\n"
    assert requoted("│ RAM │ 7 B │ …\n…\n", output) == "│ RAM │ 80 B │ …\n…\n"
    for stale in ("│ RAM │ 7 kB │ …", "│ RAM │ 7 B │", "│ RAM │ …\n│ Flash │ …"):
        with pytest.raises(AssertionError, match="No line like"):
            requoted(stale, output)
