"""The floor that any model must clear."""

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

from ..base import BagModel
from ..common import readings


class Constant(BagModel):
    """Always answers with the commoner training label, the mean value, or one risk.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> Constant().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    _READING = readings.PROBABILITIES
    _SCORES_INSTANCES = False
    _STREAMS = True
    kinds = ("classes", "regression", "survival")

    def _fit(self, bags: Bags) -> None:
        mean = 0.0 if bags.kind == "survival" else float(np.mean(np.asarray(bags.labels)))
        self.value_ = float(mean > 0.5) if bags.kind == "classes" else mean

    def _scores(self, bags: Bags) -> Array:
        return np.full(len(bags), self.value_)
