"""The choice of settings and of a threshold, by cross-validation inside the training bags."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from ..base import BagModel
from ..common.features import SCALINGS
from ..common.inner_folds import inner_folds
from ..common.parameters import (
    CLASS_WEIGHT,
    RANDOM_STATE,
    Constraints,
    one_of,
    seed_from,
    whole,
)

Values = float | Sequence[float]
# From a mask of the bags to train on, and the cheap setting, to a score for every bag.
Trial = Callable[[Array, Any], Array]


class Searching(BagModel):
    """A model that searches two parameters. `_GRID` names them, the costlier to change first."""

    _GRID: ClassVar[tuple[str, str]] = ("gamma", "C")
    CONSTRAINTS: ClassVar[Constraints] = {
        "scaling": one_of(*SCALINGS),
        "class_weight": CLASS_WEIGHT,
        "inner_folds": whole(2, 100),
        "random_state": RANDOM_STATE,
    }
    class_weight: str | None = None
    inner_folds: int
    random_state: Any

    @property
    def search_grid(self) -> dict[str, list[Any]]:
        """The values that `fit` tries for each of the two searched parameters."""
        grid = {name: np.ravel(getattr(self, name)).tolist() for name in self._GRID}
        for name, values in grid.items():
            if not values or not all(isinstance(v, Real) and 0 < float(v) < np.inf for v in values):
                raise InputError(f"{name} must be a positive number or a list of them: {values}.")
        return grid

    def _search(
        self,
        bags: Bags,
        positive: Array,
        prepare: Callable[[Any], Trial],
        *,
        threshold: bool = False,
    ) -> tuple[Any, Any]:
        """Sets `best_params_` and `threshold_`. `prepare` runs once per costly setting.

        The best setting has the largest sum of accuracy and AUROC: accuracy alone ties too often.
        With balanced classes, accuracy is balanced too, and there is always a threshold.
        """
        threshold = threshold or bool(self.class_weight)
        worth = (
            np.where(positive, 1 - positive.mean(), positive.mean()) if self.class_weight else None
        )
        costly, cheap = self.search_grid.values()
        folds = inner_folds(bags, self.inner_folds, seed_from(self.random_state))
        best = -np.inf
        chosen = (costly[0], cheap[0])
        self.threshold_ = 0.0
        for shared in costly if threshold or len(costly) * len(cheap) > 1 else ():
            trial = prepare(shared)
            scores = np.zeros((len(cheap), len(positive)))
            for held in folds:
                scores[:, held] = [trial(~held, value)[held] for value in cheap]
            del trial  # It holds a Gram matrix.
            for value, out_of_fold in zip(cheap, scores, strict=True):
                cut = best_threshold(out_of_fold, positive, worth) if threshold and folds else 0.0
                merit = np.average((out_of_fold > cut) == positive, weights=worth) + _auroc(
                    out_of_fold, positive
                )
                if merit > best + 1e-9:
                    best = merit
                    chosen = (shared, value)
                    self.threshold_ = cut
        self.best_params_ = dict(zip(self._GRID, chosen, strict=True))
        return chosen


def best_threshold(scores: Array, positive: Array, worth: Array | None = None) -> float:
    """The most accurate threshold. If several are equally good, the middle one is taken."""
    levels, level_of = np.unique(scores, return_inverse=True)
    cuts = np.concatenate([[levels[0] - 1e-6], (levels[1:] + levels[:-1]) / 2, [levels[-1] + 1e-6]])
    gains = np.where(positive, -1, 1) * (1 if worth is None else worth)
    gain = np.concatenate([[0], np.cumsum(np.bincount(level_of, gains))])
    best = np.flatnonzero(gain >= gain.max() - 1e-9)
    return float(cuts[best[len(best) // 2]])


def _auroc(scores: Array, positive: Array) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores))
