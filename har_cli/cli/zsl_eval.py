"""`har zsl-eval`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables, table
from har_cli.stages.zsl_eval import zsl_eval

if TYPE_CHECKING:
    from rich.table import Table

_GENERALISED = {"seen_accuracy": "Seen", "unseen_accuracy": "Unseen", "harmonic_mean": "Harmonic mean"}
_FIGURES = {
    "zsl_accuracy": "Pure zero-shot accuracy, choosing among the unseen",
    "chance": "  chance",
    "shuffled_accuracy": "  with the descriptions shuffled",
    "random_accuracy": "  with random descriptions",
    "seen_accuracy": "Seen accuracy, choosing among all",
    "unseen_accuracy": "Unseen accuracy, choosing among all",
    "harmonic_mean": "Harmonic mean",
}


def _percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.1%}"


def _figure(scores: Mapping[str, Any], key: str) -> str:
    spread = scores.get("spread", {}).get(key)
    if key in _FIGURES:
        return _percent(scores[key]) + ("" if spread is None else f" ± {100 * spread:4.1f}")
    return f"{scores[key]:.3f}" + ("" if spread is None else f" ± {spread:.2f}")


def _tables(scores: Mapping[str, Any], kinds: list[str]) -> Iterator[Table]:
    folds = scores.get("folds")
    of_kind = f" ({kinds[0]})" if len(kinds) > 1 else ""

    rows: list[tuple[Any, ...]] = []
    for name, row in sorted(scores["per_class"].items(), key=lambda pair: not pair[1]["unseen"]):
        accuracies = _percent(row["zsl_accuracy"]), _percent(row["accuracy"])
        rows.append((name, *accuracies, row["mistaken_for"] or "", row["windows"]))
    title = f"Each class in the fold that hid it{of_kind}" if folds else "Test scores by class"
    columns = (
        "Class",
        "Recall, choosing\namong the unseen",
        "Recall, choosing\namong all",
        "Most often mistaken for",
        "Windows",
    )
    yield table(title, columns, rows, text=(0, 3))

    rows = []
    for point in scores["curve"]:
        mark = "in use" if abs(point["gamma"] - scores["gamma"]) < 1e-9 else ""
        rows.append((f"{point['gamma']:.3f}", *(_percent(point[key]) for key in _GENERALISED), mark))
    gamma = "Mean γ" if folds else "γ"
    yield table(
        f"Test scores as --gamma (γ) favours the unseen classes more{of_kind}",
        (gamma, *_GENERALISED.values(), ""),
        rows,
    )

    title = "Test people, averaged over classes"
    if folds:
        keys = "zsl_accuracy", *_GENERALISED, "gamma"
        rows = [(", ".join(fold["unseen"]), *(_figure(fold, key) for key in keys)) for fold in folds]
        yield table(f"Folds{of_kind}", ("Unseen classes", "Pure", *_GENERALISED.values(), "γ"), rows)
        title += f"; mean ± deviation over {len(folds)} folds"
    names = _FIGURES | {"unknown_auroc": "Telling unseen from seen (AUROC; 0.5 is chance)", "gamma": "γ"}
    by_kind = scores.get("semantics", {"".join(kinds): scores})
    if scores["chance"] == 1:  # a choice among one unseen class says nothing
        names = {key: name for key, name in names.items() if key in (*_GENERALISED, "unknown_auroc", "gamma")}
    rows = [
        (names[key], *(_figure(each, key) for each in by_kind.values())) for key in names if key in scores
    ]
    yield table(title, ("", *by_kind), rows)


@command(zsl_eval)
def zsl_eval_command(as_json: Json = False, **given: Any) -> None:
    result = zsl_eval(**given)
    if as_json:
        print_json(result.scores, result.artifact)
    else:
        kinds = result.artifact.manifest.options.get("semantics", [])
        print_tables(*_tables(result.scores, kinds), result.scores["score_note"], artifact=result.artifact)
