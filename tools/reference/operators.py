"""operators.md: the operators of an integer program."""

from collections.abc import Iterator

from har_cli.operators import operator_classes
from har_cli.operators.base import DecisionOperator, StreamOperator, WindowOperator
from tools.reference.markdown import docstring, document, file_link

_KINDS = {
    "Stream operators": StreamOperator,
    "Window operators": WindowOperator,
    "Decision operators": DecisionOperator,
}


def _kind(operator: type) -> type | None:
    return next((base for base in operator.__mro__[1:] if base in _KINDS.values()), None)


def _parts() -> Iterator[str]:
    classes = sorted(operator_classes().items())
    shipped = [(name, cls) for name, cls in classes if cls.__module__.startswith("har_cli.operators.")]
    yield (
        "A sample goes through a program's stream operators, then its window operators, and then its "
        "decision operators. Each operator's NumPy code is its definition, which its C equals bit for bit."
    )
    for heading, kind in _KINDS.items():
        yield from (f"## {heading}", docstring(kind))
        for name, cls in shipped:
            if _kind(cls) is kind and cls not in _KINDS.values():
                path = cls.__module__.replace(".", "/") + ".py"
                yield from (f"### {name}", docstring(cls), f"It is defined in {file_link(path)}.")


def page() -> str:
    return document("Operators", "the docstrings in `har_cli/operators`", _parts())
