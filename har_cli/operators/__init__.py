"""The integer operators, one to a module: its NumPy definition, its C and its graph form side by side."""

import pkgutil
from importlib import import_module

from har_cli.operators.base import INPUT, SAMPLE, Operator, Tensor

__all__ = ["INPUT", "SAMPLE", "Operator", "Tensor", "operator_classes"]


def operator_classes() -> dict[str, type[Operator]]:
    """Every operator that a module of this package defines, by the name of its class."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return Operator.kinds
