"""What each Keras backend must do to train a network and to predict with it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from mil_benchmarks.utils.arrays import Array

from .feed import Feed

# Instances, slots and one-hot labels.
Batch = tuple[Array, Array, Array]


class Steps(ABC):
    @abstractmethod
    def train(self, batches: Iterable[Batch]) -> tuple[float, float]:
        """Take a step on each batch. Returns the bags' summed loss, and how many were right."""

    @abstractmethod
    def _bag_outputs(self, instances: Array, slots: Array) -> Array: ...

    @abstractmethod
    def _instance_outputs(self, instances: Array) -> Array: ...

    def outputs(self, feed: Feed, chosen: Array) -> Array:
        return np.concatenate([self._bag_outputs(*batch) for batch in feed.in_order(chosen)])

    def instance_outputs(self, feed: Feed) -> Array:
        batches = feed.in_order(np.arange(len(feed.bags)))
        return np.concatenate([self._instance_outputs(instances) for instances, _ in batches])
