"""The options of `har train` that belong to the Tsetlin machine."""

from typing import Annotated

from typer import Option

Engine = Annotated[
    str | None,
    Option(metavar="NAME", help="tsetlin: native (the default) or pytsetlin (the reference library)."),
]
Clauses = Annotated[int | None, Option(metavar="N", help="tsetlin: clauses a class.")]
Threshold = Annotated[
    int | None,
    Option("--threshold", "-T", metavar="N", help="tsetlin: T, the class sum that learning aims at."),
]
Specificity = Annotated[
    float | None,
    Option(
        "--specificity", "-s", metavar="X", help="tsetlin: s; a literal is forgotten with odds of 1 in s."
    ),
]
Patch = Annotated[int | None, Option(metavar="STEPS", help="tsetlin: the length of the sliding patch.")]
MaxLiterals = Annotated[
    int | None, Option(metavar="N", help="tsetlin: a longer clause only forgets; 0 is no limit.")
]
KeepLiterals = Annotated[
    int | None, Option(metavar="N", help="tsetlin: literals a class that the refit keeps; 0 keeps all.")
]
Weighted = Annotated[
    bool | None, Option("--weighted/--no-weighted", help="tsetlin: clauses learn integer weights.")
]
Refit = Annotated[
    bool | None, Option("--refit/--no-refit", help="tsetlin: fit all weights together at the end, and prune.")
]
PositionBits = Annotated[
    bool | None,
    Option("--position-bits/--no-position-bits", help="tsetlin: clauses may ask where the patch is."),
]
Clip = Annotated[bool | None, Option("--clip/--no-clip", help="tsetlin: class sums saturate at ±T.")]
