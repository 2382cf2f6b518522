"""Training with pyTsetlinMachineParallel, and reading its state as clauses."""

import time
from math import ceil
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from har_cli import process
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.models.base import Job
from har_cli.models.options.tsetlin import TsetlinOptions
from har_cli.models.tsetlin import packing
from har_cli.models.tsetlin.booleanizer import Booleanizer, Shape
from har_cli.operators.threshold import unpack


def machine(patch: int, options: TsetlinOptions) -> Any:
    try:
        from pyTsetlinMachineParallel.tm import MultiClassConvolutionalTsetlinMachine2D
    except (ImportError, OSError) as error:
        raise HarError(
            f"--engine pytsetlin needs pyTsetlinMachineParallel, which did not load ({error}). "
            "Install har with its `pytsetlin` extra, which takes a C compiler with OpenMP, "
            "or leave --engine out."
        ) from error
    return MultiClassConvolutionalTsetlinMachine2D(
        options.clauses, options.threshold, options.specificity, (patch, 1), weighted_clauses=options.weighted
    )


def images(rows: np.ndarray, shape: Shape) -> np.ndarray:
    """[window, step, 1, row]. The library's Python and C disagree on the order of an image's two axes, so any
    layout in which both are longer than 1 is scrambled."""
    return unpack(rows, shape.steps).swapaxes(1, 2)[:, :, None]


def read_state(
    state: list[tuple[np.ndarray, np.ndarray]], owners: list[int], shape: Shape, patch: int
) -> tuple[list[packing.Clause | None], np.ndarray]:
    """Clauses and their weights from `get_state()`: for each class, automata as [clause, word, bit plane]."""
    places = shape.steps - patch
    features = places + patch * shape.rows
    clauses, votes = [], []
    for owner, (weights, automata) in zip(owners, state, strict=True):
        count = len(weights)
        top = automata.reshape(count, -1, 8)[:, :, -1].astype("<u4")
        include = unpack(top.view(np.uint8), 2 * features).reshape(count, 2, features)
        content = include[..., places:].reshape(count, 2, patch, shape.rows)
        # To the library a constant row is one more feature at every step.
        moving, constant = content[..., : shape.moving], content[..., shape.moving :].any(axis=2)
        include = np.concatenate([include[..., :places], moving.reshape(count, 2, -1), constant], axis=2)
        clauses += packing.read_clauses(owner, include, shape, patch)
        votes.append(weights * np.resize([1, -1], count))
    return clauses, np.concatenate(votes)


def train(job: Job, booleanizer: Booleanizer, patch: int, options: TsetlinOptions) -> packing.Learned:
    library, shape = machine(patch, options), booleanizer.shape
    words = len(job.train) * (shape.steps - patch + 1) * ceil((shape.steps + patch * shape.rows) / 16)
    if max(words, len(job.train) * shape.steps * shape.rows) >= 2**31:
        raise HarError(
            "These windows overflow pyTsetlinMachineParallel's 32-bit indices. Use fewer --bins or channels, "
            "or --engine native."
        )
    log.info("pyTsetlinMachineParallel has no seed: --seed only orders the windows, and runs can differ.")
    taught, labels = np.unique(job.train.y, return_inverse=True)
    order = np.random.default_rng(job.seed).permutation(len(labels))  # the library does not shuffle
    x = images(booleanizer.encode(job.train.x)[order], shape)
    started = time.perf_counter()
    with threadpool_limits(process.cores(job.threads), user_api="openmp"), progress("Training"):
        library.fit(x, labels[order], epochs=options.epochs)
    seconds = time.perf_counter() - started
    return *read_state(library.get_state(), taught.tolist(), shape, patch), seconds
