"""Each bag's mean instance, in enough of its features to tell which bags look alike."""

import numpy as np

from mil_benchmarks.utils.arrays import Array, flattened

from .bags import Bags
from .pools import FilePool

_MOST_FEATURES = 256


def telling_features(width: int) -> slice:
    return slice(None, None, -(-width // _MOST_FEATURES))


def mean_instance(bag: Array) -> Array:
    rows = flattened(bag)
    return np.asarray(rows[:, telling_features(rows.shape[1])].mean(0, dtype=float))


def mean_instances(bags: Bags) -> Array:
    """Those of files were noted when the files were checked."""
    pool = bags.store.pool
    if isinstance(pool, FilePool):
        known = pool.known_means(bags.store.rows, bags.offsets)
        if known is not None:
            return known
    width = int(np.prod(bags.instance_shape))
    features = telling_features(width)
    sums = np.zeros((len(bags), len(range(width)[features])))
    bag_of = np.repeat(np.arange(len(bags)), bags.sizes)
    for chunk in bags.store.chunks():
        own, firsts = np.unique(bag_of[: len(chunk)], return_index=True)
        sums[own] += np.add.reduceat(flattened(chunk)[:, features], firsts, dtype=float)
        bag_of = bag_of[len(chunk) :]
    return np.asarray(sums / bags.sizes[:, None])
