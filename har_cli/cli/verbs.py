"""The commands, as `har --help` groups them. Each is the function `<verb>_command` of its module."""

from typing import NamedTuple


class Verb(NamedTuple):
    module: str  # in har_cli.cli; it is imported only when its command is run
    summary: str


JOBS = {
    "Prepare recordings": {
        "record": Verb("device", "Save a labelled recording from a board's serial port."),
        "fetch": Verb("fetch", "Download a public data set."),
        "inspect": Verb("inspect", "Show how your recordings are read, and list their problems."),
        "preprocess": Verb("preprocess", "Cut recordings into labelled windows, split by person."),
        "booleanize": Verb("booleanize", "Turn windows into bits for a Tsetlin machine."),
    },
    "Make a model": {
        "train": Verb("train", "Train a model, and score it on people that it never saw."),
        "sweep": Verb("sweep", "Try many options, or find the best model within a budget."),
        "enroll": Verb("enroll", "Fit a model to its wearer, or add a class to it."),
        "incremental": Verb("incremental", "Learn several data sets in one model, one after another."),
    },
    "Judge a model": {
        "predict": Verb("predict", "Show the activities and events in a recording."),
        "compare": Verb("compare", "Compare models, and test whether they really differ."),
        "explain": Verb("explain", "Show what a model has learned, and why it gives an answer."),
        "zsl-eval": Verb("zsl_eval", "Score a model on classes that it knows only by description."),
        "report": Verb("report", "Write an HTML page about a model, its data and its firmware."),
    },
    "Put it on a board": {
        "quantize": Verb("quantize", "Convert a model to the integer program that a chip runs."),
        "export": Verb("export", "Write a program as firmware, a C library, ONNX or TFLite."),
        "bench": Verb("bench", "Check the firmware's answers, and show its time and memory."),
        "flash": Verb("device", "Program a board, and confirm that it runs the firmware."),
        "monitor": Verb("device", "Show what a board recognises, as it happens."),
        "emulate": Verb("device", "Serve the virtual board on a serial port."),
        "boards": Verb("device", "List the known boards and the attached serial ports."),
    },
    "Find what you made": {
        "list": Verb("artifacts", "List the artifacts written from this folder, oldest first."),
        "show": Verb("artifacts", "Show how an artifact was made, and check its files."),
    },
}
VERBS = {name: verb for verbs in JOBS.values() for name, verb in verbs.items()}

ENVIRONMENT = {
    "HAR_CACHE": "The folder for downloaded data sets and CMSIS-NN. Default: your user cache folder.",
    "HAR_DATASETS": "A TOML file that adds your own data sets. Default: ./datasets.toml.",
    "HAR_TARGETS": "Folders that add your own boards, chips and sensors, separated as in PATH. They cannot "
    "replace one of har's. An export holds none of their Python, so --port sim needs this too.",
}
