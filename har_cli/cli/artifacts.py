"""`har list` and `har show`."""

from collections.abc import Iterator, Mapping
from typing import Any

from har_cli.cli import scores
from har_cli.cli.command import Json, command
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.errors import CheckFailed
from har_cli.stages.show import Shown, list_artifacts, show

_DETAILS = {"per_class", "per_subject", "confusion", "by_subject", "by_fold"}  # left to tables or --json
_LONGEST_LIST = 64
_FRACTIONS = {
    "accuracy": "on the board",
    "last_performance": "last performance",
    "zsl_accuracy": "pure zero-shot",
}


def _figure(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_figure, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def _rows(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested values as dotted names. Long series are left to --json."""
    for key, value in values.items():
        if key in _DETAILS or value in (None, {}, []):
            continue
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{key}.")
        elif not isinstance(value, list) or (
            len(value) <= _LONGEST_LIST and all(isinstance(item, str | int) for item in value)
        ):
            yield prefix + key, _figure(value)


def _headline(metrics: Mapping[str, Any]) -> str:
    parts = []
    if (accuracy := metrics.get("test", {}).get("accuracy")) is not None:
        parts.append(f"{percent(accuracy)} {'in folds' if metrics.get('folds') else 'on test'}")
    for key, name in _FRACTIONS.items():
        if metrics.get(key) is not None:
            parts.append(f"{percent(metrics[key])} {name}")
    if isinstance(metrics.get("windows"), dict):
        parts.append(f"{sum(metrics['windows'].values()):,} windows")
    for key, unit in (("mismatches", "mismatches"), ("flash_bytes", "B flash"), ("ram_bytes", "B RAM")):
        if key in metrics:
            parts.append(f"{metrics[key]:,} {unit}")
    return ", ".join(parts)


@command(list_artifacts)
def list_command(as_json: Json = False, **given: Any) -> None:
    found, kind = list_artifacts(**given), given.get("kind")
    if as_json:
        entries = [
            {"artifact": str(a.path), "kind": a.kind, "hash": a.hash, "written": a.manifest.run["written"]}
            for a in found
        ]
        print_json({"artifacts": entries})
    elif not found:
        print(f"No {kind + ' ' if kind else ''}artifacts were written from this folder.")
    else:
        rows = [(a.path, a.kind, a.hash[:8], _headline(a.metrics)) for a in found]
        print_tables(table("Artifacts", ("Path", "Kind", "Hash", "Result"), rows, text=range(4)))


@command(show)
def show_command(as_json: Json = False, **given: Any) -> None:
    result = show(**given)
    if as_json:
        lineage = [vars(ancestor) for ancestor in result.lineage]
        fields = result.artifact.manifest.model_dump(mode="json")
        if len(tasks := fields["info"].get("tasks", ())) == 1:  # scripts read info.classes and info.recipe
            fields["info"] = tasks[0] | fields["info"]
        print_json({**fields, "lineage": lineage, "changed_files": result.changed}, result.artifact)
    else:
        _print_shown(result)
    if result.changed:
        raise CheckFailed(
            f"Some files of {result.artifact.path} are changed or missing: {', '.join(result.changed)}. Run "
            "the command that wrote it again."
        )


def _print_shown(result: Shown) -> None:
    manifest = result.artifact.manifest
    about = {
        "kind": manifest.kind,
        "hash": manifest.hash,
        "har": manifest.tool,
        "seed": None if manifest.seed is None else str(manifest.seed),
        **manifest.run,
        "files": f"changed or missing: {', '.join(result.changed)}" if result.changed else "intact",
    }
    sections = {str(result.artifact.path): about, "Options": manifest.options, "Metrics": manifest.metrics}
    parts = [
        table(title, ("", ""), rows, (0, 1))
        for title, part in sections.items()
        if (rows := list(_rows(part)))
    ]
    if "confusion" in (test := manifest.metrics.get("test", {})):
        parts += [scores.by_class(test), scores.confusion(test)]
    if result.lineage:
        parents = [(a.kind, a.path, a.hash[:8], a.state) for a in result.lineage]
        parts.append(table("Made from", ("Kind", "Path", "Hash", "State"), parents, text=range(4)))
    print_tables(*parts)
