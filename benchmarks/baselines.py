"""TinyKAN-HAR's Table 3: the float accuracy of its baselines on UCI-HAR's test people.

python -m benchmarks.baselines [SETTING...] [--seeds N] [--four-classes]

The paper's table leaves out the two stair classes, and --four-classes does the same.
"""

from benchmarks.common import header, model_of, parser_of, preprocessed, row, spread

BASELINES = ("knn", "svm", "forest", "cnn", "lstm", "cnn-lstm", "transformer")
UNSEEDED = ("knn", "svm")  # they draw no random numbers
FOUR_CLASSES = ("WALKING", "SITTING", "STANDING", "LAYING")


def main():
    parser = parser_of(__doc__, seeds=2)
    parser.add_argument("settings", nargs="*", default=BASELINES)
    parser.add_argument("--four-classes", action="store_true")
    given = parser.parse_args()
    data = "uci-har"
    if given.four_classes:
        data = preprocessed("uci-har-four", data, classes=FOUR_CLASSES).path.name
    header("Setting", "Accuracy", "Stored numbers")
    for setting in given.settings:
        seeds = range(1 if setting in UNSEEDED else given.seeds)
        runs = [model_of(data, setting, seed).metrics for seed in seeds]
        row(setting, spread(run["test"]["accuracy"] for run in runs), f"{runs[0]['parameters']:,}")


if __name__ == "__main__":
    main()
