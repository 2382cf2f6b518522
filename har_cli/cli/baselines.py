"""The options of `har train` that belong to the baselines."""

from functools import partial
from typing import Annotated

import typer

_option = partial(typer.Option, rich_help_panel="Baselines")

Augment = Annotated[int | None, _option(metavar="N", help="knn, svm, forest: varied copies of each window.")]
Neighbours = Annotated[int | None, _option(metavar="K", help="knn: k. Default: chosen on validation.")]
Cost = Annotated[float | None, _option(metavar="C", help="svm: C. Default: chosen on validation.")]
Trees = Annotated[int | None, _option(metavar="N", help="forest: trees.")]
Depth = Annotated[int | None, _option(metavar="N", help="forest: a tree's most levels. transformer: blocks.")]
