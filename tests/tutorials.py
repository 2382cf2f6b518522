"""Runs a page of docs/tutorials as its reader would, and matches its output blocks to the real output.

A `sh` block is typed, unless it needs a real board. A block that opens with a file's name in a comment is
saved as that file. A `text` block quotes lines from the output of the block before it, and `…` stands for
lines or the end of a line that are left out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGES = Path(__file__).parents[1] / "docs/tutorials"
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
REAL_PORT = "/dev/ttyACM0"


def _type(commands, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", commands],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, f"{commands}{done.stdout}"
    return done.stdout


def follow(page, folder):
    """The output of each block of commands; and for each quotation, the output that it is from."""
    outputs, quotations = {}, []
    for language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "text":
            quotations.append((body, [*outputs.values()][-1]))
        elif language != "sh":
            (folder / body.split()[1]).write_text(body, encoding="utf-8")
        elif REAL_PORT not in body:
            outputs[body] = _type(body, folder)
    return outputs, quotations


def _pattern(line):
    """It matches the line with any figures and any spacing."""
    words = [re.split(r"[-+]?\d[\d,.]*", word) for word in line.removesuffix("…").split()]
    pattern = r"\s+".join(r"[-+]?\d[\d,.]*".join(map(re.escape, word)) for word in words)
    return re.compile(rf"\s*{pattern}" + ("" if line.endswith("…") else r"(?=\s*$)"))


def _narrowed(lines):
    """Without the padding that only a table's other rows needed. Rows of as many cells are one table."""
    rows = [line.split("│") for line in lines]
    for row in rows:
        table = [other for other in rows if len(other) == len(row)]
        for column in range(1, len(row) - 1):
            width = max(len(other[column].strip()) for other in table)
            row[column] = f" {row[column].strip():{width}} "
    return ["│".join(row) for row in rows]


def requoted(quotation, output):
    """The quotation with this output's figures. It fails unless the output has such lines, in that order."""
    real, lines = iter(output.splitlines()), []
    for line in quotation.splitlines():
        if line != "…":
            found = next(filter(None, map(_pattern(line).match, real)), None)
            assert found, f"No line like {line!r} is in its place in:\n{output}"
            line = found[0] + (" …" if line.endswith("…") else "")
        lines.append(line)
    return "\n".join(_narrowed(lines)) + "\n"
