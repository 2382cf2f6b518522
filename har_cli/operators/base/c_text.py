"""Values and statements as C source."""

import textwrap

import numpy as np

_WIDTH = 110


def c_values(array: np.ndarray, indent: int = 0) -> str:
    """A flat initialiser list, on one line if it fits."""
    values = ", ".join(map(str, array.ravel().tolist()))
    if indent + len(values) < _WIDTH - 40:
        return "{" + values + "}"
    margin = " " * (indent + 4)
    lines = textwrap.fill(
        values, _WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    return "{\n" + lines + ",\n" + " " * indent + "}"


def c_struct(indent: int = 0, /, **members: np.ndarray | int) -> str:
    """A designated initialiser, with a member on each line."""
    margin, lines = " " * indent, []
    for name, value in members.items():
        text = c_values(value, indent + 4) if isinstance(value, np.ndarray) else int(value)
        lines.append(f"{margin}    .{name} = {text},\n")
    return "{\n" + "".join(lines) + margin + "}"


def c_call(function: str, *arguments: object) -> str:
    """A statement, wrapped with its arguments aligned."""
    words = [str(argument).replace(" ", "\0") for argument in arguments]
    start = function.replace(" ", "\0") + "("
    call = textwrap.fill(
        f"{start}{', '.join(words)});", _WIDTH - 4, subsequent_indent=" " * len(start), break_on_hyphens=False
    )
    return call.replace("\0", " ")


def c_loop(count: int, statement: str) -> str:
    """Runs the statement for each `i` from 0 to below `count`."""
    return f"for (int i = 0; i < {count}; i++) {{\n{textwrap.indent(statement, '    ')}\n}}"
