"""One instance decides: a bag's score is a soft maximum of its instances' linear scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array, mean_per_bag

from ...common.features import gaussian
from ..landmarks import Landmarks
from ..pieces import Runs
from ..pooling import largest_per_bag
from ..vectors import Matrix
from .learner import Fitted, Learner, Task

_STEPS = 40
_MOST_SCORES = 6_000_000
_GAMMA = 1.5
_MOST_KERNELS = 2**25
_LEAST_LANDMARKS = 128
_MOST_LANDMARKS = 512


@dataclass(frozen=True)
class Witness(Learner):
    """`weights` has a column for each fold and output. With the `sign` -1, an instance vetoes."""

    weights: Array
    bias: Array
    sign: int
    outputs: int

    @classmethod
    def fit(cls, inputs: Runs, task: Task, sign: int = 1, penalty: float = 3e-3, *_: Any) -> Fitted:
        """All folds are trained in one product, which reads the instances once for each step."""
        from scipy.optimize import minimize

        rows, offsets = inputs
        target = task.target
        shape = (len(task.folds), target.outputs)
        if not task.folds or (target.outputs > 1 and offsets[-1] * np.prod(shape) > _MOST_SCORES):
            return None
        centre = np.asarray(rows.mean(0), np.float32)
        variance = float((rows * rows).sum()) / offsets[-1] - centre @ centre
        unit = np.float32(max(variance, 1e-6) ** -0.5)
        sizes = np.diff(offsets)

        def learner_of(values: Array) -> Witness:
            *weights, bias = values.reshape(rows.shape[1] + 1, -1).astype(np.float32)
            scaled = np.array(weights) * unit
            return cls(scaled, bias - sign * centre @ scaled, sign, target.outputs)

        def loss_and_slopes(values: Array) -> tuple[float, Array]:
            weights = values.reshape(rows.shape[1] + 1, -1)[:-1]
            scores, shares = learner_of(values).pooled(inputs)
            slopes = np.zeros_like(scores)
            value = penalty / 2 * np.sum(weights**2)
            for fold, is_held in enumerate(task.folds):
                loss = target.loss(scores[~is_held, fold], ~is_held)
                value += loss.value / len(loss.slopes)
                slopes[~is_held, fold] = loss.slopes / len(loss.slopes)
            slopes = slopes.reshape(len(sizes), -1)
            shares *= np.repeat(sign * slopes, sizes, axis=0)
            of_weights = (rows.T @ shares - np.outer(centre, shares.sum(0))) * unit
            return value, np.append(of_weights + penalty * weights, slopes.sum(0))

        start = np.zeros((rows.shape[1] + 1) * np.prod(shape))
        options = {"maxiter": _STEPS}
        best = minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", options=options)
        learner = learner_of(best.x)
        scores = learner.pooled(inputs)[0]
        return learner, task.held_out([scores[held, at] for at, held in enumerate(task.folds)])

    def __call__(self, inputs: Runs) -> Array:
        return np.asarray(self.pooled(inputs)[0].mean(1))

    def pooled(self, inputs: Runs) -> tuple[Array, Array]:
        """The scores by bag, fold and output, and each instance's share in them."""
        sizes = np.diff(inputs.offsets)
        shares = inputs.rows @ self.weights
        highest = largest_per_bag(shares, inputs.offsets)
        shares -= np.repeat(highest, sizes, axis=0)
        np.exp(shares.clip(-30, out=shares), out=shares)
        means = mean_per_bag(shares, inputs.offsets)
        shares /= np.repeat(means * sizes[:, None].astype(np.float32), sizes, axis=0)
        scores = self.sign * (highest + np.log(means)) + self.bias
        return scores.reshape(len(sizes), -1, self.outputs), shares


@dataclass(frozen=True)
class GaussianWitness(Learner):
    """The same on the features of a Gaussian kernel, as in MI-SVM (Andrews et al. 2002)."""

    landmarks: Landmarks
    linear: Witness

    @classmethod
    def fit(cls, inputs: Runs, task: Task, sign: int = 1, *_: Any) -> Fitted:
        count = min(_MOST_LANDMARKS, _MOST_KERNELS // inputs.offsets[-1])
        if count < _LEAST_LANDMARKS:
            return None
        landmarks = Landmarks.fit(inputs, count, task.seed, whitens=False)
        axes = landmarks.kernel_axes(_GAMMA)
        features = _kernels(landmarks, inputs.rows) @ axes
        fitted = Witness.fit(Runs(features, inputs.offsets), task, sign, 2e-4)
        if fitted is None:
            return None
        own, held = fitted
        assert isinstance(own, Witness)
        return cls(landmarks, Witness(axes @ own.weights, own.bias, sign, own.outputs)), held

    def __call__(self, inputs: Runs) -> Array:
        return self.linear(Runs(_kernels(self.landmarks, inputs.rows), inputs.offsets))


def _kernels(landmarks: Landmarks, vectors: Matrix) -> Array:
    distances = landmarks.distances(vectors)
    return gaussian(distances, _GAMMA, out=distances)
