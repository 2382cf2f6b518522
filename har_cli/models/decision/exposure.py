"""Training an encoder on strange motion too, so that its latent keeps what tells that from the classes.

Zero-shot models, the `paper` presets and the Tsetlin machine train just as they would without `unknown`.
"""

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.data.windows import Windows
from har_cli.models.decision.strange import TURNED, invented_windows
from har_cli.models.network import Network

_INVENTED_EVERY, _BACKGROUND_EVERY = 5, 2  # one window for so many of a batch
_MOST_INVENTED, _MOST_COPIES, _MOST_VALUES = 6000, 10, 1 << 23


class Exposed(Network):
    """The strange windows are one class more, whose score is dropped after training."""

    def __init__(self, network: Network, train: Windows, seed: int) -> None:
        super().__init__(network.encoder, network.head)
        self.weight = nn.Parameter(torch.zeros(network.encoder.features))
        self.bias = nn.Parameter(torch.tensor(-1.0))
        self.background, self.rng = train.background, np.random.default_rng(seed)
        count = min(_MOST_INVENTED, _MOST_COPIES * len(train), max(_MOST_VALUES // train.x[0].size, 8))
        self.invented = invented_windows(train, count, self.rng)

    def _strange(self, batch: int) -> np.ndarray:
        x = self.invented[self.rng.integers(len(self.invented), size=-(-batch // _INVENTED_EVERY))]
        if self.background:
            return np.concatenate(
                [x, self.background.draw(self.rng, batch // _BACKGROUND_EVERY, x.shape[1], TURNED)]
            )
        return x

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        strange = torch.from_numpy(self._strange(len(x)))
        z = self.encoder.latent(torch.cat([x.mT, strange.mT], dim=0).mT)
        logit = z @ self.weight + self.bias - self.head(z).logsumexp(dim=1)
        is_strange = (torch.arange(len(z)) >= len(x)).float()
        rejection = nn.functional.binary_cross_entropy_with_logits(logit, is_strange)
        return self.latent_loss(z[: len(x)], y, label_smoothing) + rejection
