"""Bags that hold the same instances, in any order and in single or double precision."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mil_benchmarks.utils.arrays import Array, flattened

from .bags import Bags
from .pools import FilePool

_VALUES_AT_ONCE = 2**18
_MOST_COMMONPLACE_VALUES = 2000
_SAMPLED_INSTANCES = 1000
# The number of equal bags that chance would give.
_LEAST_TWINS = 0.01
# Things are bought together, so an instance is far likelier in a bag than its own share says.
_CHANCE_OF_RECURRING = 0.2


def bag_keys(bags: Bags) -> Array:
    """A 64-bit hash of each bag. It is the sum of its instances' hashes."""
    store = bags.store
    if isinstance(store.pool, FilePool):
        known = store.pool.known_keys(store.rows, bags.offsets)
        if known is not None:
            return known
    if store.repeats_instances:
        whole_pool = store.pool.chunks(np.arange(len(store.pool)))
        keys = np.concatenate([*map(instance_keys, whole_pool)])[store.rows]
    else:
        keys = np.concatenate([*map(instance_keys, store.chunks())])
    return np.add.reduceat(keys, bags.offsets[:-1])


def instance_keys(instances: Array) -> Array:
    """A 64-bit hash of each instance. It is quick, and no defence against a forger."""
    rows = flattened(instances)
    weights = _weights(rows.shape[1])
    keys = np.empty(len(rows), np.uint64)
    step = max(1, _VALUES_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), step):
        with np.errstate(over="ignore"):
            # Adding zero turns -0.0 into 0.0.
            singles = rows[start : start + step].astype(np.float32) + np.float32(0)
        bits = singles.view(np.uint32).astype(np.uint64)
        # Small whole numbers differ only in their high bits, which a product would lose.
        keys[start : start + step] = (bits ^ (bits >> np.uint64(16))) @ weights
    return _scrambled(keys)


def copy_codes(parts: Sequence[Bags]) -> Array:
    """A number for each bag of these parts, which copies share."""
    keys = np.concatenate([bag_keys(bags) for bags in parts])
    distinct, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    own = len(distinct) + np.arange(len(keys))
    if len(distinct) == 1:  # No model can tell any apart.
        return own
    has_equal = np.split(counts[codes] > 1, np.cumsum([*map(len, parts)])[:-1])
    by_chance = [is_commonplace(*each) for each in zip(parts, has_equal, strict=True)]
    return np.where(np.isin(codes, codes[np.concatenate(by_chance)]), own, codes)


def is_commonplace(bags: Bags, asked: Array) -> Array:
    """For the bags that `asked` marks: whether chance would well give another one like it.

    A stage, or an age and a sex, recur in unrelated patients. A slide's features do not. Nor
    are two households' small baskets copies, where the same purchases recur anyway.
    """
    found = np.zeros(len(bags), bool)
    asked = asked & (bags.sizes * np.prod(bags.instance_shape) <= _MOST_COMMONPLACE_VALUES)
    if not asked.any():
        return found
    rows = np.unique(np.linspace(0, len(bags.store) - 1, _SAMPLED_INSTANCES, dtype=int))
    # Copies must not make their own values look common.
    sample = np.unique(flattened(bags.store.take(rows)), axis=0)
    least = np.log(max(_share_that_recurs(bags) * _CHANCE_OF_RECURRING, np.finfo(float).tiny))
    for at in np.flatnonzero(asked):
        log_twins = np.log(len(bags))
        for instance in np.unique(flattened(bags[at]), axis=0):
            shares = (sample == instance).sum(0).clip(1) / len(sample)
            log_twins += max(least, np.log(shares).sum())
            if log_twins < np.log(_LEAST_TWINS):
                break
        found[at] = log_twins >= np.log(_LEAST_TWINS)
    return found


def _share_that_recurs(bags: Bags) -> float:
    """Of the instances of grouped bags, how many an unequal bag has too."""
    if bags.groups is None or bags.store.is_on_disk:
        return 0.0
    keys = np.concatenate([*map(instance_keys, bags.store.chunks())])
    of_bag = np.repeat(np.add.reduceat(keys, bags.offsets[:-1]), bags.sizes)
    once_per_bag = keys[np.unique(keys + _scrambled(of_bag), return_index=True)[1]]
    counts = np.unique(once_per_bag, return_counts=True)[1]
    return float(counts[counts > 1].sum() / counts.sum())


@lru_cache(maxsize=4)
def _weights(width: int) -> Array:
    return _scrambled(np.arange(width, dtype=np.uint64)) | np.uint64(1)


def _scrambled(numbers: Array) -> Array:
    """SplitMix64's mixing step (Steele, Lea and Flood 2014), so that sums do not collide."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(numbers ^ (numbers >> np.uint64(31)))
