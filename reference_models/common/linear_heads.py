"""A penalised linear model of one vector for each bag, for any kind of label."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from mil_benchmarks.core.bags import Bags, replaced
from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.utils.arrays import Array

from .inner_folds import inner_folds

# For each training bag. The features have a mean square of 1.
_PENALTIES = np.logspace(2, -4, 13)
_WITHOUT_FOLDS = 1.0
_INNER_FOLDS = 5
# Up to so many bags, wide vectors are first turned into as many columns as there are bags.
_MOST_ROTATED = 4000
_FREEDOM = 100
# From features, labels and penalties, to the weights and the intercept at each penalty.
_Path = Callable[[Array, Array, Array], Iterator[tuple[Array, Any]]]
# From all bags' scores and labels, and a mask of the held-out ones, to the loss of those.
_HeldLoss = Callable[[Array, Array, Array], float]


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
    if labels.ndim == 1:
        return penalised(features, bags, penalty)[:2]
    by_label = (replaced(bags, labels=own, kind=CLASSES) for own in labels.T)
    each = [_solved(features, own, penalty) for own in by_label]
    coef = np.column_stack([np.diff(own)[:, 0] for own, _ in each])
    return coef, np.concatenate([np.diff(own) for _, own in each])


def penalised(features: Array, bags: Bags, penalty: float | str) -> tuple[Array, Any, float]:
    """The weights, the intercept and the penalty, for a row of scaled features for each bag.

    "search" takes the penalty with the least loss on inner folds.
    """
    labels = np.asarray(bags.labels)
    path, held_loss = _solver_for(bags)
    if isinstance(penalty, str):
        folds = inner_folds(bags, _INNER_FOLDS, seed=0)
        losses = np.zeros(len(_PENALTIES))
        for is_held in folds:
            fits = path(features[~is_held], labels[~is_held], _PENALTIES)
            losses += [held_loss(features @ coef + bias, labels, is_held) for coef, bias in fits]
        penalty = float(_PENALTIES[losses.argmin()]) if folds else _WITHOUT_FOLDS
    return *next(path(features, labels, np.array([penalty], float))), float(penalty)


def _solver_for(bags: Bags) -> tuple[_Path, _HeldLoss]:
    kind = kind_named(bags.kind)
    if kind.has_classes:
        classes = max(2, int(np.max(np.asarray(bags.labels))) + 1)
        return partial(_softmax_path, classes=classes), _held_cross_entropy
    if "survival" in kind.lineage:
        return _cox_path, _held_cox_loss
    return _ridge_path, _held_squares


def _softmax_path(
    features: Array, labels: Array, penalties: Array, classes: int
) -> Iterator[tuple[Array, Array]]:
    from scipy.optimize import minimize

    wanted = np.eye(classes)[labels]
    design = np.column_stack([features, np.ones(len(features))])

    def loss_and_gradient(flat: Array, penalty: float) -> tuple[float, Array]:
        coef = flat.reshape(-1, classes)
        logs = log_softmax(design @ coef, axis=1)
        slopes = design.T @ (np.exp(logs) - wanted) / len(labels)
        slopes[:-1] += penalty * coef[:-1]
        loss = penalty * np.square(coef[:-1]).sum() / 2 - (wanted * logs).sum() / len(labels)
        return float(loss), slopes.ravel()

    flat = np.zeros(design.shape[1] * classes)
    for penalty in penalties:
        flat = minimize(loss_and_gradient, flat, (penalty,), "L-BFGS-B", jac=True).x
        coef = flat.reshape(-1, classes)
        yield coef[:-1], coef[-1]


def _held_cross_entropy(scores: Array, labels: Array, is_held: Array) -> float:
    return -float(log_softmax(scores, axis=1)[is_held, labels[is_held]].sum())


def _ridge_path(features: Array, labels: Array, penalties: Array) -> Iterator[tuple[Array, float]]:
    centre = features.mean(0)
    centred = features - centre
    targets = labels - labels.mean()
    # One decomposition, of the smaller of the two products, serves all penalties.
    is_tall = len(centred) >= centred.shape[1]
    values, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    projected = vectors.T @ (centred.T @ targets if is_tall else targets)
    for penalty in penalties:
        solution = vectors @ (projected / (values + len(labels) * penalty))
        coef = solution if is_tall else centred.T @ solution
        yield coef, labels.mean() - coef @ centre


def _held_squares(scores: Array, labels: Array, is_held: Array) -> float:
    return float(np.square(scores - labels)[is_held].sum())


def _cox_path(features: Array, labels: Array, penalties: Array) -> Iterator[tuple[Array, float]]:
    from scipy.optimize import minimize

    def loss_and_gradient(coef: Array, penalty: float) -> tuple[float, Array]:
        loss, slopes = cox_loss(features @ coef, labels)
        value = loss / len(labels) + penalty * coef @ coef / 2
        return float(value), slopes @ features / len(labels) + penalty * coef

    coef = np.zeros(features.shape[1])
    for penalty in penalties:
        coef = minimize(loss_and_gradient, coef, (penalty,), "L-BFGS-B", jac=True).x
        yield coef, 0.0


def _held_cox_loss(scores: Array, labels: Array, is_held: Array) -> float:
    """What the held bags add to the whole loss (Verweij and van Houwelingen 1993)."""
    return cox_loss(scores, labels)[0] - cox_loss(scores[~is_held], labels[~is_held])[0]


def cox_loss(risks: Array, labels: Array) -> tuple[float, Array]:
    """The negative log of the partial likelihood, and its slope in each risk."""
    events = labels["event"]
    level = np.unique(labels["time"], return_inverse=True)[1]
    shifted = (risks - risks.max()).clip(-600)
    hazards = np.exp(shifted)
    at_risk = np.cumsum(np.bincount(level, hazards)[::-1])[::-1]
    loss = np.sum(np.log(at_risk[level[events]]) - shifted[events])
    baseline = np.cumsum(np.bincount(level, events) / at_risk)
    return float(loss), hazards * baseline[level] - events
