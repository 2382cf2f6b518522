"""The options of `har train` that belong to the baselines."""

from typing import Annotated

from typer import Option

Augment = Annotated[int | None, Option(metavar="N", help="knn, svm, forest: varied copies of each window.")]
Neighbours = Annotated[int | None, Option(metavar="K", help="knn: k. Default: chosen on validation.")]
Cost = Annotated[float | None, Option(metavar="C", help="svm: C. Default: chosen on validation.")]
Trees = Annotated[int | None, Option(metavar="N", help="forest: trees.")]
Depth = Annotated[int | None, Option(metavar="N", help="forest: a tree's most levels. transformer: blocks.")]
