"""`controls`: what a model scores that is shown only a fact or two of each bag."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from mil_benchmarks.catalog.loading import open_target
from mil_benchmarks.catalog.targets import Named, resolve_one
from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.columns import CATEGORY
from mil_benchmarks.reference_models import SIZE, Design, LinearAnswers, column_of
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.manifest import CONTROL, Manifest
from mil_benchmarks.scoring.predictions import RepeatPredictions
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.utils.allowances import Allow, checked_allow
from mil_benchmarks.utils.arrays import Array, flattened
from mil_benchmarks.utils.errors import InputError, whole_number
from mil_benchmarks.utils.names import names_site
from mil_benchmarks.utils.settings import PathLike
from mil_benchmarks.utils.version import __version__

from .work_orders import checked_with_ground_truth

BAG_SIZE = "bag size"
LARGEST_ROW_SUM = "largest row sum"
# From a split's training bags, to what turns any bags into rows of numbers.
RowMaker = Callable[[Bags], Callable[[Bags], Array]]


def controls(
    benchmark: Named,
    columns: str | Sequence[str | Sequence[str]] = (),
    *,
    repeats: int | None = None,
    cache_dir: PathLike | None = None,
    allow: Allow = None,
) -> dict[str, Result]:
    """Fit linear models that see only a fact or two of each bag, on a benchmark's own folds.

    Parameters
    ----------
    benchmark : str, path or Benchmark
    columns : list
        Columns of `bags.meta`. Each gives a control, and so does each inner list of them. They may
        hold numbers or words. Gaps are filled from the training bags.
    repeats : int, optional
        Run only this many repeats of the protocol.
    cache_dir : path, optional
    allow : str or list of str, optional
        As in `evaluate`.

    Returns
    -------
    dict of Result
        Under "bag size", "largest row sum" and the names of each control's columns. The second
        adds up each instance's features, and takes the logarithm of the bag's largest sum.

    Examples
    --------
    >>> list(controls("digits_standard_3"))
    ['bag size', 'largest row sum']
    """
    allowed = checked_allow(allow)
    target = resolve_one(benchmark)
    ready, truth = checked_with_ground_truth(open_target(target, cache_dir, allowed), allowed)
    count = len(truth.folds) if repeats is None else whole_number("repeats", repeats, 1)
    wanted = {}
    for each in [columns] if isinstance(columns, str) else columns:
        names = [each] if isinstance(each, str) else list(each)
        if not (names and all(names)):
            raise InputError('Name the columns, as in ["hospital", ["age", "sex"]].')
        wanted[", ".join(names)] = names
    return {
        BAG_SIZE: control(ready, truth, BAG_SIZE, [SIZE], count),
        LARGEST_ROW_SUM: row_sum_control(ready, truth, count),
        **{title: control(ready, truth, title, names, count) for title, names in wanted.items()},
    }


def usual_controls(benchmark: Benchmark, truth: GroundTruth) -> dict[str, float]:
    """The headline on the first repeat, of the bag's size and of a site that is not held out."""
    first = benchmark.split(0, 0)
    records = first.train.meta_records
    wanted = {BAG_SIZE: SIZE}
    for name in filter(names_site, () if records is None else records.dtype.names or ()):
        with suppress(InputError):  # The test bags may lack the column.
            if np.isin(column_of(first.test, name), column_of(first.train, name)).any():
                wanted.setdefault("site", name)
    values = {}
    for title, name in wanted.items():
        with suppress(Exception):  # A user's own kind of label may have no linear model.
            card = control(benchmark, truth, title, [name], 1).scorecard
            values[title] = card.scores[truth.name].mean(truth.headline)
    return {title: round(value, 6) for title, value in values.items() if np.isfinite(value)}


def control(
    benchmark: Benchmark, truth: GroundTruth, title: str, names: Sequence[str], repeats: int
) -> Result:
    def row_maker(train: Bags) -> Callable[[Bags], Array]:
        return Design.of(train, names).rows_for

    return _linear_model(benchmark, truth, title, row_maker, repeats, searches=len(names) > 1)


def row_sum_control(benchmark: Benchmark, truth: GroundTruth, repeats: int) -> Result:
    def row_maker(train: Bags) -> Callable[[Bags], Array]:
        least = _largest(train).min()
        if least <= 0:  # Such sums have no logarithm.
            return _largest
        return lambda bags: np.log(_largest(bags).clip(least))

    parts = {name: _row_sums(bags) for name, bags in benchmark.parts.items()}
    summed = Benchmark(benchmark.declared_info, parts, benchmark.folds, benchmark.roles)
    return _linear_model(summed, truth, LARGEST_ROW_SUM, row_maker, repeats)


def _row_sums(bags: Bags) -> Bags:
    categories = {each.name for each in bags.description if each.type == CATEGORY}
    amounts = [at for at, name in enumerate(bags.feature_names or ()) if name not in categories]
    chunks: Iterable[Array] = map(flattened, bags.store.chunks())
    if bags.has_words_or_gaps:
        chunks = (np.nan_to_num(chunk[:, amounts]) for chunk in chunks)
    sums = [chunk.sum(1, dtype=np.float64) for chunk in chunks]
    return bags.with_instances(np.concatenate(sums)[:, None])


def _largest(bags: Bags) -> Array:
    return np.maximum.reduceat(bags.instances, bags.offsets[:-1])


def _linear_model(
    benchmark: Benchmark,
    truth: GroundTruth,
    title: str,
    row_maker: RowMaker,
    repeats: int,
    *,
    searches: bool = False,
) -> Result:
    runs: dict[int, RepeatPredictions] = {}
    for repeat, fold in (split for split in truth.splits if split[0] < repeats):
        split = benchmark.split(repeat, fold)
        rows_for = row_maker(split.train)
        penalty = "search" if searches else 1 / len(split.train)
        head = LinearAnswers.of(rows_for(split.train), split.train, truth.kind, penalty)
        scored = [split.train, split.test] if truth.scores_training else [split.test]
        rows = np.concatenate([rows_for(bags) for bags in scored])
        places = np.flatnonzero((truth.folds[repeat] == fold) | truth.scores_training)
        run = runs.setdefault(repeat, RepeatPredictions(truth, 0, repeat))
        run.fill(places, head.output(rows, truth.kind, truth.width))
    description = f"A control: a linear model of {title} alone."
    manifest = Manifest(
        name=title, model=CONTROL, description=description, package_version=__version__
    )
    return Result(manifest.with_allowed(benchmark.declared_info.allowed), list(runs.values()))
