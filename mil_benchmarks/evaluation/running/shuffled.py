"""A user's bags reach a model in a random order, because a table is often sorted by label."""

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.utils.arrays import ranges


class Shuffled:
    def __init__(self, bags: Bags, random: np.random.RandomState) -> None:
        order = random.permutation(len(bags))
        self.bags = bags[order]
        self._position = np.argsort(order)

    def in_given_order(self, output: ModelOutput) -> ModelOutput:
        """The model's output about `self.bags`, in the order that the bags had before."""
        per_bag = output.of_bags(self._position)
        if output.instance_scores is None:
            return per_bag
        rows = ranges(self.bags.offsets[self._position], self.bags.sizes[self._position])
        return per_bag._replace(instance_scores=output.instance_scores[rows])
