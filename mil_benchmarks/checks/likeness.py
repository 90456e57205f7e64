"""Whether the bags that share a value look alike. docs/safe-defaults.md has the method."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mil_benchmarks.core.bag_means import mean_instances, telling_features
from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.described_bags import encoded, encoding_for
from mil_benchmarks.core.patients import first_of_group
from mil_benchmarks.utils.arrays import Array

# Fewer values are a category, such as the organ.
_LEAST_VALUES = 8
_LEAST_EXCESS = 0.3
# The bags that are looked at, and the excess at which it is worth going on.
_LOOKS = ((200, _LEAST_EXCESS / 2), (2000, _LEAST_EXCESS))
_LEAST_EXCESS_OF_NEXT_VALUES = 0.5
_ODDS_AGAINST_CHANCE = 1000
_DISTANCES_AT_ONCE = 2**23


class Finding(NamedTuple):
    """How often a bag's nearest has its value, and how often chance would have that."""

    share: float
    chance: float

    @property
    def surprise(self) -> float:
        """For each bag, in nats."""
        from scipy.special import rel_entr

        return float(rel_entr([self.share, 1 - self.share], [self.chance, 1 - self.chance]).sum())

    @property
    def excess(self) -> float:
        return (self.share - self.chance) / (1 - self.chance)


class Likeness:
    """`units` numbers the groups, whose bags stay together anyway and so are not compared.

    `tries` is the number of candidates, of which some will look alike by chance.
    """

    def __init__(self, bags: Bags, units: Array, tries: int) -> None:
        self._bags = bags
        self._units = units
        self._tries = tries
        self._order = np.random.RandomState(0).permutation(len(bags))
        self._nearest = np.full(len(bags), -1)

    def of(self, codes: Array, name: str) -> Finding | None:
        """None unless they look alike. `codes` follow the order of the values, from 0."""
        pairs = np.unique(codes * len(codes) + self._units, return_inverse=True)[1]
        mates = np.bincount(codes)[codes] - np.bincount(pairs)[pairs]
        if len(np.unique(codes[mates > 0])) < _LEAST_VALUES:
            return None
        chances = mates / (len(codes) - np.bincount(self._units)[self._units])
        for count, least in _LOOKS:
            asked = self._order[mates[self._order] > 0][:count]
            new = asked[self._nearest[asked] < 0]
            self._nearest[new] = _nearest_to(new, self._means[0], self._units)
            found = _finding(codes, asked, self._nearest[asked], chances)
            if found.excess < least:
                return None
        means, sources = self._means
        if name in sources:  # A feature does not count as evidence about itself.
            means = means[:, np.array(sources) != name]
            found = _finding(codes, asked, _nearest_to(asked, means, self._units), chances)
        # Chernoff's bound. Two bags that are each other's nearest count once.
        is_chance = found.surprise * len(asked) / 2 < np.log(_ODDS_AGAINST_CHANCE * self._tries)
        if found.excess < _LEAST_EXCESS or is_chance:
            return None
        return None if _is_a_measurement(codes, asked, means) else found

    def beyond(self, codes: Array) -> "Likeness":
        """The same measurement, if the bags that share these codes stayed together too."""
        other = Likeness(self._bags, first_of_group([self._units, codes]), self._tries)
        other._means = self._means
        return other

    @cached_property
    def _means(self) -> tuple[Array, list[str]]:
        """Standardised, and the column that each one is from."""
        encoding = encoding_for(self._bags)
        means = np.nan_to_num(mean_instances(encoded(self._bags, encoding)), posinf=0, neginf=0)
        names = list(encoding.sources.values() if encoding else self._bags.feature_names or ())
        spread = means.std(0)
        means -= means.mean(0)
        means /= np.where(spread > 0, spread, 1)
        return means.astype(np.float32), names[telling_features(len(names) or 1)]


def _finding(codes: Array, asked: Array, nearest: Array, chances: Array) -> Finding:
    share = np.mean(codes[nearest] == codes[asked])
    return Finding(float(share), float(chances[asked].mean()))


def _is_a_measurement(codes: Array, asked: Array, means: Array) -> bool:
    """If the features follow a value, then the nearest bag of another value has the next one."""
    steps = abs(codes[_nearest_to(asked, means, codes)] - codes[asked])
    found = Finding(float(np.mean(steps == 1)), 2 / codes.max())
    return found.excess >= _LEAST_EXCESS_OF_NEXT_VALUES


def _nearest_to(asked: Array, means: Array, apart: Array) -> Array:
    """For each of these bags, the nearest one that has another number in `apart`."""
    # Of equally near bags any is taken, and not the first, which a sorted table would favour.
    order = np.random.RandomState(1).permutation(len(means))
    others = means[order]
    halves = np.einsum("ij,ij->i", others, others) / 2
    nearest = np.empty(len(asked), np.int64)
    step = max(1, _DISTANCES_AT_ONCE // len(means))
    for start in range(0, len(asked), step):
        own = asked[start : start + step]
        distances = halves - means[own] @ others.T
        distances[apart[own, None] == apart[order]] = np.inf
        nearest[start : start + step] = order[distances.argmin(1)]
    return nearest
