"""Step 1: a linear classifier for each instance of the positive bags, against all negatives.

Both solvers return one row for each exemplar: its weights, then its bias.
"""

import numpy as np
from scipy import linalg
from sklearn.svm import LinearSVC

from mil_benchmarks.utils.arrays import Array

from ..common.features import squared_lengths

_RELAXATION = 1.8
_CHECK_EVERY = 4
_MAX_CHECKS = 60
_STATE_VALUES = 2**18
_ROUNDING = 1e-6


def exemplar_svms(
    positives: Array, negatives: Array, C: float = 1.0, tolerance: float = 0.03
) -> Array:
    """What `LinearSVC(C=C, class_weight="balanced")` finds for each exemplar, found together.

    The method is ADMM, in which all exemplars share one factorisation of the negatives, and each
    step is two matrix products. It stops when the duality gap proves that the error is at most
    `tolerance` times the solution's length.
    """
    negatives = _with_ones(negatives).astype(np.float64)
    if len(negatives) + len(positives) < negatives.shape[1]:
        basis = linalg.qr(np.vstack([negatives, _with_ones(positives)]).T, mode="economic")[0]
    else:
        basis = np.eye(negatives.shape[1])
    negatives = negatives @ basis
    spectrum, axes = linalg.eigh(negatives.T @ negatives)
    problem = _Problem((negatives @ axes).astype(np.float32), spectrum.clip(0), C)
    basis = (basis @ axes).astype(np.float32)
    step = max(64, _STATE_VALUES // len(negatives))
    pieces = (
        _with_ones(positives[at : at + step]) @ basis for at in range(0, len(positives), step)
    )
    return np.vstack([problem.solve(piece, tolerance) @ basis.T for piece in pieces])


def whitened_exemplars(positives: Array, negatives: Array, shrinkage: float = 1.0) -> Array:
    """Linear discriminants in closed form (Hariharan, Malik and Ramanan 2012).

    They are not normalised: an exemplar far from the negatives keeps its high self-confidence.
    """
    mean = negatives.mean(0)
    centred = negatives - mean
    whiten = _whitened if len(negatives) >= len(mean) else _whitened_by_few
    weights = whiten(positives - mean, centred, shrinkage)
    return np.column_stack([weights, -np.einsum("ij,ij->i", weights, positives + mean) / 2])


def _whitened(vectors: Array, centred: Array, shrinkage: float) -> Array:
    covariance = (centred.T @ centred).astype(np.float64) / len(centred)
    covariance[np.diag_indices(len(covariance))] += shrinkage * covariance.diagonal().mean() or 1
    return np.asarray(vectors @ np.linalg.inv(covariance).astype(np.float32))


def _whitened_by_few(vectors: Array, centred: Array, shrinkage: float) -> Array:
    """The same by Woodbury's identity, which needs no matrix of features by features."""
    gram = (centred @ centred.T).astype(np.float64)
    ridge = float(shrinkage * gram.trace() / centred.size) or 1.0
    gram[np.diag_indices(len(gram))] += ridge * len(centred)
    mixtures = (vectors @ centred.T) @ np.linalg.inv(gram).astype(np.float32)
    return np.asarray((vectors - mixtures @ centred) / ridge)


def _with_ones(vectors: Array) -> Array:
    return np.column_stack([vectors, np.ones(len(vectors), np.float32)]).astype(np.float32)


class _Problem:
    """|w|^2 / 2 + c+ hinge(1 - w.x)^2 + c- sum hinge(1 + w.n)^2, on the negatives' own axes."""

    def __init__(self, negatives: Array, spectrum: Array, C: float) -> None:
        self.negatives = negatives
        self.C = C
        self.positive_cost = C * (len(negatives) + 1) / 2
        self.negative_cost = self.positive_cost / len(negatives)
        # The best penalty follows the share of negatives inside the margin, which falls as they
        # spread. Any value converges.
        spread = max(float(spectrum.sum()) * C, 1.0)
        self.penalty = 2 * self.negative_cost * min(0.5, 4.5 / spread**0.5)
        self.inverse = (1 / (1 + self.penalty * spectrum)).astype(np.float32)

    def solve(self, exemplars: Array, tolerance: float) -> Array:
        solved = np.empty_like(exemplars)
        open_rows = np.arange(len(exemplars))
        state = np.full((len(exemplars), len(self.negatives)), -1, np.float32)
        for _ in range(_MAX_CHECKS):
            for _ in range(_CHECK_EVERY):
                weights, margins = self._step(exemplars, state)
            solved[open_rows] = weights
            primal = self._primal(exemplars, weights, margins)
            gap = primal * (1 - _ROUNDING) - self._dual(exemplars, state)
            is_open = 2 * gap > tolerance**2 * squared_lengths(weights)
            exemplars = exemplars[is_open]
            state = state[is_open]
            open_rows = open_rows[is_open]
            if not len(open_rows):
                return solved
        solved[open_rows] = [self._solve_alone(exemplar) for exemplar in exemplars]
        return solved

    def _solve_alone(self, exemplar: Array) -> Array:
        """On badly scaled features, Newton's method is faster than more steps would be."""
        svm = LinearSVC(C=self.C, class_weight="balanced", dual=False, fit_intercept=False)
        labels = np.arange(len(self.negatives) + 1) == 0
        return np.asarray(svm.fit(np.vstack([exemplar, self.negatives]), labels).coef_[0])

    def _excess(self, state: Array) -> Array:
        """How far the negatives' loss pulls each entry of the state back."""
        excess = np.maximum(state, -1)
        excess += 1
        excess *= 2 * self.negative_cost / (self.penalty + 2 * self.negative_cost)
        return excess

    def _step(self, exemplars: Array, state: Array) -> tuple[Array, Array]:
        """One Douglas-Rachford update of `state`. Returns the weights and their margins."""
        excess = self._excess(state)
        projected = state - excess
        reflected = np.subtract(projected, excess, out=excess)
        weights = (reflected @ self.negatives) * (self.penalty * self.inverse)
        direction = exemplars * self.inverse
        weights += self._pull(exemplars, weights, direction)[:, None] * direction
        margins = weights @ self.negatives.T
        projected -= margins
        projected *= _RELAXATION
        state -= projected
        return weights, margins

    def _pull(self, exemplars: Array, weights: Array, direction: Array) -> Array:
        """The exemplar's own multiplier, which is the best step along `direction`."""
        shortfall = np.maximum(0, 1 - np.einsum("ij,ij->i", weights, exemplars))
        stiffness = np.einsum("ij,ij->i", direction, exemplars) + 0.5 / self.positive_cost
        return np.asarray(shortfall / stiffness)

    def _primal(self, exemplars: Array, weights: Array, margins: Array) -> Array:
        shortfall = np.maximum(0, 1 - np.einsum("ij,ij->i", weights, exemplars))
        loss = self.negative_cost * squared_lengths(np.maximum(margins + 1, 0))
        return np.asarray(squared_lengths(weights) / 2 + self.positive_cost * shortfall**2 + loss)

    def _dual(self, exemplars: Array, state: Array) -> Array:
        multipliers = self._excess(state) * self.penalty
        weights = -(multipliers @ self.negatives)
        own = self._pull(exemplars, weights, exemplars)
        weights += own[:, None] * exemplars
        losses = own**2 / self.positive_cost + squared_lengths(multipliers) / self.negative_cost
        return np.asarray(own + multipliers.sum(1) - losses / 4 - squared_lengths(weights) / 2)
