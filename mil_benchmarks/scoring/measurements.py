"""`Measurement`: one metric of one model on one benchmark, with all that its interval needs."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mil_benchmarks.kinds.metric import Metric
from mil_benchmarks.utils.arrays import Array

from .ground_truth import GroundTruth
from .intervals import ErrorSource, Estimate

# The folds' training sets overlap, so the test bags alone understate the variance.
CROSS_VALIDATION_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class Measurement:
    """A metric, taken apart.

    Attributes
    ----------
    values : array of shape (seeds, repeats)
        NaN for a run that is missing, or that does not allow the metric.
    terms : array of shape (repeats, bags)
        Each bag's influence on the repeat's value, averaged over the seeds.
    telling_share : float
        The share of the test bags that the figure rests on, where its strata do not say.
    """

    ground_truth: GroundTruth
    metric: Metric
    seeds: tuple[int, ...]
    repeats: tuple[int, ...]
    values: Array
    terms: Array
    telling_share: float = 1.0

    def only(self, repeats: Collection[int]) -> "Measurement":
        """These repeats alone. At least one of them must be there."""
        kept = [at for at, repeat in enumerate(self.repeats) if repeat in repeats]
        if len(kept) == len(self.repeats):
            return self
        has_run = ~np.isnan(self.values[:, kept]).all(1)
        return replace(
            self,
            seeds=tuple(np.array(self.seeds)[has_run].tolist()),
            repeats=tuple(self.repeats[at] for at in kept),
            values=self.values[has_run][:, kept],
            terms=self.terms[kept],
        )

    @cached_property
    def estimate(self) -> Estimate:
        truth = self.ground_truth
        is_run = ~np.isnan(self.values)
        is_resampled = len(truth.splits) > 1
        if not is_run.any():
            return Estimate(self.metric, np.nan, {}, {}, 1, False, is_resampled)
        columns = np.flatnonzero(is_run.any(0)).tolist()
        units = [self._independent_units(self.repeats[at]) for at in columns]
        counts = [self.telling_share * count for count in units]
        rows = [self._unit_terms(at, count) for at, count in zip(columns, counts, strict=True)]
        terms = np.array(rows) * np.sqrt(self._variance_factor(len(columns)))
        # One unit cannot show how units vary.
        if min(units) < 1 + 1e-9 or any(map(self._have_cancelled, columns, rows)):
            terms = np.full_like(terms, np.nan)
        of_bags = ErrorSource(terms, max(1, min(counts) - 1), truth.overlap, truth.members)
        of_seeds = self._error_of_seeds(is_run)
        return Estimate(
            metric=self.metric,
            value=float(self.values[is_run].mean()),
            bags={(truth.bag_set, terms.shape[1]): of_bags},
            seeds=of_seeds,
            least_count=max(1, int(min(counts) + 1e-9)),
            covers_seeds=bool(of_seeds),
            covers_training=is_resampled,
        )

    def _have_cancelled(self, column: int, unit_terms: Array) -> bool:
        """The bags' terms add up to nothing in each group if, say, each fold tests one group."""
        return bool(np.abs(unit_terms).max() < 1e-9 * np.abs(self.terms[column]).max())

    def _error_of_seeds(self, is_run: Array) -> dict[Hashable, ErrorSource]:
        means = [row[ran].mean() for row, ran in zip(self.values, is_run, strict=True) if ran.any()]
        count = len(means)
        if count < 2:
            return {}
        spread = (np.array(means) - np.mean(means)) / np.sqrt(count * (count - 1))
        return {(self.seeds, count): ErrorSource(spread[None], count - 1)}

    def _variance_factor(self, repeats: int) -> float:
        """From the variance that one repeat's test bags give, to that of the mean of all."""
        truth = self.ground_truth
        if len(truth.splits) == 1:
            return 1.0
        # Where each repeat tests only a share of the bags, later repeats do bring new ones.
        is_tested = truth.folds >= 0
        share = is_tested.sum(1).mean() / is_tested.any(0).sum()
        return float(CROSS_VALIDATION_FACTOR * (share + (1 - share) / repeats))

    def _unit_terms(self, column: int, count: float) -> Array:
        """What each bag or group adds to one repeat's error, with Bessel's correction."""
        terms = self.terms[column].astype(np.float64)
        if self.ground_truth.groups is not None:
            terms = np.bincount(self.ground_truth.groups, terms)
        return np.asarray(terms * np.sqrt(count / max(count - 1, 0.5)))

    def _independent_units(self, repeat: int) -> float:
        """How many bags or groups the figure rests on."""
        truth = self.ground_truth
        tested = truth.tested(repeat)
        strata = np.zeros(tested.sum(), np.int64)
        if self.metric.strata is not None:
            strata = self.metric.strata(truth.labels[tested])
        members = (strata == each for each in np.unique(strata[strata >= 0]))
        if truth.groups is None:
            counts = np.array([each.sum() for each in members], float)
        else:
            # Groups of unequal size are worth fewer than their number (Kish 1965).
            sizes = (np.bincount(truth.groups[tested], each) for each in members)
            counts = np.array([each.sum() ** 2 / (each @ each) for each in sizes])
        if len(counts) <= 2:
            return float(counts.min())
        # Satterthwaite's rule, for many classes that weigh the same.
        return float(1 + np.sum(1 / counts) ** 2 / np.sum(1 / counts**2 / (counts - 1).clip(1)))
