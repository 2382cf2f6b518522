"""Modelled cycles, flash and RAM of a UCI-HAR model's `fused` library while it streams, for seed 0.

python -m benchmarks.streaming SETTING...
"""

from dataclasses import replace
from itertools import product

from benchmarks.common import SETTINGS, header, parser_of, row, task_of
from benchmarks.cores import BUILDS, measure
from har_cli import files
from har_cli.export.model import write_model
from har_cli.export.standalone import library_size
from har_cli.operators.window import Window
from har_cli.program import Program

STRIDES = (64, 16)


def at_stride(task, stride):
    """The network is the same at any stride, so one program serves for each."""
    operators = [replace(op, stride=stride) if isinstance(op, Window) else op for op in task.operators]
    return replace(task, recipe=task.recipe.model_copy(update={"stride": stride}), operators=tuple(operators))


def main():
    parser = parser_of(__doc__)
    parser.add_argument("settings", nargs="+", choices=SETTINGS)
    settings = parser.parse_args().settings
    header("Setting", "Stride", "Cycles a second", "Longest push", "`classify`", "Flash, B", "RAM, B")
    for setting, stride in product(settings, STRIDES):
        task = at_stride(task_of("uci-har", setting), stride)
        with files.scratch() as library:
            flash, ram, _ = library_size(library, write_model(Program((task,)), library, "fused"))
        row(setting, stride, *(f"{cost:,.0f}" for cost in (*measure(task, "fused", BUILDS[0]), flash, ram)))


if __name__ == "__main__":
    main()
