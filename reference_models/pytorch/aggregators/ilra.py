"""Iterative low-rank attention, ILRA (Xiang and Zhang 2023)."""

import torch
from torch import Tensor, nn

from .layers import (
    attend,
    embedding,
    initialise_as_xavier,
    masked_softmax,
    merge_heads,
    split_heads,
)

_HEADS = 8


class Ilra(nn.Module):  # type: ignore[misc]
    """Twice, a few learned vectors attend to the instances, and those back to them. One more pools.

    `rank` is the number of those vectors. It and the LayerNorms are as in the authors' only
    configuration, for CAMELYON16. We embed the instances first, as its rivals do, and leave out the
    paper's own pretraining.
    """

    def __init__(
        self,
        instance_shape: tuple[int, ...],
        classes: int,
        width: int = 128,
        rank: int = 1,
        layer_norm: bool = True,
    ) -> None:
        super().__init__()
        self.embed = embedding(instance_shape, width)
        self.latents = nn.ParameterList(_learned_vectors(rank, width) for _ in range(2))
        self.gather = nn.ModuleList(Block(width, layer_norm, is_gated=True) for _ in range(2))
        self.spread = nn.ModuleList(Block(width, layer_norm, is_gated=True) for _ in range(2))
        self.query = _learned_vectors(1, width)
        self.pool = Block(width, layer_norm, is_gated=False)
        self.classify = nn.Linear(width, classes)
        initialise_as_xavier(self)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        pooled = self.pool(self.query.expand(len(x), -1, -1), self._refined(x, mask), mask)
        return self.classify(pooled[:, 0])

    def attention(self, x: Tensor, mask: Tensor) -> Tensor:
        """That of the last pooling, as the mean over its heads."""
        _, query, keys, _ = self.pool.projected(self.query, self._refined(x, mask))
        scores = (keys @ query.mT)[..., 0].mT / keys.shape[-1] ** 0.5
        return masked_softmax(scores, mask).mean(dim=2)

    def _refined(self, x: Tensor, mask: Tensor) -> Tensor:
        h = self.embed(x)
        for latent, gather, spread in zip(self.latents, self.gather, self.spread, strict=True):
            h = spread(h, gather(latent.expand(len(x), -1, -1), h, mask), None)
        return h


class Block(nn.Module):  # type: ignore[misc]
    """O = Norm(Q' + MultiHead(Q', K', V')), then Norm(O + ReLU(W O)). If gated, times SiLU(G Q)."""

    def __init__(self, width: int, layer_norm: bool, *, is_gated: bool) -> None:
        super().__init__()
        # For Q', K' and V', and then the three that multi-head attention has of its own.
        self.outer = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.inner = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.combine = nn.Linear(width, width)
        self.feed = nn.Linear(width, width)
        norm = nn.LayerNorm if layer_norm else nn.Identity
        self.norms = nn.ModuleList(norm(width) for _ in range(2))
        self.gate = nn.Linear(width, width) if is_gated else None

    def forward(self, queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
        kept, *heads = self.projected(queries, keys)
        attended = self.combine(merge_heads(attend(heads[0], heads[1], heads[2], mask)))
        out = self.norms[0](kept + attended)
        out = self.norms[1](out + self.feed(out).relu())
        return out if self.gate is None else out * nn.functional.silu(self.gate(queries))

    def projected(self, queries: Tensor, keys: Tensor) -> list[Tensor]:
        """Q', and the heads of the attention's queries, keys and values."""
        outer = [layer(each) for layer, each in zip(self.outer, (queries, keys, keys), strict=True)]
        inner = (layer(each) for layer, each in zip(self.inner, outer, strict=True))
        return [outer[0], *(split_heads(each, _HEADS) for each in inner)]


def _learned_vectors(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, count, width)))
