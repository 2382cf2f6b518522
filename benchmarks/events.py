"""Integer programs scored as events, on new people and on background people that they never saw.

python -m benchmarks.events FOLDER ROW... [--folds N]

FOLDER holds grwd/, weda-fall/ and sisfall/. It needs `har fetch` of nurse-wrist, hapt and wisdm.
People are dealt into five folds, of which --folds are run. Thresholds come from validation people.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import fitted, parser_of, spread, windows_of
from har_cli.data.settings import Settings
from har_cli.data.windows.continuous import PADDING
from har_cli.events.detect import events_in
from har_cli.events.scoring import Trial, match, rate_interval
from har_cli.models import Job, Trainer, folds
from har_cli.models.lowering import lower
from har_cli.stages.background import conformed
from har_cli.stages.everyday import read_everyday
from har_cli.stages.loading import find_input

FOLDS = 5
FALLS = {"merge": {"fall": ["F*"], "daily": ["D*"]}, "events": ["fall"]}
TRANSITIONS = ["STAND_TO_SIT", "SIT_TO_STAND", "SIT_TO_LIE", "LIE_TO_SIT", "STAND_TO_LIE", "LIE_TO_STAND"]
GESTURES = {"events": ["all"], "background": "nurse-wrist"}
SETS = {
    "grwd": ("grwd/grwd", GESTURES | {"channels": ["acc"]}),
    "grwd-six": ("grwd/grwd", GESTURES),
    "weda-fall": (
        "weda-fall/dataset/50Hz",
        FALLS
        | {"layout": "{label}/U{subject}_R*.csv", "units": {"acc": "m/s2"}}
        | {"channels": ["acc"], "background": "nurse-wrist"},
    ),
    "sisfall": (
        "sisfall/SisFall_dataset",
        FALLS
        | {"layout": "{subject}/{label}_*_R*.txt", "source_rate": 200}
        | {"columns": [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"] + ["-"] * 3}
        | {"units": {"acc": "1/256g", "gyro": "4000/65536deg/s"}},
    ),
    "hapt": (None, {"events": TRANSITIONS}),
}
# The set, the trainer's arguments, and whether it may see the background.
ROWS = {
    "grwd": ("grwd", {"name": "kan"}, True),
    "large": ("grwd", {"name": "kan", "options": {"size": "large"}}, True),
    "no-background": ("grwd", {"name": "kan"}, False),
    "weda-fall": ("weda-fall", {"name": "kan", "false_per_hour": 0.1}, True),
    "sisfall": ("sisfall", {"name": "kan"}, True),
    "hapt": ("hapt", {"name": "kan"}, True),
    "six-axes": ("grwd-six", {"name": "kan"}, True),
    "cnn": ("grwd", {"name": "cnn"}, True),
    "tsetlin": ("grwd", {"name": "tsetlin"}, True),
}
WITH_CONTROLS = ("grwd", "six-axes")
MARGIN_S = 0.3  # cut close, this much is kept beside a gesture, and as long again fades into the shift


def event_windows(name, folder):
    """They are kept under the name `NAME-events`."""
    path, options = SETS[name]
    return windows_of(f"{name}-events", folder / path if path else name, **options)


def spliced_hits(program, test):
    """Whether each test gesture is a hit in a test nurse's shift: with its whole take, and cut close."""
    signal, recipe, rng = test.continuous, test.recipe, np.random.default_rng(0)
    pieces = signal.pieces(test.recording, test.start, recipe.window)
    margin, length = MARGIN_S * recipe.rate_hz, 4 * recipe.window
    for first, middle, end, label in signal.events:
        for begin, stop in pieces[(pieces[:, 0] <= middle) & (middle < pieces[:, 1])]:
            places = middle - length // 2 + np.arange(length)
            take, span = signal.samples[places.clip(begin, stop - 1)], np.array([[first, end]]) - places[0]
            whole = (places >= begin) & (places < stop) & (signal.labels.take(places, mode="clip") != PADDING)
            close = np.clip(2 - np.maximum(first - places, places - end) / margin, 0, 1)
            shift, hits = test.background.draw(rng, 1, length, turned=0)[0], []
            for share in (whole[:, None], close[:, None]):
                events = events_in(program, shift + share * (take - shift))
                [near], _ = match(events, span, np.zeros(length), recipe.window)
                hits.append([event.label for event in near] == [label])
            yield hits


def rate(count, hours):
    low, high = rate_interval(count, hours)
    return f"{count / hours:.2f} an hour ({low:.2f} to {high:.2f}; {count} in {hours:.0f} h)"


def run(row, folder, fold_count):
    name, arguments, sees_background = ROWS[row]
    windows, outcomes, hits, watch_triggers, watch_hours = event_windows(name, folder), [], [], 0, 0
    if row in WITH_CONTROLS:
        watch = conformed(read_everyday(find_input(["wisdm"]), Settings()), windows.recipe)
    for fold, tested in enumerate(folds.deal(windows, FOLDS)[:fold_count]):
        split = windows.with_split(folds.split_for(windows, tested), fold, FOLDS)
        seen = split if sees_background else replace(split, background=None)
        job = Job(seen.part("train"), seen.part("val"), threads=1)
        model = fitted(f"events-{row}-fold-{fold}", job, Trainer.of(**arguments))
        program, test = lower(model, job.train), split.part("test")
        outcomes.append(Trial(program, test).outcome())
        if row in WITH_CONTROLS:
            hits += spliced_hits(program, test)
            share = watch.dealt({}, fold, FOLDS).part(2)
            watch_triggers += sum(len(events_in(program, stretch)) for stretch in share.stretches())
            watch_hours += share.hours
        scores = outcomes[-1].scores
        print(f"  fold {fold}: recall {scores['recall']:.1%}, {scores['false_triggers']} false", flush=True)

    scores = sum(outcomes[1:], outcomes[0]).scores
    recall = spread(each.scores["recall"] for each in outcomes)
    print(
        f"{row}, {len(outcomes)} of {FOLDS} folds, {scores['count']} events: recall {recall} by fold and "
        f"{scores['recall']:.1%} in all, precision {scores['precision']:.1%}, F1 {scores['f1']:.1%}, "
        f"{scores['repeats']} repeats, delay {scores['delay_s']:.2f} s"
    )
    if scores["background_hours"]:
        print(f"  false triggers: {rate(scores['false_triggers'], scores['background_hours'])}")
    if scores["quiet_recordings"] is not None:
        print(f"  recordings with no event and no trigger: {scores['quiet_recordings']:.1%}")
    if hits:
        whole, close = np.mean(hits, axis=0)
        print(f"  spliced into shifts: recall {whole:.1%} with the whole take, {close:.1%} cut close")
        print(f"  false triggers on the wisdm watch: {rate(watch_triggers, watch_hours)}")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--folds", type=int, default=FOLDS)
    given = parser.parse_args()
    for row in given.rows:
        run(row, given.folder, given.folds)


if __name__ == "__main__":
    main()
