"""What DANCE and UniOT share: classes as directions, and a memory of the target's features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from outland.methods.trained import Batch
from outland.model.layers import Affine


class Prototypes(nn.Linear):
    """Cosines to learned directions, for features of length 1."""

    def __init__(self, n_features: int, n_prototypes: int) -> None:
        super().__init__(n_features, n_prototypes)
        nn.init.zeros_(self.bias.requires_grad_(False))

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, normalize(self.weight))

    def as_logits(self, temperature: float) -> Affine:
        directions = normalize(self.weight.detach()).cpu().numpy()
        return Affine(directions.T / temperature, self.bias.cpu().numpy())


class Memory:
    """The latest features, of length 1, of a sample of the target. Each epoch starts a new one."""

    def __init__(self, survey: Batch) -> None:
        self.features, self.rows = normalize(survey.target_features), survey.target_rows.clone()

    def cosines(self, features: Tensor, rows: Tensor) -> Tensor:
        """Stores a batch, and compares it with all that is stored. An item's own entry gets −1."""
        # An item takes its own place, or else that of the next row, so the rows stay in order.
        places = torch.searchsorted(self.rows, rows).clamp_max(len(self.rows) - 1)
        self.features[places], self.rows[places] = features.detach(), rows
        return (features @ self.features.T).scatter_(1, places[:, None], -1.0)
