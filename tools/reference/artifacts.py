"""artifacts.md: the manifest, and the files and `info` of each kind of artifact."""

from collections.abc import Iterator

from har_cli.artifacts.kinds import KINDS
from har_cli.artifacts.manifest import FORMAT, HASHED, Manifest
from har_cli.targets import Board, ImageOptions
from tools.reference.fields import Objects
from tools.reference.markdown import docstring, document, link, prose, table, ticked

_OF_TASKS = {"tasks/*": "With several tasks, the files of task N are in tasks/N/."}
_PROGRAM = {
    "program.json": "The recipe, classes, input scales and operators, and the hash that firmware reports.",
    "program.safetensors": "The operators' arrays, each named OPERATOR.FIELD.",
}
# By kind and then by pattern. tests/test_reference.py checks them against stored artifacts.
FILES = {
    "raw": {"*": "The data set's own files."},
    "windows": {
        "x.npy": "The windows in physical units: float32 [window, time, channel].",
        "y.npy": "Each window's class, as a place in `classes`.",
        "subject.npy": "Each window's person, as a place in `subjects`.",
        "split.npy": "Each window's split: 0 is training, 1 is validation and 2 is test.",
        "recording.npy": "The unbroken stretch that each window was cut from, as a place in `files`.",
        "start.npy": "The sample of that stretch at which each window starts.",
        "continuous_*.npy": "With events, the unbroken recordings and the places of the events in them.",
        "background_*.npy": "With --background, its samples and their splits.",
    },
    "bits": {
        "thresholds.npy": "The thresholds in physical units: [signal, threshold].",
        "bits.npy": "uint8 [window, row, byte]. A row is one bit at every step, from the lowest bit up.",
    },
    "model": {
        "weights.safetensors": "The weights of a network, or the arrays of knn, svm or forest.",
        "head.safetensors": "A cosine head's projection and prototypes.",
        "classifier.safetensors": "The classifier that an incremental model's tasks share.",
        "clauses.safetensors": "A Tsetlin machine's clauses and their weights.",
        "thresholds.npy": "A Tsetlin machine's thresholds.",
        "decision.safetensors": "The constants of `unknown` and of learning from the wearer.",
        "fold_scores.npy": "After --folds, each window's scores in the fold that tested it.",
        "*.png": "The plots of `har incremental`.",
        **_OF_TASKS,
    },
    "program": _PROGRAM | _OF_TASKS,
    "firmware": {
        "firmware.elf": "The image. For an Arduino board, it runs only on the virtual board.",
        "firmware.bin": "The same image as raw bytes.",
        "har_sketch/*": "For an Arduino board, the sketch.",
        "model.onnx": "With --format onnx, the graph.",
        "model.tflite": "With --format tflite, the graph.",
        "interface.json": "A graph's input `window` and output `scores`, its `rate_hz`, `stride` and `axes`, "
        "and the steps `outside` it that are left to you. Each channel has its `units_a_count` and "
        "`units_at_zero`.",
        **_PROGRAM,
        "*": "The sources and build files of the firmware or the library. README.md says how to build them.",
    },
    "bench": {
        "scores.npy": "The board's integer scores, with a row per window.",
        "cycles.npy": "The cycles of each window.",
        **_OF_TASKS,
    },
    "zsl": {},
    "sweep": {
        "results.csv": "A line per setting, with its scores, their deviations, and its F1 by class.",
        "results.json": "The same, with all options and each seed's scores.",
        "ranking.png": "For a grid, the scores beside the F1 of each class.",
        "front.png": "For a search, each setting's score against its cost.",
    },
    "explanation": {
        "window.png": "The window's signals, over their heat map or their bits.",
        "signal.npy": "For a network, that window: [time, channel].",
        "attribution.npy": "Its heat map: [time, channel].",
        "examples.png": "A typical right answer for each of up to 12 classes.",
        "mistakes.png": "The most confident mistake of each kind.",
        "relevance.png": "Each class's relevance by channel, sensor and time.",
        "shapley.png": "Each class's Shapley values by channel, time and feature.",
        "faithfulness.png": "The fall in score as more values are deleted.",
        "splines-*.png": "The splines of one layer, and where each class's inputs fall on them.",
        "splines.json": "The same for every neuron.",
        "rules.txt": "For a Tsetlin machine, every rule, rounded to three digits.",
        "rules.json": "Every rule, exactly.",
        "votes.json": "Every clause that voted on the window, and where it matched.",
        "votes.png": "Where the strongest votes matched, and the class sums.",
        "stencils.png": "The printed rules, drawn on the patch.",
        "templates.png": "For each class, the sum of the clauses that vote for it.",
    },
    "report": {"index.html": "The page."},
}


def _parts() -> Iterator[str]:
    objects = Objects(
        described_elsewhere={
            Board: "[Board](boards.md#boardtoml)",
            ImageOptions: "the [options of `export`](commands.md#har-export)",
        }
    )
    yield f"The kinds of artifact are {', '.join(link(kind, kind) for kind in KINDS)}."
    yield "## The manifest"
    yield f"Every artifact is a folder with a `manifest.json`. The present format is {FORMAT}."
    yield objects.table(Manifest)
    yield f"The hash covers {ticked(HASHED)} and the parents' hashes."
    yield "## Kinds"
    for kind, info in KINDS.items():
        yield f"### {kind}"
        yield table(("File", "Content"), [(f"`{name}`", prose(text)) for name, text in FILES[kind].items()])
        if keys := objects.table(info):
            yield from (f"{docstring(info)} Its `info` has these keys:".strip(), keys)
        else:
            yield "Its figures are in the manifest's `metrics`, and its `info` is empty."
    yield "## Objects"
    yield from objects.sections()


def page() -> str:
    source = "the manifests' types in `har_cli/artifacts`, and the list of files in `tools/reference`"
    return document("Artifacts", source, _parts())
