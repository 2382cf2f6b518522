"""What particular apps and loggers mean by their files. No other module names a vendor."""

from pathlib import Path

from har_cli.data.formats.sheet import Sheet
from har_cli.data.formats.vendors import edge_impulse, loggers, phones

_VENDORS = (edge_impulse.with_labels, *loggers.VENDORS, *phones.VENDORS)


def as_meant(sheet: Sheet, path: Path) -> Sheet:
    """Each vendor's function gives a sheet that explains itself, or None if the file is not its own."""
    return next(filter(None, (vendor(sheet, path) for vendor in _VENDORS)), sheet)
