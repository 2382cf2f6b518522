"""The options of `har train` that belong to the Tsetlin machine."""

from functools import partial
from typing import Annotated

import typer

_option = partial(typer.Option, rich_help_panel="Tsetlin machine")

Engine = Annotated[
    str | None,
    _option(metavar="NAME", help="native (the default) or pytsetlin (the reference library)."),
]
Clauses = Annotated[int | None, _option(metavar="N", help="Clauses a class.")]
Threshold = Annotated[
    int | None,
    _option("--threshold", "-T", metavar="N", help="T, the class sum that learning aims at."),
]
Specificity = Annotated[
    float | None,
    _option("--specificity", "-s", metavar="X", help="s; a literal is forgotten with odds of 1 in s."),
]
Patch = Annotated[int | None, _option(metavar="STEPS", help="The length of the sliding patch.")]
MaxLiterals = Annotated[int | None, _option(metavar="N", help="A longer clause only forgets; 0 is no limit.")]
KeepLiterals = Annotated[
    int | None, _option(metavar="N", help="Literals a class that the refit keeps; 0 keeps all.")
]
Weighted = Annotated[bool | None, _option("--weighted/--no-weighted", help="Clauses learn integer weights.")]
Refit = Annotated[
    bool | None, _option("--refit/--no-refit", help="Fit all weights together at the end, and prune.")
]
PositionBits = Annotated[
    bool | None,
    _option("--position-bits/--no-position-bits", help="Clauses may ask where the patch is."),
]
Clip = Annotated[bool | None, _option("--clip/--no-clip", help="Class sums saturate at ±T.")]
