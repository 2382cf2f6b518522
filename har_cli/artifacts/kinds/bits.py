from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe


class BitsInfo(Info, frozen=True):
    recipe: Recipe  # The windows that the bits were made from.
    booleanizer: dict[str, Any]  # The options of `har booleanize`.
