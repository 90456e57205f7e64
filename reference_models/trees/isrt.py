"""Instance selection randomised trees (Komárek, Brabec and Somol 2021)."""

from typing import Any, ClassVar

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.threads import in_threads

from ..base import BagModel
from ..common import readings
from ..common.canonical import canonical_order
from ..common.features import SCALINGS, training_vectors
from ..common.parameters import RANDOM_STATE, Constraints, one_of, seed_from, whole


class ISRT(BagModel):
    """A forest in which each node picks one instance of a bag, and tests one of its features.

    It follows Komárek, Brabec and Somol (2021), and needs the `numba` extra. An instance's score
    is the share of the nodes on its bag's paths that picked it, times the bag's probability.

    Parameters
    ----------
    trees : int
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled for the linear scorers that pick the instances.
    random_state : int, RandomState or None

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> ISRT().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    CONSTRAINTS: ClassVar[Constraints] = {
        "trees": whole(1),
        "scaling": one_of(*SCALINGS),
        "random_state": RANDOM_STATE,
    }
    _READING = readings.PROBABILITIES
    extra = "numba"

    def __init__(self, *, trees: int = 500, scaling: str = "auto", random_state: Any = 0) -> None:
        self.trees = trees
        self.scaling = scaling
        self.random_state = random_state

    def _instance_scores(self, bags: Bags) -> Array:
        probabilities, picked = self._votes(bags)
        per_pick = probabilities / np.add.reduceat(picked, bags.offsets[:-1]).clip(1)
        return np.asarray(picked * np.repeat(per_pick, bags.sizes))

    def _fit(self, bags: Bags) -> None:
        from .selection_trees import grow

        self.scaling_, vectors, _ = training_vectors(bags, self.scaling)
        x = self._stretched(vectors.instances)
        offsets = np.array(bags.offsets)
        labels = np.array(bags.labels)
        seeds = np.random.RandomState(seed_from(self.random_state)).randint(2**31, size=self.trees)
        self.trees_ = in_threads(lambda seed: grow(x, offsets, labels, seed), seeds.tolist())

    def _scores(self, bags: Bags) -> Array:
        return self._votes(bags)[0]

    def _votes(self, bags: Bags) -> tuple[Array, Array]:
        """Each bag's probability, and how often each instance was picked."""
        from .selection_trees import send_down

        # Of instances that tie, the first is picked, so their order must not be the user's.
        order = canonical_order(bags.with_instances(vectors := self.scaling_.apply(bags.instances)))
        x = self._stretched(vectors[order])
        offsets = np.array(bags.offsets)
        totals = np.zeros(len(bags))
        picked = np.zeros(len(x), np.int64)
        for tree in self.trees_:
            send_down(x, offsets, tree, totals, picked)
        return totals / len(self.trees_), picked[np.argsort(order)]

    def _stretched(self, vectors: Array) -> Array:
        """From a mean squared length of 1, to a mean variance of 1 for each feature."""
        factor = np.float32(1 if self.scaling == "none" else np.sqrt(self.n_features_in_))
        # A node reads a few features of many instances, so each feature lies in one piece.
        return np.asarray(np.multiply(vectors, factor, order="F"))
