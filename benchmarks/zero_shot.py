"""Zero-shot accuracy of integer programs, with each class unseen in one of five folds.

python -m benchmarks.zero_shot DATA_SET [--split val] [--seed N]

On uci-har it takes the one split of TinyKAN-HAR, in which both stair classes are unseen. The two controls
make the float model's prototypes again, from shuffled and from random semantic vectors.
"""

from benchmarks.common import fitted, header, parser_of, row, spreads, windows_of
from har_cli import models
from har_cli.models.lowering import lower
from har_cli.models.zero_shot import controls
from har_cli.operators.cosine import ONE
from har_cli.stages.train import job_for
from har_cli.zeroshot.evaluation import scored
from har_cli.zeroshot.folds import unseen_by_fold

FOLDS = 5
STAIRS = ("WALKING_UPSTAIRS", "WALKING_DOWNSTAIRS")
FIGURES = {
    "Pure": "zsl_accuracy",
    "Chance": "chance",
    "Shuffled": "shuffled_accuracy",
    "Random": "random_accuracy",
    "Seen": "seen_accuracy",
    "Unseen": "unseen_accuracy",
    "Harmonic mean": "harmonic_mean",
}


def figures(windows, unseen, split, seed):
    job, people = job_for(windows, seed, threads=1), windows.part(split)
    trainer = models.Trainer.of("kan", head={"unseen": unseen})
    model = fitted(f"{windows.name}-unseen-{unseen[0]}-{seed}", job, trainer)
    train = model.usable(windows).part("train")
    program = lower(model, train)
    cosines = program.run(program.counts(people.x)) / ONE
    found = scored(cosines, people, model.classes, unseen, model.decision.gamma)
    found |= controls(model, train, people, seed)
    return [found[key] for key in FIGURES.values()]


def main():
    parser = parser_of(__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    windows, table = windows_of(given.data), []
    header("Unseen", *FIGURES)
    for unseen in [STAIRS] if given.data == "uci-har" else unseen_by_fold(windows.classes, FOLDS):
        table.append(figures(windows, unseen, given.split, given.seed))
        row(", ".join(unseen), *spreads(table[-1:]))
    row("Mean", *spreads(table))


if __name__ == "__main__":
    main()
