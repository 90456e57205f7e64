"""Ridge regression. One decomposition gives every penalty, output and left-out answer."""

from dataclasses import dataclass

import numpy as np

from mil_benchmarks.utils.arrays import Array

from ...common.features import gaussian, squared_distances
from ..landmarks import kernel_axes
from .learner import Fitted, Learner, Task

# As shares of the features' total variance.
_PENALTIES = np.logspace(-5.5, 1.5, 15)
_MOST_ANCHORS = 1000
_MOST_AXES = 2000


@dataclass(frozen=True)
class Ridge(Learner):
    weights: Array
    bias: Array

    @classmethod
    def fit(cls, inputs: Array, task: Task) -> Fitted:
        if min(inputs.shape) <= _MOST_AXES:
            weights, bias, held = _solved(inputs, task)
            return cls(weights, bias), held
        anchors = _some_of(inputs, _MOST_AXES, task)
        axes = anchors.T @ kernel_axes(anchors @ anchors.T)
        weights, bias, held = _solved(inputs @ axes, task)
        return cls(axes @ weights, bias), held

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self.weights + self.bias)


@dataclass(frozen=True)
class GaussianRidge(Learner):
    """On the Gaussian kernel with some of the training bags, the anchors."""

    anchors: Array
    linear: Ridge

    @classmethod
    def fit(cls, inputs: Array, task: Task) -> Fitted:
        anchors = _some_of(inputs, _MOST_ANCHORS, task)
        axes = kernel_axes(_kernel(anchors, anchors))
        weights, bias, held = _solved(_kernel(inputs, anchors) @ axes, task)
        return cls(anchors, Ridge(axes @ weights, bias)), held

    def __call__(self, inputs: Array) -> Array:
        return self.linear(_kernel(inputs, self.anchors))


def _kernel(inputs: Array, anchors: Array) -> Array:
    distances = squared_distances(inputs, anchors)
    return gaussian(distances, 0.5, out=distances)


def _some_of(inputs: Array, count: int, task: Task) -> Array:
    return inputs[np.random.RandomState(task.seed).permutation(len(inputs))[:count]]


def _solved(features: Array, task: Task) -> tuple[Array, Array, Array]:
    """The weights, the bias and the left-out answers, at the penalty where those are best."""
    centre = features.mean(0, dtype=np.float64)
    features = features - centre.astype(np.float32)
    basis, squares = _main_axes(features)
    wanted = (task.target.values - task.target.values.mean(0)).astype(basis.dtype)
    along = basis.T @ wanted
    shrinkages = (squares / (squares + _PENALTIES[:, None] * squares.sum())).astype(basis.dtype)
    fits = np.tensordot(shrinkages[..., None] * along, basis, (1, 1)).transpose(0, 2, 1)
    errors = _left_out_errors(basis, shrinkages, wanted - fits, task)
    best = np.square(errors).sum((1, 2)).argmin()
    duals = basis @ ((shrinkages[best] / squares)[:, None] * along).astype(basis.dtype)
    weights = features.T @ duals
    # Leaving a bag out moves the mean away from its label. That is no skill, so it is taken back.
    sums = np.zeros((task.units.max() + 1, wanted.shape[1]))
    np.add.at(sums, task.units, wanted)
    moved = (sums / (len(wanted) - np.bincount(task.units))[:, None])[task.units]
    return weights, -centre @ weights, wanted - errors[best] + moved


def _main_axes(features: Array) -> tuple[Array, Array]:
    """The left singular vectors, and the squared singular values."""
    is_tall = len(features) > features.shape[1]
    product = features.T @ features if is_tall else features @ features.T
    squares, axes = np.linalg.eigh(product.astype(np.float64))
    is_kept = squares > 1e-6 * max(squares[-1], 1e-6)
    squares = squares[is_kept]
    if not is_tall:
        return axes[:, is_kept], squares
    return features @ (axes[:, is_kept] / np.sqrt(squares)).astype(np.float32), squares


def _left_out_errors(basis: Array, shrinkages: Array, residuals: Array, task: Task) -> Array:
    """For each penalty, what each residual becomes if its bag's whole unit is left out."""
    count = len(basis)
    free = 1 - 1 / count - shrinkages @ np.square(basis).T
    errors: Array = residuals / free.clip(1e-6)[..., None]
    order = np.argsort(task.units, kind="stable")
    sizes = np.bincount(task.units)
    roots = np.sqrt(np.column_stack([shrinkages, np.full(len(shrinkages), 1 / count)]))
    for end, size in zip(np.cumsum(sizes)[sizes > 1], sizes[sizes > 1], strict=True):
        own = order[end - size : end]
        rows = np.column_stack([basis[own], np.ones(size)])
        if size <= rows.shape[1]:
            hats = (rows * roots[:, None] ** 2) @ rows.T
            errors[:, own] = np.linalg.solve(np.eye(size) - hats, residuals[:, own])
            continue
        # Woodbury's identity, for a unit with more bags than there are axes.
        inner = np.eye(rows.shape[1]) - (rows.T @ rows) * roots[:, None] * roots[..., None]
        solved = np.linalg.solve(inner, roots[..., None] * (rows.T @ residuals[:, own]))
        errors[:, own] = residuals[:, own] + rows @ (roots[..., None] * solved)
    return errors
