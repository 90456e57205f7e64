"""Attention-challenging MIL (Zhang et al. 2024)."""

import math

import torch
from torch import Tensor, nn

from .layers import BagLoss, GatedScores, embedding, masked_softmax, without_padding

_HIDDEN = 128
_INSTANCES_FOR_EACH_DROPPED = 20


class Acmil(nn.Module):  # type: ignore[misc]
    """Several attention maps that must differ, and that each lose some top instances in training.

    The defaults are the paper's. Those of the authors' script, one map and no masking, are plain
    attention. Their numbers are meant for thousands of tiles, so a map here never loses more than a
    twentieth of a bag. The embedding has a bias, which theirs lacks.
    """

    def __init__(
        self,
        instance_shape: tuple[int, ...],
        classes: int,
        width: int = 128,
        maps: int = 5,
        top: int = 10,
        dropped_share: float = 0.6,
    ) -> None:
        super().__init__()
        self.top = top
        self.dropped_share = dropped_share
        self.embed = embedding(instance_shape, width)
        self.scores = GatedScores(width, _HIDDEN, maps)
        self.branches = nn.ModuleList(nn.Linear(width, classes) for _ in range(maps))
        self.classify = nn.Linear(width, classes)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.classify(self._pooled(x, mask)[0].mean(dim=1))

    def compute_loss(
        self, y: Tensor, x: Tensor, mask: Tensor, loss_fn: BagLoss
    ) -> dict[str, Tensor]:
        pooled, weights = self._pooled(x, mask)
        losses = [loss_fn(branch(pooled[:, at]), y) for at, branch in enumerate(self.branches)]
        units = nn.functional.normalize(weights, dim=1)
        pairs = max(1, math.comb(len(self.branches), 2))
        return {
            "bag_loss": loss_fn(self.classify(pooled.mean(dim=1)), y),
            "branch_loss": torch.stack(losses).mean(),
            "diversity_loss": (units.mT @ units).triu(1).sum(dim=(1, 2)).mean() / pairs,
        }

    def attention(self, x: Tensor, mask: Tensor) -> Tensor:
        return self._pooled(x, mask)[1].mean(dim=2)

    def _pooled(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each map's vector, and the maps."""
        h = self.embed(x)
        scores = self.scores(h)
        if self.training:
            scores = scores.masked_fill(self._dropped(scores, mask), -math.inf)
        weights = masked_softmax(scores, mask)
        return weights.mT @ h, weights

    def _dropped(self, scores: Tensor, mask: Tensor) -> Tensor:
        best, places = without_padding(scores, mask).topk(min(self.top, mask.shape[1]), dim=1)
        sizes = mask.sum(dim=1)[:, None, None]
        count = (sizes.clamp(max=self.top) * self.dropped_share + 1e-4).long()
        count = count.minimum(sizes // _INSTANCES_FOR_EACH_DROPPED)
        # Padding draws the last turns.
        draws = torch.rand(best.shape, device=best.device) + best.isinf()
        is_drawn = draws.argsort(dim=1).argsort(dim=1) < count
        return torch.zeros_like(scores, dtype=torch.bool).scatter(1, places, is_drawn)
