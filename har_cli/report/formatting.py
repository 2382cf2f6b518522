"""Names, figures and whole dictionaries of metrics as text and tables."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from har_cli.artifacts import Task
from har_cli.report.blocks import Table

_MOST_ROWS = 200
_MOST_LISTED = 64
_MOST_NAMED = 3  # in a sentence
_CELL_LETTERS, _NARROW_LETTERS = 200, 70  # of a list in one cell, and of a row in half the page's width
_MOST_OPEN = 12  # rows of a list that is shown without a click
_UNITS = {  # of a split, in the singular and the plural
    "person": ("person", "people"),
    "recording": ("recording", "recordings"),
    "time": ("block of time", "blocks of time"),
}
_SPELLINGS = {"zsl": "zero-shot", "auroc": "AUROC", "f1": "F1", "ram": "RAM", "hz": "Hz"}
_FRACTIONS = ("accuracy", "f1", "recall", "harmonic_mean", "chance", "performance", "agreement")


def words(key: str) -> str:
    spaced = key.replace("_", " ").replace("-", " ")
    spaced = " ".join(_SPELLINGS.get(word, word) for word in spaced.split(" "))
    return spaced[:1].upper() + spaced[1:]


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}%"


def clock(seconds: float) -> str:
    """As minutes and seconds, with the hours if there are any."""
    minutes, rest = divmod(round(max(seconds, 0), 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{rest:04.1f}" if hours else f"{minutes}:{rest:04.1f}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def unit_of(split_by: str) -> tuple[str, str]:
    """What a split keeps apart, in the singular and the plural."""
    return _UNITS.get(split_by, ("group", "groups"))


def subject_of(task: Task) -> str:
    """What a task's scores belong to."""
    return "integer program" if task.kind == "program" else "model"


def joined(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def first_few(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    rest = len(names) - most
    return joined([*names[:most], f"{rest:,} more"] if rest > 1 else names)


def in_a_cell(names: Sequence[str]) -> str:
    """As many names as fit a few lines."""
    fitting = sum(length <= _CELL_LETTERS for length in accumulate(len(name) + 2 for name in names))
    return first_few(names, max(fitting, 1)) if names else "–"


def sentences(*parts: str | None) -> str:
    """Those that are not empty, as one paragraph."""
    return " ".join(filter(None, parts))


def size(count: int) -> str:
    return f"{count / 1024**2:,.1f} MB" if count >= 1024**2 else f"{count / 1024:.1f} kB"


def figure(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case list() if len(value) > _MOST_LISTED:
            return f"{figure(value[:_MOST_LISTED])}, …"
        case list():
            return ", ".join(map(figure, value))
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def _records(value: Any) -> list[dict[str, Any]]:
    """The rows of a list or a dictionary of dictionaries; otherwise none."""
    if isinstance(value, dict) and all(isinstance(row, dict) for row in value.values()):
        return [{"": name, **row} for name, row in value.items()]
    return value if isinstance(value, list) and all(isinstance(row, dict) for row in value) else []


def _cells(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """The single figures and flat lists as text, by heading."""
    cells: dict[str, str] = {}
    for key, value in values.items():
        items = value if isinstance(value, list) else [value]
        if isinstance(value, dict) and not _records(value):
            cells |= _cells(value, f"{prefix}{key} ")
        elif value not in (None, []) and not any(isinstance(item, dict | list) for item in items):
            is_fraction = isinstance(value, float) and key.endswith(_FRACTIONS)
            cells[words(prefix + key)] = percent(value) if is_fraction else figure(value)
    return cells


def listing(
    title: str,
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    text: Sequence[int],
    total: int = 0,
    note: str = "",
) -> list[Table]:
    """A table of the first rows, or none if there are none. `total` counts rows that were not passed, too."""
    shown, total = rows[:_MOST_ROWS], max(total, len(rows))
    count = f"{len(shown)} of {total:,}" if len(shown) < total else total
    folded = len(rows) > _MOST_OPEN
    wide = folded or len(columns) > 3 or any(len("".join(map(str, row))) > _NARROW_LETTERS for row in shown)
    table = Table(f"{title} ({count})", columns, shown, text, note=note, wide=wide, folded=folded)
    return [table] if rows else []


def facts(title: str, values: Mapping[str, Any], **style: Any) -> Table:
    return Table(title, (), list(_cells(values).items()), (0, 1), **style)


def metric_tables(values: Mapping[str, Any]) -> list[Table]:
    """The single figures in one table, and each set of records in a table of its own."""
    tables = [facts("Figures", values)]
    for key, value in values.items():
        records = [_cells(record) for record in _records(value)[:_MOST_ROWS]]
        columns = list(dict.fromkeys(column for record in records for column in record))
        rows = [[record.get(column, "–") for column in columns] for record in records]
        tables.append(Table(words(key), columns, rows, wide=len(columns) > 4, folded=len(rows) > 20))
    return [table for table in tables if table.rows]
