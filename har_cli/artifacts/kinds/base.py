from typing import Any

from pydantic import BaseModel


class Info(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What a reader needs besides an artifact's files. Give a new field a default, for older artifacts."""

    # TEMPORARY, to the end of the class: readers that still take `info` for a format-1 dictionary.
    _whole: Any = None

    def _old(self) -> dict[str, Any]:
        from har_cli.artifacts.bridge import as_format_1

        return as_format_1(self, self._whole)

    def __getitem__(self, key: str) -> Any:
        return self._old()[key]

    def __contains__(self, key: str) -> bool:
        return key in self._old()

    def get(self, key: str, default: Any = None) -> Any:
        return self._old().get(key, default)

    def __or__(self, other: dict[str, Any]) -> dict[str, Any]:
        return self._old() | other
