"""Every incremental method on the same tasks and seeds, and the default model on the virtual board.

python -m benchmarks.incremental              the five data sets of docs/incremental.md
python -m benchmarks.incremental --paper-sets the iKAN paper's six, at its rates, windows and channels
"""

import argparse
import contextlib
from collections import defaultdict
from pathlib import Path
from statistics import mean, pstdev

from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.fetch import fetch
from har_cli.stages.incremental import incremental
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize

SETS = ("uci-har", "motionsense", "wisdm", "dsads", "shoulder")
PAPER_SETS = ("opportunity", "pamap2", "mhealth", "wisdm-2011", "motionsense", "mm-fit")
MEASURES = {
    "last_performance": 100,
    "average_incremental_performance": 100,
    "forgetting": 1,
    "intransigence": 1,
}


def spread(values, scale=100):
    digits = 2 if scale == 100 else 4
    return f"{scale * mean(values):.{digits}f} ± {scale * pstdev(values):.{digits}f}"


def show(columns, rows):
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def methods(runs):
    """`runs` holds each seed's summary of each method."""
    rows = []
    for name, each_seed in runs.items():
        settings = "; ".join(dict.fromkeys(run["method"] for run in each_seed))
        figures = (spread([run[key] for run in each_seed], scale) for key, scale in MEASURES.items())
        rows.append(
            (name, settings, *figures, " ".join(f"{100 * run['last_performance']:.2f}" for run in each_seed))
        )
    show(
        (
            "Encoder, method",
            "Settings",
            "Last, %",
            "Average, %",
            "Forgetting",
            "Intransigence",
            "Last by seed",
        ),
        rows,
    )


def tasks(models, programs):
    rows = []
    for name in models[0]["tasks"]:
        alone = [model["tasks"][name]["reference_weighted_f1"] for model in models]
        scores = ([one["tasks"][name]["test"]["weighted_f1"] for one in kind] for kind in (models, programs))
        rows.append((name, spread(alone), *map(spread, scores)))
    show(("Weighted F1, %", "Trained alone", "Incremental", "Integer"), rows)


def images(program):
    rows = []
    for kernels in ("fused", "cmsis-nn"):
        result = bench(export(program, kernels=kernels, out=Path(kernels)).artifact.path, out=Path("bench"))
        whole, each = result.figures, result.artifact.metrics["tasks"]
        cycles = ", ".join(f"{name} {task['cycles_mean']:,.0f}" for name, task in each.items())
        sizes = result.firmware.flash_bytes, result.firmware.ram_bytes
        rows.append((kernels, *(f"{n:,}" for n in (*sizes, whole.windows, whole.mismatches)), cycles))
    show(("Kernels", "Flash, B", "RAM, B", "Windows", "Mismatches", "Modelled cycles"), rows)


def run(arguments):
    windows = []
    for name in PAPER_SETS if arguments.paper_sets else SETS:
        fetch(name)
        preset = "ikan" if arguments.paper_sets else None
        windows.append(preprocess(name, preset=preset, out=Path("windows", name)).artifact.path)

    runs, programs = defaultdict(list), []
    for seed in range(arguments.seeds):
        model = incremental(windows, compare=True, seed=seed, out=Path(f"default-{seed}")).artifact
        summaries = model.metrics, *model.metrics["compared"]
        for name, summary in zip(("default", "fixed grid", "EWC", "replay"), summaries, strict=True):
            runs[f"temporal, {name}"].append(summary)
        programs.append(quantize(model.path, out=Path(f"program-{seed}")).artifact)
    tasks(runs["temporal, default"], [program.metrics for program in programs])
    images(programs[0].path)

    for seed in range(arguments.seeds):
        paper = incremental(
            windows,
            preset="paper",
            options={"epochs": arguments.paper_epochs},
            grid_study=seed == 0,
            seed=seed,
            out=Path(f"paper-{seed}"),
        )
        runs["paper, preset"].append(paper.artifact.metrics)
    methods(runs)
    study = runs["paper, preset"][0]["grid_study"]
    show(
        ("Grid, seed 0", *MEASURES),
        [(row["grid"], *(f"{row[key]:.4f}" for key in MEASURES)) for row in study],
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--paper-sets", action="store_true", help="large downloads: mm-fit alone is 1.7 GB")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--paper-epochs", type=int, default=100, help="most epochs of the paper's encoder")
    parser.add_argument("--out", type=Path, default=Path("build/incremental"), help="for models and plots")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(arguments.out):
        run(arguments)


if __name__ == "__main__":
    main()
