"""Training with the native engine: epochs on fresh augmented bits, on all cores."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from math import ceil

import numpy as np

from har_cli import process
from har_cli.feedback import progress
from har_cli.models.augment import Augmenter
from har_cli.models.base import Job
from har_cli.models.options import NO_VARIATION, Variation
from har_cli.models.options.tsetlin import TsetlinOptions
from har_cli.models.tsetlin import packing
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.models.tsetlin.machine import Arranged, Machine
from har_cli.models.tsetlin.refit import refit
from har_cli.operators.threshold import pooled

_REFIT_WINDOWS = 20_000  # augmented copies are made until there are about this many
_MOST_REFIT_COPIES = 10


def _augmented_copies(
    job: Job, booleanizer: Booleanizer, options: TsetlinOptions, machine: Machine, count: int, pool: Executor
) -> Iterator[Arranged]:
    """The training windows `count` times. Each augmented copy is made while the one before it is in use."""
    sums = pooled(job.train.x, booleanizer.pool)
    if not (options.rotation or options.gain):
        yield from [machine.arrange(booleanizer.encode_pooled(sums))] * count
        return
    variation = NO_VARIATION.model_copy(update=options.model_dump(include=set(Variation.model_fields)))
    augment = Augmenter(replace(job.train, x=sums), variation)

    def make(copy: int) -> Arranged:
        rng = np.random.default_rng([job.seed, 1, copy])
        return machine.arrange(booleanizer.encode_pooled(augment(rng)))

    ready = make(0)
    for copy in range(1, count):
        coming = pool.submit(make, copy)
        yield ready
        ready = coming.result()
    yield ready


def train(job: Job, booleanizer: Booleanizer, patch: int, options: TsetlinOptions) -> packing.Learned:
    rng, shape = np.random.default_rng([job.seed, 0]), booleanizer.shape
    taught, labels = np.unique(job.train.y, return_inverse=True)
    machine = Machine(shape, len(taught), patch, options, rng)
    machine.compile()
    started = time.perf_counter()
    refit_copies = min(ceil(_REFIT_WINDOWS / len(labels)), _MOST_REFIT_COPIES) if options.refit else 0
    copies, outputs = options.epochs + refit_copies, []
    with ThreadPoolExecutor(process.cores(job.threads)) as pool, progress("Training", copies) as advance:
        for epoch, data in enumerate(_augmented_copies(job, booleanizer, options, machine, copies, pool)):
            if epoch < options.epochs:
                list(pool.map(lambda learn: learn(), machine.epoch(data, labels)))
            else:
                fired = pool.map(machine.outputs, [data] * len(taught), range(len(taught)))
                outputs.append(np.stack(list(fired), axis=1))
            advance(1)

    clauses = [
        clause
        for k, owner in enumerate(taught.tolist())
        for clause in packing.read_clauses(owner, machine.included(k), shape, patch)
    ]
    weights = machine.weights
    if options.refit:
        lengths = np.reshape([len(clause.literals) if clause else 0 for clause in clauses], weights.shape)
        budget = options.keep_literals * len(taught)
        votes = weights / options.threshold
        weights = refit(np.concatenate(outputs), np.tile(labels, refit_copies), votes, lengths, budget, rng)
    return clauses, weights.ravel(), time.perf_counter() - started
