"""What the options of every model family have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from har_cli.options import Options


class FamilyOptions(Options, frozen=True):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """`given`, with the values that follow from it. These override a preset's."""
        return given
