"""`har train`."""

from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli import baselines, scores, tsetlin, zeroshot
from har_cli.cli.options import Data, Force, Json, Out, Seed, Threads, last_written, split, valued
from har_cli.cli.output import print_json, print_tables

_NETWORKS, _AUGMENTATION = "Networks", "Augmentation"
_COMMON = {"source", "model", "preset", "channels", "data", "seed", "threads", "out", "force", "as_json"}
_COMMON |= set(zeroshot.NAMES)


def train(
    context: typer.Context,
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="kan (the default), kan-dense (the paper's), or tsetlin (the default for bits). "
            "Baselines: knn, svm, forest, cnn, lstm, cnn-lstm, transformer.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="small|large", help="kan, cnn: small by default; large has about four times the cycles."
        ),
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="paper", help="The paper's settings.")] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Channels or sensor groups. Default: the data set's.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Most passes over the data.")] = None,
    patience: Annotated[
        int | None,
        valued("N", "Stop after this many epochs with no better validation loss.", _NETWORKS),
    ] = None,
    widths: Annotated[str | None, valued("N,N", "Neurons in each layer.", _NETWORKS)] = None,
    coefficients: Annotated[int | None, valued("N", "B-spline coefficients a neuron.", _NETWORKS)] = None,
    table_points: Annotated[
        int | None, valued("N", "Entries in a spline's table: 5, 9, 17, 33 … 257.", _NETWORKS)
    ] = None,
    batch_size: Annotated[int | None, valued("N", "Windows a step.", _NETWORKS)] = None,
    learning_rate: Annotated[float | None, valued("X", "The schedule's peak.", _NETWORKS)] = None,
    weight_decay: Annotated[float | None, valued("X", "Decoupled decay of the weights.", _NETWORKS)] = None,
    l2: Annotated[float | None, valued("X", "kan-dense: penalty on squared weights.", _NETWORKS)] = None,
    smoothness: Annotated[float | None, valued("X", "Penalty on spline curvature.", _NETWORKS)] = None,
    dropout: Annotated[float | None, valued("P", "Share of neurons, or clauses, dropped.", _NETWORKS)] = None,
    label_smoothing: Annotated[float | None, valued("P", "Share given to other classes.", _NETWORKS)] = None,
    rotation: Annotated[
        float | None,
        valued("DEGREES", "Random sensor rotation about each axis, a standard deviation.", _AUGMENTATION),
    ] = None,
    swivel: Annotated[
        float | None,
        valued("DEGREES", "The same about gravity. 0 also keeps a magnetometer's heading.", _AUGMENTATION),
    ] = None,
    flip: Annotated[
        float | None,
        valued("P", "Share of windows with a sensor upside down, reversed or mirrored.", _AUGMENTATION),
    ] = None,
    stretch: Annotated[float | None, valued("X", "Random change of pace.", _AUGMENTATION)] = None,
    knee: Annotated[
        float | None,
        valued("P", "kan: the quantile of motion at which companding sets in.", _NETWORKS),
    ] = None,
    gain: Annotated[float | None, valued("X", "Random change in motion's size.", _AUGMENTATION)] = None,
    axis_gain: Annotated[float | None, valued("X", "The same for each channel alone.", _AUGMENTATION)] = None,
    unseen: zeroshot.Unseen = None,
    semantics: zeroshot.Semantics = None,
    descriptions: zeroshot.Descriptions = None,
    text_model: zeroshot.TextModel = None,
    prototypes: zeroshot.Prototypes = None,
    gamma: zeroshot.Gamma = None,
    align: zeroshot.Align = None,
    semantic_ce: zeroshot.SemanticCe = None,
    temperature: zeroshot.Temperature = None,
    keep_statistics: zeroshot.KeepStatistics = None,
    unknown: zeroshot.Unknown = None,
    engine: tsetlin.Engine = None,
    clauses: tsetlin.Clauses = None,
    threshold: tsetlin.Threshold = None,
    specificity: tsetlin.Specificity = None,
    patch: tsetlin.Patch = None,
    max_literals: tsetlin.MaxLiterals = None,
    keep_literals: tsetlin.KeepLiterals = None,
    weighted: tsetlin.Weighted = None,
    refit: tsetlin.Refit = None,
    position_bits: tsetlin.PositionBits = None,
    clip: tsetlin.Clip = None,
    augment: baselines.Augment = None,
    neighbours: baselines.Neighbours = None,
    cost: baselines.Cost = None,
    trees: baselines.Trees = None,
    depth: baselines.Depth = None,
    data: Data = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a model, and score it on people it never saw.

    Options left out take the model's own defaults, which `har show` prints afterwards.
    """
    from har_cli.stages.train import train

    options = {
        key: value for key, value in context.params.items() if key not in _COMMON and value is not None
    }
    result = train(
        source,
        model=model,
        options=options,
        head=zeroshot.given(context.params),
        preset=preset,
        channels=split(channels),
        data=data,
        seed=seed,
        threads=threads,
        out=out,
        force=force,
    )
    if as_json:
        print_json({**result.artifact.manifest.metrics, "fit_seconds": result.fit_seconds}, result.artifact)
        return
    title = (
        f"{result.model.name}: {result.model.parameters:,} parameters, fitted in {result.fit_seconds:.1f} s"
    )
    print_tables(
        scores.by_class(result.test),
        scores.confusion(result.test),
        scores.by_subject(result.test, result.artifact.info["split_by"]),
        scores.overview(title, result.val, result.test),
        artifact=result.artifact,
    )


COMMANDS = (train,)
