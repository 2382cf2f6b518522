"""The objects inside --json that har builds as dictionaries. tests/test_reference.py checks their keys."""

from typing import Any


class ClassScores:
    precision: float  # The share of the windows given this class that really are of it.
    recall: float  # The share of this class's windows that were given it.
    f1: float  # The harmonic mean of precision and recall.
    windows: int  # The number of windows of this class.
    unknown_share: float  # The share of those that got the answer `unknown`.


class GroupScores:
    """The scores of one person, or of one fold."""

    accuracy: float  # The share of the windows that got the right class.
    macro_f1: float  # The mean F1 of the classes that occur.
    windows: int  # The number of windows.
    unknown_share: float  # The share of those that got the answer `unknown`.
    subjects: list[str]  # In a fold, the people who were tested.
    val_subjects: list[str]  # In a fold, the people who validated.


class EventCounts:
    recall: float  # The share of the events with one trigger, of the right class. An episode may have more.
    precision: float  # The share of the triggers in the labelled recordings that found an event.
    f1: float  # The harmonic mean of precision and recall.
    repeats: int  # The number of events with several triggers.
    count: int  # The number of labelled events.
    false_triggers: int | None  # The number of triggers in the background.


class EventScores(EventCounts):
    """A trigger belongs to an event if it is within half a window of it."""

    triggers: int  # The number of triggers, in `bench` and `predict`.
    outcomes: dict[str, int]  # The counts of `hit`, `missed`, `wrong`, `repeat` and `false`.
    background_hours: float  # The hours of signal with no event in them.
    hours_between_events: float  # The hours with no event in the labelled recordings.
    false_per_hour: float | None  # False triggers per hour of background. It is null with no background.
    false_per_hour_interval: list[float] | None  # The exact 95% Poisson interval of that rate.
    delay_s: float | None  # The median time from the end of an event (start of an episode) to its trigger.
    quiet_recordings: float | None  # The share of the recordings with no event that had no trigger.
    per_class: dict[str, EventCounts]  # The scores of each event class.
    per_subject: dict[str, EventCounts]  # The scores of each person.
    # The `recall`, `precision` and `false_per_hour` at each other `threshold`, a multiple of the one in use.
    curve: list[dict[str, Any]]
    mistakes: list[dict[str, Any]]  # The worst, each with its `kind`, `file`, `time_s`, `label` and `said`.


class Scores:
    """The scores of one split. A macro score is the mean over the classes that occur in it."""

    accuracy: float  # The share of the windows whose best trained class is right. `unknown` plays no part.
    macro_precision: float  # The mean precision of the classes.
    macro_recall: float  # The mean recall of the classes.
    macro_f1: float  # The mean F1 of the classes.
    micro_precision: float  # It equals `accuracy`, since each window has one label.
    micro_recall: float  # It equals `accuracy`.
    micro_f1: float  # It equals `accuracy`.
    weighted_f1: float  # The mean F1 of the classes, weighted by their windows.
    windows: int  # The number of windows.
    per_class: dict[str, ClassScores]  # The scores of each class.
    per_subject: dict[str, GroupScores]  # The scores of each person.
    confusion: list[list[int]]  # Counts of windows, with a row per true class and a column per answer.
    unknown_share: float  # The share of the windows that got the answer `unknown`.
    calibration_error: float  # The mean gap between confidence and accuracy. `unknown` counts as wrong.
    reliability: list[dict[str, Any]]  # How often the answers were right, at each level of confidence.
    events: EventScores  # For a model with events, the scores of its trigger on continuous recordings.


class FoldScores:
    count: int  # The number of folds.
    accuracy: float  # The accuracy of the cross-validation.
    accuracy_std: float  # Its standard deviation over the folds.
    macro_f1: float  # The macro F1 of the cross-validation.
    macro_f1_std: float  # Its standard deviation over the folds.
    by_fold: list[GroupScores]  # The scores of each fold.
    by_subject: dict[str, GroupScores]  # The scores of each person, in the fold that tested them.


class Event:
    time_s: float  # The estimated middle of the event, in seconds from the first sample.
    label: str  # The event's class.
    confidence: float  # The model's belief in the event against no event, from 0.5 to 1.
    recording: str  # The recording, if there are several.


class Answer:
    """The answer for one window."""

    # The start of the window, in seconds from the first sample. An event model pads a short take with rest,
    # so this can be negative.
    start_s: float
    end_s: float  # The end of the window.
    label: str  # The class, or `unknown`. It is steadied over time, as on the chip.
    confidence: float | None  # The chance that the label is right. A model of release 0.1 has none.


class RecordingAnswer(Answer):
    recording: str  # The recording, if there are several.
    global_label: int | None  # In a model of several tasks, a number that no other task's class has.


class BoardAnswer(Answer):
    scores: list[int]  # The integer score of each class.
    cycles: int  # The cycles of the push that gave the answer.
    clipped: int  # The number of samples so far at which the sensor or the model's input was at its limit.
    dropped: int  # The number of samples lost so far.
    learned: bool | None  # With --teach, whether the model learned from this window.


class SweepRow:
    label: str  # The setting's name in tables.
    model: str  # The model family.
    options: dict[str, Any]  # All its options, with the defaults filled in.
    head: dict[str, Any]  # The options of the head that were given.
    channels: list[str]  # The channels that it reads.
    varied: dict[str, str]  # The options that set it apart from the other rows.
    rate_hz: float | None  # The rate that it reads, if a search for battery life tried several.
    val: dict[str, Any]  # The mean of each validation score, with its `_std` and `_by_seed`, and `per_class`.
    test: dict[str, Any] | None  # The same for the test people. Only the winner has it, unless --test-all.
    parameters: int  # The number of the model's parameters.
    fit_seconds: float  # In a grid, the time that training took.
    flash_bytes: int  # In a search, the flash of the whole image.
    ram_bytes: int  # In a search, the image's RAM.
    latency_ms: float  # In a search, the modelled time of the slowest window.
    cycles: int  # In a search, the modelled cycles of that window, without stalls.
    current_ua: float | None  # In a search, the estimated current of an image that sleeps.
    battery_days: float | None  # The battery life that this current gives.
