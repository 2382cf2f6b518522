import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "har_cli"

# A part may import only from parts after it.
ORDER = [
    "__main__",
    "cli",
    "stages",
    *("report", "sweep", "explain", "device"),
    *("export", "models", "events", "zeroshot"),
    *("program", "operators", "data", "invariants"),
    *("artifacts", "targets", "axes", "metrics", "recipe", "csv_text", "names", "figures", "process"),
    *("options", "compiling", "shutdown", "files", "feedback", "paths", "errors", "__version__", "__init__"),
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("har_cli."))


def test_imports_point_one_way():
    backwards = [
        (path.relative_to(PACKAGE).as_posix(), other)
        for path in PACKAGE.rglob("*.py")
        for other in imported_parts(path)
        if ORDER.index(other) < ORDER.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert backwards == []
