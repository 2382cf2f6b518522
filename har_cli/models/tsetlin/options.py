# TEMPORARY: import from har_cli.models.options.tsetlin
from typing import Any

from har_cli.models.options.tsetlin import (  # noqa: F401
    PAPER,
    PAPER_INPUT,
    PAPER_MACHINE,
    PLAIN,
    InputOptions,
    TsetlinOptions,
)


def implied_bins(given: dict[str, Any]) -> dict[str, Any]:
    return dict(InputOptions.implied(given))
