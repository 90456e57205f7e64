"""Linear models of each bag's mean instance."""

from typing import ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, mean_per_bag

from ..base import BagModel
from ..common import readings
from ..common.features import are_sparse_counts
from ..common.linear_heads import penalised
from ..common.parameters import POSITIVE, Constraints, either, one_of
from ..common.streaming import joined, summaries


class _PooledLinear(BagModel):
    """A bag's score is `coef_` times its mean instance, plus `intercept_`."""

    CONSTRAINTS: ClassVar[Constraints] = {"penalty": either(POSITIVE, one_of("search"))}
    _STREAMS = True

    def __init__(self, *, penalty: float | str = "search") -> None:
        self.penalty = penalty

    def _fit(self, bags: Bags) -> None:
        means = summaries(mean_per_bag, bags).astype(np.float64)
        centre = means.mean(0)
        scale = _scale_of(means)
        coef, intercept, self.penalty_ = penalised((means - centre) / scale, bags, self.penalty)
        self.coef_ = coef / scale
        self.intercept_ = intercept - self.coef_ @ centre

    def _scores(self, bags: Bags) -> Array:
        return self._linear(summaries(mean_per_bag, bags))

    def _instance_scores(self, bags: Bags) -> Array:
        return joined(lambda rows, _: self._linear(rows), bags)

    def _linear(self, features: Array) -> Array:
        return np.asarray(features @ self.coef_ + self.intercept_)


class PooledLogistic(_PooledLinear):
    """Logistic regression on each bag's mean instance, standardised.

    Parameters
    ----------
    C : float
        The inverse strength of the penalty. It is divided by the square root of the number of
        features, so that one value serves both 9 features and 3,072 pixels.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> PooledLogistic().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    CONSTRAINTS: ClassVar[Constraints] = {"C": POSITIVE}
    _READING = readings.LOG_ODDS

    def __init__(self, *, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, bags: Bags) -> None:
        means = summaries(mean_per_bag, bags)
        scaler = StandardScaler(copy=False).fit(means)
        solver = _logistic_regression(C=self.C / np.sqrt(self.n_features_in_))
        solver.fit(scaler.transform(means), bags.labels)
        self.coef_ = solver.coef_[0] / scaler.scale_
        self.intercept_ = solver.intercept_[0] - self.coef_ @ scaler.mean_


class PooledRidge(_PooledLinear):
    """Ridge regression on each bag's mean instance.

    Parameters
    ----------
    penalty : float or "search"
        The weight of the squared coefficients, beside the mean squared error. By default, it is
        searched in five inner folds of the training bags.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_count_3")
    >>> PooledRidge().fit(digits.train).predict(digits.test).shape
    (116,)
    """

    kinds = ("regression",)


class PooledCox(_PooledLinear):
    """Cox's proportional hazards (1972) on each bag's mean instance, with a ridge penalty.

    Tied times are treated as Breslow does. `predict` gives the log of the relative hazard.

    Parameters
    ----------
    penalty : float or "search"
        The weight of half the squared coefficients, beside the partial likelihood per bag. By
        default, it is searched in five inner folds of the training bags.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_survival")
    >>> PooledCox().fit(digits.train).predict(digits.test).shape
    (116,)
    """

    kinds = ("survival",)


def _logistic_regression(C: float) -> LogisticRegression:
    solver = LogisticRegression(max_iter=1000)
    # scikit-learn 1.10 replaces C by its inverse, alpha.
    return solver.set_params(**{"alpha": 1 / C} if "alpha" in solver.get_params() else {"C": C})


def _scale_of(means: Array) -> Array:
    """Standardising counts would make a rare word the loudest feature, so they share one scale."""
    spread = means.std(0)
    if are_sparse_counts(means):
        spread[:] = np.sqrt(np.mean(spread**2))
    return np.where(spread > 0, spread, 1)
