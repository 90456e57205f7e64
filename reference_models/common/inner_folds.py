"""The folds inside the training bags, on which a setting, a weight or a threshold is chosen."""

import numpy as np

from mil_benchmarks.core.bags import Bags, strata_of
from mil_benchmarks.core.folds import stratified_folds
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.utils.arrays import Array

HELD_SHARE = 0.2
_LEAST_BAGS = 200
# Fewer groups than this are sites, and not patients.
_MANY_GROUPS = 10
_LEAST_GROUPS = 3


def inner_folds(bags: Bags, count: int, seed: int) -> list[Array]:
    """A mask of each fold's held-out bags. There are fewer folds if there are few bags or groups.

    There are none if holding any bag out would leave one class, or nothing, to train on.
    """
    groups = inner_groups(bags)
    units = np.arange(len(bags)) if groups is None else groups
    strata = strata_of(bags)
    has_classes = kind_named(bags.kind).has_classes
    sides = [strata == 0, strata == 1] if has_classes and strata.max() == 1 else [strata >= 0]
    count = min(count, *(len(np.unique(units[side])) for side in sides))
    if count < 2:
        return []
    (fold,) = stratified_folds(strata, folds=count, repeats=1, seed=seed, groups=groups)
    masks = [fold == each for each in np.unique(fold)]
    return masks if all(side[~held].any() for held in masks for side in sides) else []


def inner_groups(bags: Bags) -> Array | None:
    """What inner folds keep whole: the groups, or if those are too few to split, the patients."""
    return bags.patients if has_too_few_groups(bags) else bags.groups


def has_too_few_groups(bags: Bags) -> bool:
    """So it is if two or three hospitals are held out in turn, or if one has all of a class."""
    if bags.groups is None:
        return False
    count = len(np.unique(bags.groups))
    if count < _LEAST_GROUPS:
        return True
    if count >= _MANY_GROUPS or not kind_named(bags.kind).has_classes:
        return False
    strata = strata_of(bags)
    return any(len(np.unique(bags.groups[strata == each])) < 2 for each in np.unique(strata))


def share_to_hold_out(bags: Bags) -> float:
    """A fifth, if that is enough to choose an epoch or a setting on. Otherwise nothing."""
    groups = len(bags) if bags.groups is None else len(np.unique(bags.groups))
    return HELD_SHARE if len(bags) >= _LEAST_BAGS and groups >= _MANY_GROUPS else 0.0
