"""The optimiser of iKAN §4.3: plain Adam on batches of 512."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

BATCH = 512
CLASSIFIER_EPOCHS = 30


class Descent:
    """Make one for each task: momentum left over from the last would go on moving what that task owns."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, count: int) -> None:
        self._adam = torch.optim.Adam([p for p in parameters if p.requires_grad], learning_rate, fused=True)
        self._count = count
        self.steps_an_epoch = -(-count // BATCH)

    def epoch(self, loss: Callable[[Tensor], Tensor]) -> None:
        """One shuffled pass. `loss` takes the indices of a batch."""
        for batch in torch.randperm(self._count).tensor_split(self.steps_an_epoch):
            self._adam.zero_grad()
            loss(batch).backward()
            self._adam.step()
