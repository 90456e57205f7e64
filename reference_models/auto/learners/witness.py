"""One instance decides: a bag's score is a soft maximum of its instances' linear scores."""

from dataclasses import dataclass, replace

import numpy as np

from mil_benchmarks.utils.arrays import Array, mean_per_bag

from ...common.features import gaussian
from ..choice import held_out_loss
from ..landmarks import Landmarks
from ..pieces import Runs
from ..pooling import largest_per_bag
from ..vectors import Matrix
from .learner import Fitted, Learner, Task

_STEPS = 40
_PENALTY = 3e-3
_KERNEL_PENALTY = 2e-4
_MOST_SCORES = 3_000_000
_GAMMA = 1.5
_MOST_KERNELS = 2**23
_LEAST_LANDMARKS = 128
_MOST_LANDMARKS = 512


@dataclass(frozen=True)
class Witness(Learner):
    """`weights` has a column for each fold and output. Where `signs` is -1, an instance vetoes."""

    weights: Array
    bias: Array
    signs: Array
    outputs: int

    @classmethod
    def fit(cls, inputs: Runs, task: Task, penalty: float = _PENALTY) -> Fitted:
        """It tries witnesses and vetoes in all folds in one product, and keeps the better."""
        folds = len(task.folds)
        columns = folds * task.target.outputs
        if not folds or (columns > folds and inputs.offsets[-1] * columns > _MOST_SCORES):
            return None
        both = cls._trained(inputs, task, penalty)
        scores = both.pooled(inputs)[0]
        held = [
            task.held_out([own[is_held, fold] for fold, is_held in enumerate(task.folds)])
            for own in np.hsplit(scores, 2)
        ]
        side = int(np.argmin([held_out_loss(each, task.target) for each in held]))
        kept = slice(side * columns, (side + 1) * columns)
        return cls(both.weights[:, kept], both.bias[kept], both.signs[kept], both.outputs), held[
            side
        ]

    @classmethod
    def _trained(cls, inputs: Runs, task: Task, penalty: float) -> "Witness":
        from scipy.optimize import minimize

        rows, offsets = inputs
        target = task.target
        signs = np.repeat(np.array([1, -1], np.float32), len(task.folds) * target.outputs)
        centre = np.asarray(rows.mean(0), np.float32)
        variance = float((rows * rows).sum()) / offsets[-1] - centre @ centre
        unit = np.float32(max(variance, 1e-6) ** -0.5)
        sizes = np.diff(offsets)

        def learner_of(values: Array) -> Witness:
            table = values.reshape(-1, len(signs)).astype(np.float32)
            weights = table[:-1] * unit
            return cls(weights, table[-1] - signs * (centre @ weights), signs, target.outputs)

        def loss_and_slopes(values: Array) -> tuple[float, Array]:
            weights = values.reshape(-1, len(signs))[:-1]
            scores, shares = learner_of(values).pooled(inputs)
            slopes = np.zeros_like(scores)
            value = penalty / 2 * np.sum(weights**2)
            for fold, is_held in enumerate(2 * task.folds):
                loss = target.loss(scores[~is_held, fold], ~is_held)
                value += loss.value / len(loss.slopes)
                slopes[~is_held, fold] = loss.slopes / len(loss.slopes)
            slopes = slopes.reshape(len(sizes), -1)
            shares *= np.repeat(signs * slopes, sizes, axis=0)
            of_weights = (rows.T @ shares - np.outer(centre, signs * slopes.sum(0))) * unit
            return value, np.append(of_weights + penalty * weights, slopes.sum(0))

        start = np.zeros((rows.shape[1] + 1) * len(signs))
        options = {"maxiter": _STEPS}
        best = minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", options=options)
        return learner_of(best.x)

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
        scores = self.signs * (highest + np.log(means)) + self.bias
        return scores.reshape(len(sizes), -1, self.outputs), shares


@dataclass(frozen=True)
class GaussianWitness(Learner):
    """The same on the features of a Gaussian kernel, as in MI-SVM (Andrews et al. 2002)."""

    landmarks: Landmarks
    linear: Witness

    @classmethod
    def fit(cls, inputs: Runs, task: Task) -> Fitted:
        count = min(_MOST_LANDMARKS, _MOST_KERNELS // inputs.offsets[-1])
        if count < _LEAST_LANDMARKS:
            return None
        landmarks = Landmarks.fit(inputs, count, task.seed, whitens=False)
        axes = landmarks.kernel_axes(_GAMMA)
        features = _kernels(landmarks, inputs.rows) @ axes
        fitted = Witness.fit(Runs(features, inputs.offsets), task, _KERNEL_PENALTY)
        if fitted is None:
            return None
        own, held = fitted
        assert isinstance(own, Witness)
        return cls(landmarks, replace(own, weights=axes @ own.weights)), held

    def __call__(self, inputs: Runs) -> Array:
        return self.linear(Runs(_kernels(self.landmarks, inputs.rows), inputs.offsets))


def _kernels(landmarks: Landmarks, vectors: Matrix) -> Array:
    distances = landmarks.distances(vectors)
    return gaussian(distances, _GAMMA, out=distances)
