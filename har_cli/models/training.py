"""The one training loop, with early stopping on the validation people."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.data.windows import Windows
from har_cli.data.windows.balance import balanced
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.models.options import TrainingOptions

_BATCH_VALUES = 1 << 18  # input values evaluated at once: small enough to stay in the cache
_CALIBRATION_VALUES = 1 << 23  # enough to fit ranges on, however large the data set
_AUGMENTED_AT_ONCE = 512  # windows
_WARM_UP = 0.15  # the share of the steps in which the learning rate rises

_fast = ContextVar("fast", default=False)
in_fast_path = _fast.get


@contextmanager
def fast_path() -> Iterator[None]:
    """Layers may use Numba and NumPy inside it. Outside it every module is plain torch, and exports."""
    token = _fast.set(True)
    try:
        yield
    finally:
        _fast.reset(token)


@contextmanager
def repeatable(seed: int = 0) -> Iterator[None]:
    """Seeded, and on one core: sums then come out the same whatever the machine's core count.

    Networks this small gain nothing from a second thread.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def evaluate(function: Callable[[Tensor], Tensor], x: np.ndarray) -> np.ndarray:
    """`function` of every window, in batches."""
    batch = max(1, _BATCH_VALUES // math.prod(x.shape[1:]))
    with torch.no_grad(), repeatable(), fast_path():
        batches = (torch.tensor(x[i : i + batch], dtype=torch.float32) for i in range(0, len(x), batch))
        return torch.cat([function(part) for part in batches]).numpy()


def calibration_sample(x: np.ndarray) -> np.ndarray:
    return x[:: math.ceil(x.size / _CALIBRATION_VALUES)]


class Learner(nn.Module):
    """What the loop trains: a module from inputs to class scores."""

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        return nn.functional.cross_entropy(self(x), y, label_smoothing=label_smoothing)

    def decayed(self) -> list[Tensor]:
        """The parameters under weight decay."""
        return []

    def orthogonalised(self) -> list[Tensor]:
        """The decayed matrices that take Muon's steps in place of AdamW's."""
        return []


@dataclass(frozen=True)
class TrainingData:
    inputs: Callable[[np.random.Generator, np.ndarray], np.ndarray]  # of the examples at these indices
    y: np.ndarray
    val: Windows | None
    seed: int
    last_epoch: int | None = None  # where to leave the schedule, if not at its end
    renew: Callable[[Callable[[np.ndarray], np.ndarray]], None] | None = None  # as in `Job`


@dataclass(frozen=True)
class Schedule:
    rate: Callable[[float], float]  # the share of the peak learning rate, from the share of the steps done
    least_steps: int = 1  # an epoch goes over a small data set again until it has made this many steps
    settling: float = 0.0  # the share of the epochs that can neither be kept nor stop the training
    beta2: float = 0.999  # Adam's


def _one_cycle(done: float) -> float:
    if done < _WARM_UP:
        return 0.04 + 0.96 * done / _WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))


# A lucky epoch at a high learning rate says more about a few validation people than about the model.
ONE_CYCLE = Schedule(_one_cycle, least_steps=32, settling=2 / 3, beta2=0.99)
CONSTANT_RATE = Schedule(lambda done: 1.0)  # plain Adam, as in iKAN §4.3


@dataclass
class History:
    seconds: float = 0.0
    best_epoch: int = 0  # counted from 1
    val_loss: list[float] = field(default_factory=list)
    val_accuracy: list[float] = field(default_factory=list)

    def validate(self, learner: Learner, val: Windows, label_smoothing: float) -> float:
        """Record the loss and the accuracy, and return the loss."""
        scores, y = torch.from_numpy(evaluate(learner, val.x)), torch.from_numpy(val.y).long()
        self.val_loss.append(nn.functional.cross_entropy(scores, y, label_smoothing=label_smoothing).item())
        self.val_accuracy.append((scores.argmax(dim=1) == y).double().mean().item())
        return self.val_loss[-1]


def _optimisers(learner: Learner, options: TrainingOptions, beta2: float) -> list[torch.optim.Optimizer]:
    matrices, decayed = learner.orthogonalised(), set(learner.decayed())
    others = [p for p in learner.parameters() if p.requires_grad and p not in set(matrices)]
    groups = [
        {"params": [p for p in others if p in decayed], "weight_decay": options.weight_decay},
        {"params": [p for p in others if p not in decayed], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, beta2), fused=True)
    if not matrices:
        return [adam]
    muon = torch.optim.Muon(
        matrices, weight_decay=options.weight_decay, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
    )
    return [adam, muon]


def _step(optimisers: list[torch.optim.Optimizer], loss: Tensor, learning_rate: float) -> None:
    if not math.isfinite(loss.item()):
        raise HarError("Training diverged. Lower --learning-rate.")
    loss.backward()
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = learning_rate
        optimiser.step()
        optimiser.zero_grad()


def _batches(data: TrainingData, size: int, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Inputs and their labels without end, shuffled afresh after every `steps` batches."""
    rng, pool = np.random.default_rng(data.seed), balanced(data.y)
    together = size * math.ceil(_AUGMENTED_AT_ONCE / size)
    while True:
        passes = [rng.permutation(pool) for _ in range(math.ceil(steps * size / len(pool)))]
        order = np.concatenate(passes)[: steps * size]
        for chosen in np.split(order, range(together, len(order), together)):
            x, y = torch.from_numpy(data.inputs(rng, chosen)), torch.from_numpy(data.y[chosen]).long()
            yield from zip(x.split(size), y.split(size), strict=True)


def train(
    learner: Learner,
    data: TrainingData,
    options: TrainingOptions,
    schedule: Schedule,
    description: str = "Training",
) -> History:
    """Train in place. It keeps the epoch with the lowest validation loss; with no validation, the last."""
    steps = max(round(len(data.y) / options.batch_size), schedule.least_steps)
    optimisers = _optimisers(learner, options, schedule.beta2)
    batches = _batches(data, options.batch_size, steps)
    history, lowest, best_state = History(), math.inf, {}
    with repeatable(data.seed), fast_path(), progress(description, options.epochs) as advance:
        for epoch in range(data.last_epoch or options.epochs):
            began = time.perf_counter()
            learner.train()
            for step in range(steps):
                rate = options.learning_rate * schedule.rate((epoch + step / steps) / options.epochs)
                _step(optimisers, learner.loss(*next(batches), options.label_smoothing), rate)
            learner.eval()
            if data.renew and epoch + 1 < options.epochs:
                data.renew(partial(evaluate, learner))
            history.seconds += time.perf_counter() - began
            advance(1)
            loss = math.inf
            if data.val is not None:
                loss = history.validate(learner, data.val, options.label_smoothing)
            # Validation windows hold too little background to judge a model that is mining it.
            is_kept = data.val is None or data.renew or epoch <= schedule.settling * options.epochs
            if is_kept or loss < lowest:
                history.best_epoch, lowest, best_state = epoch + 1, loss, copy.deepcopy(learner.state_dict())
            elif epoch + 1 - history.best_epoch >= options.patience:
                break
    learner.load_state_dict(best_state)
    return history
