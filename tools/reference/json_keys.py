"""The keys that each command prints with --json.

Where a command prints a stage's result, that type declares them. The classes here declare the rest, and
tests/test_reference.py checks them against real output.
"""

from pathlib import Path
from typing import Any, Never

from har_cli.artifacts.lineage import Ancestor
from har_cli.artifacts.manifest import Manifest
from har_cli.device.bench import Figures
from har_cli.recipe import Recipe
from har_cli.report.outliers import Outlier
from har_cli.report.suspects import Suspect
from har_cli.stages.compare import Compared
from har_cli.stages.inspect import Inspected
from har_cli.stages.predict import Predicted
from har_cli.stages.preprocess import Preprocessed
from har_cli.stages.record import RecordResult
from har_cli.targets import Board
from har_cli.targets.usb import AttachedPort
from tools.reference.json_objects import (
    BoardAnswer,
    ClassScores,
    Event,
    EventScores,
    FoldScores,
    RecordingAnswer,
    Scores,
    SweepRow,
)


class Written:
    artifact: Path  # The folder that was written.


class Noted(Written):
    score_note: str | None  # What the scores mean, unless they are plain test scores on new people.


class Scored(Noted):
    val: Scores  # The scores on the validation people.
    test: Scores  # The scores on the test people. After `train --folds`, they are those of all the folds.
    folds: FoldScores  # After `train --folds`, the float model's cross-validation.
    events_note: str | None  # For a model with events, why its false triggers may exceed the rate asked for.


class Fetch(Written):
    name: str  # The data set's name.
    licence: str  # Its licence.
    citation: str  # The work to cite for it.
    files: int  # The number of its files that were fetched.
    file_count: int | None  # The number of files in a whole copy.
    size_bytes: int  # The size of the fetched files.
    verified: bool  # Whether they came from an archive with the published checksum.


class FetchList:
    datasets: list[dict[str, Any]]  # Each data set's keys from datasets.toml, and its `files_fetched`.


class Preprocess(Written):
    recipe: Never
    channels: list[str]  # The names of the stored channels, in order.
    units: list[str]  # The unit of each channel. An unknown unit is empty.


class Booleanize(Written):
    bins: int  # The number of bins per signal.
    binning: str  # How the thresholds were placed.
    encoding: str  # How a bin became bits.
    pool: int  # The number of samples in a step.
    signals: list[str]  # The signals that were taken from each channel.
    channels: list[str]  # The channels that were used.
    windows: dict[str, int]  # The number of windows in each split.
    steps: int  # The number of steps in a window.
    bits_per_step: int  # The number of bits in a step.
    bits_per_window: int  # The number of bits in a window.
    thresholds: list[dict[str, Any]]  # For each `signal` of each `channel`, its `unit` and `thresholds`.


class Train(Scored):
    split_by: str  # What the splits keep apart: person, group, recording or time.
    fit_seconds: float  # The time that learning took, without loading and scoring.
    parameters: int  # The number of the model's parameters.
    best_epoch: int  # The epoch whose weights a network kept.
    val_loss: list[float]  # A network's validation loss after each epoch.
    val_accuracy: list[float]  # A network's validation accuracy after each epoch.
    neighbours: int  # The --neighbours that knn used.
    cost: float  # The --cost that svm used.
    clauses: int  # The number of clauses that a Tsetlin machine kept.
    literals: int  # The number of literals in them.
    patch: int  # The --patch that it used.
    unseen: list[str]  # The classes that were hidden from training.
    gamma: float  # The --gamma that a model with such classes used.
    confidence_temperature: float  # The lead in class score that makes a class e times as likely.
    unknown_threshold: float  # The logit above which the answer is `unknown`.
    event_threshold: float  # For a model with events, the least mean lead that fires its trigger.
    threshold_hours: float  # The hours of background on which that threshold was chosen.


class Sweep(Noted):
    rows: list[SweepRow]  # The settings that were trained, best first.
    best: str  # The label of the best setting.
    val: dict[str, Any]  # Its validation scores, as in a row.
    test: dict[str, Any]  # Its test scores.
    trials: int  # The number of trials.
    resumed: int  # The number of trials that an interrupted run had already finished.
    failed: list[dict[str, str]]  # In a grid, the `label` and `reason` of each setting that could not train.
    front: list[SweepRow]  # In a search, the settings that no other beats on both score and cost.
    # In a search, the winner's `model`, `program`, `firmware` and `bench`, and its `windows` if the search
    # lowered their rate.
    winner: dict[str, Path]
    over_budget: int  # In a search, the number of settings that did not fit.
    complete: bool  # In a search, whether all of --trials ran within --minutes.
    failures: list[str]  # In a search, a sentence for each limit that the winner missed on the test windows.


class Enroll(Scored):
    multiply_accumulates: int  # For a program, as in `har quantize`.
    float: dict[str, Scores]  # For a program, the scores of the float model that it was made from.
    label: str | None  # The class of --label, as the model spells it.
    classes: list[str]  # The classes that have a score.
    labels: list[str]  # All the possible answers: the classes, then `unknown` and any spare slots.
    taught: dict[str, int]  # The number of windows that were learned, by label.
    refused: dict[str, int]  # The number of windows that were refused, because they fit another class.
    taken_for: dict[str, int]  # The answers that those windows got before.


class Incremental(Written):
    last_performance: float | None  # The mean score of the tasks after the last step.
    average_incremental_performance: float | None  # The mean, over the steps, of the tasks' mean score.
    # How far each earlier task is below its best score, on average. It is null if the method can forget, and
    # the earlier tasks' windows were not given again.
    forgetting: float | None
    intransigence: float | None  # How far each new task is below a model trained on it alone, on average.
    matrix: list[list[float]]  # Weighted F1 on the test people, with a row per step and a column per task.
    carried: list[list[bool]]  # Whether each score was copied from the step before, for lack of windows.
    tasks: dict[str, Any]  # Each task's `val` and `test` scores, and its `reference_weighted_f1` alone.
    method: str  # The method and its setting.
    parameters: int  # The number of the model's parameters.
    fit_seconds: float  # The time that learning and scoring took.
    compared: list[dict[str, Any]]  # With --compare, the measures of each other method.
    grid_study: list[dict[str, Any]]  # With --grid-study, the measures of each fixed grid.
    settings_tried: dict[str, float]  # For ewc and replay, each setting's score on the validation people.


class Predict:
    predictions: list[RecordingAnswer]  # The answer for each window, in order of time.
    events: list[Event]  # The events that fired.
    event_scores: EventScores | None  # The trigger's scores, if the recording has labels.
    unknown_share: float  # The share of the windows that got the answer `unknown`.
    per_class: dict[str, ClassScores]  # The agreement with the recording's labels, for each class.


class Explain(Written):
    window: dict[str, Any]  # Which window was explained.
    summary: str  # One sentence on why that window got its answer.
    files: list[str]  # The pictures and full figures in the artifact.
    # For a network, each class's `relevance` and `shapley` values. `channel_error` is a standard error.
    classes: dict[str, Any]
    neurons: list[dict[str, Any]]  # For a network, its most selective neurons.
    mistakes: list[dict[str, Any]]  # For a network, its most confident mistakes.
    faithfulness: dict[
        str, Any
    ]  # For a network, the fall in score when the most relevant values are deleted.
    stability: dict[str, Any]  # For a network, how its heat maps hold under noise and shuffled weights.
    rules: list[dict[str, Any]]  # For a Tsetlin machine, each class's strongest rules.
    class_sums: dict[str, int]  # For a Tsetlin machine, each class's sum of votes on the window.
    votes: list[dict[str, Any]]  # For a Tsetlin machine, the strongest votes on the window.


class ZslEval(Noted):
    zsl_accuracy: float  # The accuracy on the unseen classes, when the choice is only among them.
    chance: float  # What guessing would score there.
    seen_accuracy: float  # The accuracy on the trained classes, when the choice is among all.
    unseen_accuracy: float  # The accuracy on the unseen classes, when the choice is among all.
    harmonic_mean: float  # The harmonic mean of those two.
    unknown_auroc: float  # How well the scores tell unseen from trained classes, as an area under the ROC.
    gamma: float  # The amount taken off the trained classes' cosines.
    curve: list[dict[str, float]]  # The three scores among all classes at each other `gamma`.
    unseen: list[str]  # The classes that were hidden from training.
    per_class: dict[str, Any]  # Each class's accuracies, and the class that it is most often `mistaken_for`.
    folds: list[dict[str, Any]]  # With --folds, the scores of each fold.
    spread: dict[str, float]  # With --folds, each score's standard deviation over the folds.
    shuffled_accuracy: float  # With --folds, `zsl_accuracy` when the descriptions are shuffled.
    random_accuracy: float  # With --folds, `zsl_accuracy` when the descriptions are random.
    semantics: dict[str, Any]  # With several --semantics, the scores of each.


class Report(Written):
    page: Path  # The HTML file.
    subject: Path  # The artifact that the page is about.
    sections: list[str]  # The page's sections.
    suspect_labels: list[Suspect]  # The stretches of recordings whose label the model contradicts.
    suspect_recordings: list[Outlier]  # The people and recordings that the model gets wrong throughout.
    summary: list[str]  # The paragraphs at the top of the page, which say what was found.
    attention: list[str]  # What the page says needs attention.


class Quantize(Scored):
    # After `train --folds`, both accuracies on the training windows. `val` and `test` are then estimates: the
    # folds' scores, less what the program lost here.
    training_windows: dict[str, Any]
    multiply_accumulates: int  # The number of multiply-accumulates per window.
    tasks: dict[str, Any]  # For a model of several tasks, these keys for each.
    float: dict[str, Scores]  # The float model's `val` and `test` scores.


class Export(Written):
    format: str  # The format that was written.
    model_hash: str | None  # The program's hash, which the firmware reports. It is null with --capture.
    board: str  # The board that firmware was built for.
    elf: Path  # The firmware's image.
    sketch: Path | None  # For an Arduino board, the sketch's folder.
    flash_bytes: int  # The flash of the whole image, or of a library's stream calls alone on a Cortex-M4F.
    ram_bytes: int  # The static data and the stack. For a library, it includes one stream.
    stack_bytes: int  # The most stack that the code can use, worked out from the machine code.
    constant_bytes: int  # The size of a library's constants.
    arena_bytes: int  # The size of a library's working memory.
    file_bytes: int  # The size of a graph's file.
    windows: int  # The number of test windows on which a graph was checked.
    agreeing: int  # The number of those on which it chose the host's class.
    agreement: float  # The same as a share.
    identical: int  # The number of windows on which every score equalled the host's.
    largest_difference: float  # The largest difference from one of the host's scores.


class Bench(Written):
    events: EventScores | None  # With --stream, the scores of the firmware's triggers.
    # For an image of several tasks, these keys for each. The others are then their sums, means or maxima.
    tasks: dict[str, Any]
    retries: int  # The number of requests that had to be sent again.
    resets: int  # The number of times that the board was reset during the run.
    failures: list[str]  # A sentence for each check that failed.


class Flash:
    firmware: Path  # The firmware that was flashed.
    board: str  # The board's name.
    port: str  # The board's port, which may have a new name after an upload.
    probe: str | None  # The id of the debug probe.
    model_hash: str | None  # The model's hash, as the board reported it.
    flash_bytes: int  # The size of the image.
    emulated: bool  # Whether the board is a virtual one.


class Monitor:
    predictions: list[BoardAnswer]  # The answer for each window.
    events: list[Event]  # The events that fired.
    clipped: int  # The number of samples at which the sensor or the model's input was at its limit.
    dropped: int  # The number of samples that were lost.


class Emulate:
    port: str  # The name of the virtual board's port.


class Boards:
    boards: list[Board]  # The known boards.
    ports: list[AttachedPort]  # The attached serial ports.


class List:
    artifacts: list[dict[str, str]]  # Each one's path as `artifact`, its `kind`, `hash` and date `written`.


class Show:
    artifact: Path  # The artifact's folder.
    lineage: list[Ancestor]  # The artifacts that it was made from, nearest first.
    changed_files: list[str]  # The files that are missing, or no longer match the manifest.


# By verb, and then by any option that makes it print something else.
PRINTED_BY: dict[str, dict[str, tuple[type, ...]]] = {
    "record": {"": (RecordResult,)},
    "fetch": {"": (Fetch,), "--list": (FetchList,)},
    "inspect": {"": (Inspected,)},
    "preprocess": {"": (Preprocessed, Recipe, Preprocess)},
    "booleanize": {"": (Booleanize,)},
    "train": {"": (Train,)},
    "sweep": {"": (Sweep,)},
    "enroll": {"": (Enroll,)},
    "incremental": {"": (Incremental,)},
    "predict": {"": (Predicted, Predict)},
    "compare": {"": (Compared,)},
    "explain": {"": (Explain,)},
    "zsl-eval": {"": (ZslEval,)},
    "report": {"": (Report,)},
    "quantize": {"": (Quantize,)},
    "export": {"": (Export,)},
    "bench": {"": (Figures, Bench)},
    "flash": {"": (Flash,)},
    "monitor": {"": (Monitor,)},
    "emulate": {"": (Emulate,)},
    "boards": {"": (Boards,)},
    "list": {"": (List,)},
    "show": {"": (Show, Manifest)},
}
