"""A penalised linear model of one vector for each bag, for any kind of label."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_softmax

from mil_benchmarks.core.bags import Bags, replaced
from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.utils.arrays import Array

from .pooled_linear import Penalised, PooledCox, PooledRidge

# Up to so many bags, wide vectors are first turned into as many columns as there are bags.
_MOST_ROTATED = 4000
_FREEDOM = 100


class _Softmax(Penalised):
    """Logistic regression, with a column for each class."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes

    def _path(
        self, features: Array, labels: Array, penalties: Array
    ) -> Iterator[tuple[Array, Array]]:
        from scipy.optimize import minimize

        wanted = np.eye(self.classes)[labels]
        design = np.column_stack([features, np.ones(len(features))])

        def loss_and_gradient(flat: Array, penalty: float) -> tuple[float, Array]:
            coef = flat.reshape(-1, self.classes)
            logs = log_softmax(design @ coef, axis=1)
            slopes = design.T @ (np.exp(logs) - wanted) / len(labels)
            slopes[:-1] += penalty * coef[:-1]
            loss = penalty * np.square(coef[:-1]).sum() / 2 - (wanted * logs).sum() / len(labels)
            return float(loss), slopes.ravel()

        flat = np.zeros(design.shape[1] * self.classes)
        for penalty in penalties:
            flat = minimize(loss_and_gradient, flat, (penalty,), "L-BFGS-B", jac=True).x
            coef = flat.reshape(-1, self.classes)
            yield coef[:-1], coef[-1]

    def _held_loss(self, scores: Array, labels: Array, is_held: Array) -> float:
        return -float(log_softmax(scores, axis=1)[is_held, labels[is_held]].sum())


def linear_head(
    vectors: Array, bags: Bags, penalty: float | str, free: int = 0, units: Array | None = None
) -> tuple[Array, Array]:
    """The weights and the intercepts. Classes and several labels have a column each.

    The first `free` features are hardly penalised. Each feature is standardised, except that
    those with the same number in `units` share one scale.
    """
    centre = vectors.mean(0)
    scale = vectors.std(0)
    if units is not None:
        scale = np.sqrt(np.bincount(units, scale**2) / np.bincount(units))[units]
    scale = np.where(scale > 1e-9 * (1 + np.abs(centre)), scale, np.inf)
    scale[:free] /= _FREEDOM
    features = (vectors - centre) / scale
    axes = None
    if len(features) < min(features.shape[1], _MOST_ROTATED):
        # A penalty on the squares keeps the weights in the span of the bags, so nothing is lost.
        squares, left = np.linalg.eigh(features @ features.T)
        is_kept = squares > 1e-10 * squares[-1]
        axes = features.T @ (left[:, is_kept] / np.sqrt(squares[is_kept]))
        features = features @ axes
    coef, intercept = _solved(features, bags, penalty)
    coef = ((coef if axes is None else axes @ coef).T / scale).T
    return coef, np.asarray(intercept - centre @ coef)


def _solved(features: Array, bags: Bags, penalty: float | str) -> tuple[Array, Array]:
    labels = np.asarray(bags.labels)
    kind = kind_named(bags.kind)
    if labels.ndim > 1:
        by_label = (replaced(bags, labels=own, kind=CLASSES) for own in labels.T)
        each = [_solved(features, own, penalty) for own in by_label]
        coef = np.column_stack([np.diff(own)[:, 0] for own, _ in each])
        return coef, np.concatenate([np.diff(own) for _, own in each])
    head: Penalised = PooledCox() if "survival" in kind.lineage else PooledRidge()
    if kind.has_classes:
        head = _Softmax(max(2, int(labels.max()) + 1))
    head.penalty = penalty
    coef, intercept = head._solve(features, bags)  # noqa: SLF001
    return coef, np.asarray(intercept)
