from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe


class BitsInfo(Info, frozen=True):
    recipe: Recipe
    booleanizer: dict[str, Any]  # its options
