"""UCI-HAR models from `har train` to `har bench`, on every test window.

python -m benchmarks.on_chip SETTING... [--seeds N] [--kernels cmsis-nn]

The integer accuracy is the virtual board's own. Each cost is the highest of the seeds.
"""

from contextlib import chdir
from tempfile import TemporaryDirectory

from benchmarks.common import SETTINGS, header, model_of, parser_of, program_of, row, spread
from har_cli.stages.bench import bench
from har_cli.stages.export import export

COSTS = {
    "Mean cycles": ("cycles_mean", "{:,.0f}"),
    "Most cycles": ("cycles_max", "{:,}"),
    "ms": ("latency_ms", "{:.2f}"),
    "µJ": ("energy_uj", "{:.0f}"),
    "Flash, B": ("flash_bytes", "{:,}"),
    "RAM, B": ("ram_bytes", "{:,}"),
}


def measure(setting, seeds, kernels):
    floats = [model_of("uci-har", setting, seed).metrics["test"]["accuracy"] for seed in seeds]
    programs = [program_of("uci-har", setting, seed).path for seed in seeds]
    with TemporaryDirectory() as folder, chdir(folder):
        runs = [bench(export(program, kernels=kernels).artifact.path).figures for program in programs]
    costs = (form.format(max(getattr(run, key) for run in runs)) for key, form in COSTS.values())
    mismatches = f"{sum(run.mismatches for run in runs)} of {sum(run.windows for run in runs):,}"
    row(setting, spread(floats), spread(run.accuracy for run in runs), *costs, mismatches)


def main():
    parser = parser_of(__doc__, seeds=3)
    parser.add_argument("settings", nargs="+", choices=SETTINGS)
    parser.add_argument("--kernels", default="fused")
    given = parser.parse_args()
    header("Setting", "Float", "Integer", *COSTS, "Mismatches")
    for setting in given.settings:
        measure(setting, range(given.seeds), given.kernels)


if __name__ == "__main__":
    main()
