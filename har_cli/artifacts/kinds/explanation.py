from typing import Any

from har_cli.artifacts.kinds.base import Info


class ExplanationInfo(Info, frozen=True):
    family: str  # The family of the model that was explained.
    window: dict[str, Any]  # Which window was explained.
    note: str = ""  # A caution on what the answers mean.
    findings: dict[str, Any]  # The figures that `har explain --json` prints.
