"""An encoder, a head and the decision's thresholds as one plain torch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from har_cli.models.encoders.base import Encoder
from har_cli.models.training import Learner


class Network(Learner):
    """Windows [window, time, channel] in physical units to scores [window, class]."""

    def __init__(self, encoder: Encoder, head: nn.Module, thresholds: Sequence[float] = ()) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head
        self.thresholds: Tensor = nn.Buffer(torch.tensor(thresholds), persistent=False)
        self._weights: list[Tensor] = [
            parameter
            for name, parameter in self.named_parameters()
            if parameter.dim() > 1 and not name.endswith("splines.theta")
        ]

    def class_scores(self, x: Tensor) -> Tensor:
        return self.head(*self.encoder(x))

    def forward(self, x: Tensor) -> Tensor:
        """With thresholds, a last column is `unknown`: the highest exactly when no class reaches its one."""
        scores = self.class_scores(x)
        if not len(self.thresholds):
            return scores
        unknown = scores.amax(dim=1) - (scores - self.thresholds).amax(dim=1)
        return torch.cat([scores, unknown[:, None]], dim=1)

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        return self.latent_loss(self.encoder.latent(x), y, label_smoothing)

    def latent_loss(self, z: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        """L_CE of eq. 18, and the encoder's penalty."""
        cross_entropy = nn.functional.cross_entropy(self.head(z), y, label_smoothing=label_smoothing)
        return cross_entropy + self.encoder.penalty(self._weights)

    def decayed(self) -> list[Tensor]:
        return self._weights

    def orthogonalised(self) -> list[Tensor]:
        return self.encoder.orthogonalised()
