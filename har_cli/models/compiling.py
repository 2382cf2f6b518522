"""Numba's compiler, with its cache where there is a place for one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from har_cli.files import has_room

_njit: Any = numba.njit  # its declared types leave out the private options


def compiled(*signature: Any, **options: Any) -> Callable[[Callable], Any]:
    """`numba.njit(cache=True)` fails if har's folder and the home folder are read-only, or the disk full."""

    def decorate(function: Callable) -> Any:
        try:
            cache = has_room(Path(_njit(cache=True)(function).stats.cache_path))
        except RuntimeError:
            cache = False
        return _njit(*signature, cache=cache, error_model="numpy", **options)(function)

    return decorate
