"""Numba's compiler, with its cache where there is a place for one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from har_cli.files import has_room

_njit: Any = numba.njit  # its declared types leave out the private options


def can_cache(function: Callable) -> bool:
    """`cache=True` fails if har's folder and the home folder are read-only, or the disk is full."""
    try:
        return has_room(Path(_njit(cache=True)(function).stats.cache_path))
    except RuntimeError:
        return False


def compiled(*signature: Any, **options: Any) -> Callable[[Callable], Any]:
    """`numba.njit`, cached if it can be."""

    def decorate(function: Callable) -> Any:
        return _njit(*signature, cache=can_cache(function), error_model="numpy", **options)(function)

    return decorate
