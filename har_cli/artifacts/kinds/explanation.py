from typing import Any

from har_cli.artifacts.kinds.base import Info


class ExplanationInfo(Info, frozen=True):
    family: str
    window: dict[str, Any]  # which one was explained
    note: str = ""  # a caution on what the answers mean
    findings: dict[str, Any]
