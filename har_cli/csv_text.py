"""Users' text in the cells of a CSV file."""

import re


def as_text(cell: str) -> str:
    """A spreadsheet would run `=1+1`, and shows it as text after an apostrophe."""
    return f"'{cell}" if re.match(r"[=@\t\r]|[-+](?![\d.]*$)", cell) else cell
