"""`har zsl-eval`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import zeroshot
from har_cli.cli.options import Data, Force, Json, Out, Seed, Threads, last_written, split
from har_cli.cli.output import print_json, print_tables, table

if TYPE_CHECKING:
    from rich.table import Table

_GENERALISED = {"seen_accuracy": "Seen", "unseen_accuracy": "Unseen", "harmonic_mean": "Harmonic mean"}
_FIGURES = {
    "zsl_accuracy": "Pure zero-shot accuracy, among the unseen",
    "chance": "  chance",
    "shuffled_accuracy": "  with shuffled semantics",
    "random_accuracy": "  with random semantics",
    "seen_accuracy": "Seen accuracy, among all",
    "unseen_accuracy": "Unseen accuracy, among all",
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
    yield table(
        f"Each class in the fold that hid it{of_kind}" if folds else "Test scores by class",
        ("Class", "Among the unseen", "Among all", "Most often mistaken for", "Windows"),
        [
            (
                name,
                _percent(c["zsl_accuracy"]),
                _percent(c["accuracy"]),
                c["mistaken_for"] or "",
                c["windows"],
            )
            for name, c in sorted(scores["per_class"].items(), key=lambda pair: not pair[1]["unseen"])
        ],
        text=(0, 3),
    )
    yield table(
        f"The γ curve on test people{of_kind}",
        ("Mean γ" if folds else "γ", *_GENERALISED.values(), ""),
        [
            (
                f"{point['gamma']:.3f}",
                *(_percent(point[key]) for key in _GENERALISED),
                "in use" if abs(point["gamma"] - scores["gamma"]) < 1e-9 else "",
            )
            for point in scores["curve"]
        ],
    )
    if folds:
        keys = ("zsl_accuracy", *_GENERALISED)
        yield table(
            f"Folds{of_kind}",
            ("Unseen classes", "Pure", *_GENERALISED.values(), "γ"),
            [
                (", ".join(f["unseen"]), *(_percent(f[key]) for key in keys), f"{f['gamma']:.3f}")
                for f in folds
            ],
        )
    names = _FIGURES | {"unknown_auroc": "AUROC of telling unseen from seen", "gamma": "γ"}
    columns = scores.get("semantics", {"".join(kinds): scores})
    yield table(
        "Test people, averaged over classes"
        + (f"; mean ± deviation over {len(folds)} folds" if folds else ""),
        ("", *columns),
        [
            (name, *(_figure(own, key) for own in columns.values()))
            for key, name in names.items()
            if key in scores
        ],
    )


def zsl_eval(
    context: typer.Context,
    source: Annotated[Path | None, last_written("MODEL|PROGRAM|WINDOWS")] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Train K models on WINDOWS; class i is unseen in i mod K.")
    ] = None,
    semantics: Annotated[
        str | None, typer.Option(metavar="A,B|all", help="Compare attributes, text and hybrid (the default).")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The folds' network. Default: kan.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="small|large", help="As for `har train`.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="As for `har train`.")] = None,
    channels: Annotated[str | None, typer.Option(metavar="A,B", help="As for `har train`.")] = None,
    descriptions: zeroshot.Descriptions = None,
    text_model: zeroshot.TextModel = None,
    prototypes: zeroshot.Prototypes = None,
    gamma: zeroshot.Gamma = None,
    align: zeroshot.Align = None,
    semantic_ce: zeroshot.SemanticCe = None,
    temperature: zeroshot.Temperature = None,
    keep_statistics: zeroshot.KeepStatistics = None,
    data: Data = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score recognition of classes that were only described."""
    from har_cli.stages.zsl_eval import zsl_eval

    result = zsl_eval(
        source,
        folds=folds,
        semantics=split(semantics),
        model=model,
        options={key: value for key, value in (("size", size), ("epochs", epochs)) if value is not None},
        head=zeroshot.given(context.params | {"semantics": None}),
        channels=split(channels),
        data=data,
        seed=seed,
        threads=threads,
        out=out,
        force=force,
    )
    if as_json:
        print_json(result.scores, result.artifact)
    else:
        kinds = result.artifact.manifest.options.get("semantics", [])
        print_tables(*_tables(result.scores, kinds), artifact=result.artifact)


COMMANDS = (zsl_eval,)
