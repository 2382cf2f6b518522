"""The commands, as `har --help` groups them. Each is the function `<verb>_command` of its module."""

from typing import NamedTuple


class Verb(NamedTuple):
    module: str  # in har_cli.cli; it is imported only when its command is run
    summary: str


JOBS = {
    "Prepare recordings": {
        "record": Verb(
            "device",
            "Save a labelled recording from har's firmware, or from any board that prints rows of numbers.",
        ),
        "fetch": Verb("fetch", "Download a public data set, or take it from a copy."),
        "inspect": Verb("inspect", "Show how every recording would be read, and what is wrong with any."),
        "preprocess": Verb("preprocess", "Cut recordings into labelled windows, split by person."),
        "booleanize": Verb(
            "booleanize",
            "Turn windows into bits for a Tsetlin machine, with thresholds from the training people.",
        ),
    },
    "Make a model": {
        "train": Verb("train", "Train a model, and score it on people it never saw."),
        "sweep": Verb(
            "sweep",
            "Train over a grid of options, or find the best model within a budget of flash, RAM and time.",
        ),
        "enroll": Verb("enroll", "Add a class to a model, from a short recording or a description."),
        "incremental": Verb("incremental", "Learn data set after data set in one model that forgets none."),
    },
    "Judge a model": {
        "predict": Verb("predict", "Show which activity a recording holds, and when."),
        "compare": Verb("compare", "Set models side by side, and test each against the first."),
        "explain": Verb(
            "explain", "Show what a model has learned, and why it answers as it does on one window."
        ),
        "zsl-eval": Verb("zsl_eval", "Score recognition of classes that were only described."),
        "report": Verb(
            "report", "Write one self-contained HTML page on an artifact and all that it was made from."
        ),
    },
    "Put it on a board": {
        "quantize": Verb("quantize", "Lower a model to the integer program that a chip runs."),
        "export": Verb(
            "export",
            "Write an integer program as firmware for a board and build it, as a C library, or as a graph.",
        ),
        "bench": Verb(
            "bench", "Run firmware on a board, check every score against the host, and show its cost."
        ),
        "flash": Verb("device", "Program a board, and confirm over its serial port that it runs the image."),
        "monitor": Verb("device", "Show what a board with a --live image recognises, as it happens."),
        "emulate": Verb(
            "device", "Serve the virtual board on a serial port, whose name is printed, until Ctrl-C."
        ),
        "boards": Verb(
            "device", "List the boards that firmware can be exported for, and the attached serial ports."
        ),
    },
    "Find what you made": {
        "list": Verb("artifacts", "List the artifacts written from this folder, oldest first."),
        "show": Verb("artifacts", "Show an artifact's options, metrics and lineage, and check its files."),
    },
}
VERBS = {name: verb for verbs in JOBS.values() for name, verb in verbs.items()}
