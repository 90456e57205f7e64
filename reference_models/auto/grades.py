"""`Grades`: from one score for each bag to its grade, and to the probability of each grade."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mil_benchmarks.utils.arrays import Array


class Grades(NamedTuple):
    """Probabilities follow the proportional odds model (McCullagh 1980), with these `thresholds`.

    The likeliest grade is too often a middle one for a good kappa. So the answer follows `cuts`,
    which give each grade as often as it came in training.
    """

    cuts: Array
    slope: float
    thresholds: Array

    @classmethod
    def fit(cls, scores: Array, grades: Array) -> "Grades":
        from scipy.optimize import minimize

        below = np.cumsum(np.bincount(grades))[:-1] / len(grades)
        cuts = np.quantile(scores, below)

        def model_of(values: Array) -> Grades:
            steps = np.exp(values[2:])
            return cls(cuts, float(values[0]), values[1] + np.append(0, np.cumsum(steps)))

        def loss(values: Array) -> float:
            chances = model_of(values).probabilities(scores)[np.arange(len(grades)), grades]
            return float(values[0] ** 2 / 100 - np.log(chances).sum())

        start = np.array([1, logit(below[0]), *np.log(np.diff(logit(below)))])
        bounds = [(0, None), (None, None), *[(-10, 5)] * (len(start) - 2)]
        return model_of(minimize(loss, start, bounds=bounds).x)

    def answers(self, scores: Array) -> Array:
        return np.searchsorted(self.cuts, scores)

    def probabilities(self, scores: Array) -> Array:
        below = expit(self.thresholds - self.slope * scores[:, None])
        chances = np.diff(below, prepend=0, append=1).clip(1e-12)
        return np.asarray(chances / chances.sum(1, keepdims=True))
