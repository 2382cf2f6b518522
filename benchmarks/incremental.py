"""Every incremental method on the same tasks and seeds, and the default one's image on the virtual board.

python -m benchmarks.incremental [--seeds N]
python -m benchmarks.incremental --preset paper    the iKAN paper's encoder and grid alone
python -m benchmarks.incremental --paper-sets      the paper's six data sets, cut as it cuts them
"""

from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.common import header, kept, parser_of, preprocessed, row, spreads
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.fetch import fetch
from har_cli.stages.incremental import incremental
from har_cli.stages.quantize import quantize

SETS = ("uci-har", "motionsense", "wisdm", "dsads", "shoulder")
PAPER_SETS = ("opportunity", "pamap2", "mhealth", "wisdm-2011", "motionsense", "mm-fit")
MEASURES = {
    "Last": "last_performance",
    "Average": "average_incremental_performance",
    "Forgetting": "forgetting",
    "Intransigence": "intransigence",
}
METHODS = ("default", "fixed grid", "EWC", "replay")  # in the order of `har incremental --compare`


def paper_windows(name):
    fetch(name)
    return preprocessed(f"{name}-ikan", name, preset="ikan")


def method_row(name, runs):
    """`runs` holds each seed's summary."""
    settings = "; ".join(dict.fromkeys(run["method"] for run in runs))
    row(name, settings, *spreads([run[key] for key in MEASURES.values()] for run in runs))


def image(model):
    with TemporaryDirectory() as folder, chdir(folder):
        figures = bench(export(quantize(model.path).artifact.path).artifact.path).figures
    print(
        f"\nThe first seed's image: {figures.flash_bytes:,} B of flash, {figures.ram_bytes:,} B of RAM, "
        f"{figures.mismatches} mismatches in {figures.windows:,} windows"
    )


def main():
    parser = parser_of(__doc__, seeds=2)
    parser.add_argument("--preset", choices=["paper"])
    parser.add_argument(
        "--paper-sets", action="store_true", help="The downloads are large: mm-fit is 1.7 GB."
    )
    given = parser.parse_args()
    tasks = map(paper_windows, PAPER_SETS) if given.paper_sets else map(preprocessed, SETS)
    learn = partial(incremental, [task.path for task in tasks], preset=given.preset, compare=not given.preset)
    name = f"incremental-{given.preset or 'default'}-on-{'paper' if given.paper_sets else 'usual'}-sets"
    learned = [kept(f"models/{name}-{seed}", partial(learn, seed=seed)) for seed in range(given.seeds)]

    header("Method", "Settings", *MEASURES)
    method_row(given.preset or METHODS[0], [model.metrics for model in learned])
    if not given.preset:
        for index, method in enumerate(METHODS[1:]):
            method_row(method, [model.metrics["compared"][index] for model in learned])
        image(learned[0])


if __name__ == "__main__":
    main()
