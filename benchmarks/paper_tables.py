"""TinyKAN-HAR's Table 3 (baselines) and Table 7 (ablations), measured. Needs the data sets fetched.

python -m benchmarks.paper_tables baselines uci-har --seeds 2
python -m benchmarks.paper_tables baselines wisdm --seeds 2
python -m benchmarks.paper_tables ablations --seeds 2
"""

import argparse
from contextlib import chdir
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

from har_cli.data.sources.catalogue import catalogue
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.sweep import sweep
from har_cli.stages.train import train

CLASSICAL = ("knn", "svm", "forest")
NEURAL = ("cnn", "lstm", "cnn-lstm", "transformer", "kan")
UNSEEDED = ("knn", "svm")  # they draw no random numbers
# WISDM has one `stairs` and no jumping, so only two of the paper's four unseen classes exist there.
UNSEEN = {"uci-har": ("WALKING_UPSTAIRS", "WALKING_DOWNSTAIRS"), "wisdm": ("jogging", "stairs")}
VARIANTS = {
    "Shallow": {"widths": "12,44"},
    "Deep": {"widths": "12,20,20,24,44"},
    "Narrow latent": {"widths": "12,20,20,22"},
    "Wide latent": {"widths": "12,20,20,88"},
    "Coarse spline": {"coefficients": 5, "table_points": 9},
    "Fine spline": {"coefficients": 16, "table_points": 33},
}
METRICS = ("accuracy", "macro_f1")


def spread(values):
    return f"{100 * mean(values):.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def baselines(folder, name, seeds, epochs, families):
    seen = [label for label in catalogue()[name].classes if label not in UNSEEN[name]]
    sets = [
        preprocess(name, out=folder / part, classes=classes).artifact.path
        for part, classes in (("seen", seen), ("all", None))
    ]
    header("Model", "Seen: accuracy", "Macro-F1", "All: accuracy", "Macro-F1", "Parameters")
    for model in families:
        grid = {"epochs": [epochs]} if epochs and model in NEURAL else {}
        repeats = 1 if model in UNSEEDED else seeds
        found = [
            sweep(windows, model=model, grid=grid, seeds=repeats, threads=1, out=folder / "sweep").rows[0]
            for windows in sets
        ]
        scores = [spread(one.test[f"{metric}_by_seed"]) for one in found for metric in METRICS]
        row(f"`{model}`", *scores, f"{found[1].parameters:,}")


def trained(folder, label, windows, seeds, **options):
    return [
        train(windows, options=options, seed=seed, out=folder / f"{label} {seed}") for seed in range(seeds)
    ]


def deployed(folder, label, models, prune=0.0):
    """Scores of every seed's integer program, and the cost of the last one's image."""
    programs = [
        quantize(model.artifact.path, prune=prune, seed=seed, out=folder / f"{label} {seed} program")
        for seed, model in enumerate(models)
    ]
    image = export(programs[-1].artifact.path, kernels="fused", out=folder / "firmware")
    result = bench(image.artifact.path, limit=60, out=folder / "bench")
    assert not result.failures, result.failures
    figures = result.figures
    row(
        label,
        *(spread([program.test[metric] for program in programs]) for metric in METRICS),
        f"{figures.flash_bytes / 1024:.1f}",
        f"{figures.ram_bytes / 1024:.1f}",
        f"{figures.cycles_mean:,.0f}",
        f"{figures.latency_ms:.2f}",
    )


def ablations(folder, seeds):
    header("Variant", "Accuracy", "Macro-F1", "Flash, kB", "RAM, kB", "Cycles", "Latency, ms")
    windows = preprocess("uci-har", out=folder / "windows").artifact.path
    default = trained(folder, "Default", windows, seeds)
    deployed(folder, "Default", default)
    row("Float", *(spread([model.test[metric] for model in default]) for metric in METRICS), *"----")
    for label, options in VARIANTS.items():
        deployed(folder, label, trained(folder, label, windows, seeds, **options))
    for prune in (0.5, 0.7):
        deployed(folder, f"Pruned by {prune:.0%}", default, prune)
    # UCI-HAR comes ready cut, so other windows come from HAPT: the same people's raw streams.
    classes = catalogue()["uci-har"].classes
    for window in (64, 128, 256):
        label = f"HAPT, window {window}"
        cut = preprocess("hapt", out=folder / label, classes=classes, window=window, stride=64)
        deployed(folder, label, trained(folder, label, cut.artifact.path, seeds))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=("baselines", "ablations"))
    parser.add_argument("data", nargs="?", choices=UNSEEN, default="uci-har", help="of the baselines")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, help="of the neural baselines; by default each one's own")
    parser.add_argument("--models", nargs="+", default=(*CLASSICAL, *NEURAL), help="of the baselines")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the artifacts here")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            if arguments.table == "baselines":
                baselines(folder, arguments.data, arguments.seeds, arguments.epochs, arguments.models)
            else:
                ablations(folder, arguments.seeds)


if __name__ == "__main__":
    main()
