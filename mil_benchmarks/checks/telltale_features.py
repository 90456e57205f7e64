"""Features that give the label away: a copy of it, the instances' labels, or a row number."""

import math
from dataclasses import dataclass

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.described_bags import encoded, encoding_for
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.utils.allowances import refuse_unless
from mil_benchmarks.utils.arrays import Array, flattened

from .subject import Subject

# Beyond one for each class and the log of the features. With fewer, a match may be chance.
_LEAST_EVIDENCE = 4
_FIRST_INSTANCES = 200
# A near copy, such as the label before it was revised, agrees with this share of each class.
_NEAR_COPY_AGREEMENT = 0.85
_LEAST_BAGS_FOR_NEAR_COPY = 20
# Among this many bags of alternating classes, a near copy has more than one value.
_BAGS_TO_VARY = 8
_LEAST_LOG_ODDS = 7
# A near copy of a measurement has this rank correlation with it.
_NEAR_ORDER = 0.95


def check_no_telltale_feature(subject: Subject) -> None:
    if "label_in_features" in subject.allowed:
        return
    encoding = encoding_for(subject.bags)
    found = telltale_feature(encoded(subject.bags, encoding))
    if not found:
        return
    column, what = found
    names = subject.feature_names or subject.bags.feature_names
    names = list(encoding.sources.values()) if encoding else names
    name = names[column] if names else f"feature_{column}"
    name = next((each.name for each in subject.bags.description if name in each.features), name)
    problem = f"{subject.where}: the feature {name!r} {what}, so a model can read the answer."
    if not subject.is_read:
        problem += " Take it out of the features."
        refuse_unless("label_in_features", subject.allowed, problem)
    problem += f" Leave it out with ignore={name!r}."
    refuse_unless("label_in_features", subject.allowed, problem, {"ignore": name})


def telltale_feature(bags: Bags) -> tuple[int, str] | None:
    """The first such feature, counted in a flattened instance, and what it does."""
    if bags.labels is None:
        return None
    for values in kind_named(bags.kind).telltales(bags.labels):
        if len(np.unique(values)) < 2:
            continue
        if values.dtype.kind == "f":
            found = _follower_of_measurement(bags, values)
        else:
            found = _telltale_of_classes(bags, np.unique(values, return_inverse=True)[1])
        if found:
            return found
    return None


def _follower_of_measurement(bags: Bags, values: Array) -> tuple[int, str] | None:
    """A feature that has one value for each bag, or runs on like a clock, as the labels do."""
    from scipy.stats import spearmanr

    width = math.prod(bags.instance_shape)
    if len(bags) < _LEAST_EVIDENCE + 4 + math.log2(width):
        return None
    columns = np.arange(width)
    firsts = []
    before = np.full(width, -np.inf)
    for position in np.linspace(0, len(bags) - 1, min(len(bags), _FIRST_INSTANCES), dtype=int):
        low, high = _extremes(bags[position], np.arange(width))
        counts_rows = high - low + 1 == bags.sizes[position]
        columns = columns[((low == high) | counts_rows | (low > before))[columns]]
        before = high
        firsts.append((values[position], low))
        if not len(columns):
            return None
    labels, features = map(np.array, zip(*firsts, strict=True))
    for column in columns[np.ptp(features[:, columns], axis=0) > 0]:
        if np.ptp(labels) and abs(spearmanr(features[:, column], labels).statistic) >= _NEAR_ORDER:
            return int(column), "has one value or one stretch for each bag, which follows the label"
    return None


def _telltale_of_classes(bags: Bags, classes: Array) -> tuple[int, str] | None:
    needed = classes.max() + 1 + _LEAST_EVIDENCE + math.log2(math.prod(bags.instance_shape))
    ranges = _ranges_of_suspects(bags, classes)
    found = {
        "equals the label, or a coding of it": ranges.copies_label() & (len(bags.store) >= needed),
        "marks the instances that decide the label": ranges.marks_label() & (len(bags) >= needed),
        "numbers or times rows or bags that are sorted by label": ranges.counts_in_order_of_labels()
        & (len(bags) >= needed),
        "nearly equals the label": ranges.nearly_copies_label(math.prod(bags.instance_shape))
        & (len(bags) >= max(2 * needed, _LEAST_BAGS_FOR_NEAR_COPY)),
    }
    for what, is_found in found.items():
        if is_found.any():
            return int(ranges.columns[is_found.argmax()]), what
    if (column := _copy_of_instance_labels(bags, needed)) is not None:
        return column, "equals the instance label"
    return None


@dataclass(frozen=True)
class _Ranges:
    """The least and the largest value of some features, with a row for each of some bags.

    `positions` says where those bags are in the table.
    """

    columns: Array
    low: Array
    high: Array
    sizes: Array
    classes: Array
    positions: Array

    def copies_label(self) -> Array:
        return np.asarray((self.low == self.high).all(0) & self.marks_label())

    def may_be_other_labels(self) -> Array:
        """Whether each bag has one value, and there are no more values than classes."""
        values = 1 + (np.diff(np.sort(self.low, axis=0), axis=0) != 0).sum(0)
        has_varied = (values > 1) | (len(self.low) < _BAGS_TO_VARY)
        is_few = values <= self.classes.max() + 1
        return np.asarray((self.low == self.high).all(0) & is_few & has_varied)

    def nearly_copies_label(self, width: int) -> Array:
        is_near = self.may_be_other_labels()
        for column in np.flatnonzero(is_near):
            from sklearn.metrics import mutual_info_score

            codes = np.unique(self.low[:, column], return_inverse=True)[1]
            shares = np.zeros((codes.max() + 1, self.classes.max() + 1))
            np.add.at(shares, (codes, self.classes), 1 / np.bincount(self.classes)[self.classes])
            agrees = shares.max(1).sum() / shares.shape[1] >= _NEAR_COPY_AGREEMENT
            # Some feature of many agrees with a rare label by chance.
            log_odds = len(codes) * mutual_info_score(codes, self.classes) - math.log(width)
            is_near[column] = agrees and log_odds >= _LEAST_LOG_ODDS
        return is_near

    def marks_label(self) -> Array:
        """Whether a bag's largest value, or its least, has one value for each label."""
        first = np.unique(self.classes, return_index=True)[1]
        marks = np.zeros(len(self.columns), bool)
        for extreme in (self.low, self.high):
            of_class = extreme[first]
            marks |= (extreme == of_class[self.classes]).all(0) & (np.ptp(of_class, axis=0) > 0)
        return marks

    def numbers_bags(self) -> Array:
        """Whether a bag has one whole number, and each class has a range of its own."""
        is_number = ((self.low == self.high) & (self.low % 1 == 0)).all(0)
        of_classes = [self.low[self.classes == each] for each in np.unique(self.classes)]
        lows = np.sort([values.min(0) for values in of_classes], axis=0)
        highs = np.sort([values.max(0) for values in of_classes], axis=0)
        return np.asarray(is_number & (lows[1:] > highs[:-1]).all(0))

    def numbers_rows(self) -> Array:
        """Whether each bag has a run of whole numbers, and no two runs overlap."""
        is_run = ((self.high - self.low + 1 == self.sizes[:, None]) & (self.low % 1 == 0)).all(0)
        lows = np.sort(self.low, axis=0)
        highs = np.sort(self.high, axis=0)
        return np.asarray(is_run & (lows[1:] > highs[:-1]).all(0))

    def runs_like_a_clock(self) -> Array:
        """Whether each bag starts after the one above it, or has a stretch to itself."""
        steps = np.diff(self.low[np.argsort(self.positions)], axis=0)
        is_in_order = (steps > 0).all(0) | (steps < 0).all(0)
        are_apart = (np.sort(self.low, axis=0)[1:] > np.sort(self.high, axis=0)[:-1]).all(0)
        return np.asarray(is_in_order | (are_apart & self._varies_within()))

    def _varies_within(self) -> Array:
        return np.asarray(np.mean(self.high > self.low, axis=0) > 0.5)

    def counts_in_order_of_labels(self) -> Array:
        in_order = self.classes[np.argsort(self.low, axis=0)]
        changes = (in_order[1:] != in_order[:-1]).sum(0)
        shares = np.bincount(self.classes) / len(self.classes)
        by_chance = len(self.classes) * (1 - shares @ shares)
        is_sorted = changes <= max(by_chance / 3, len(shares) - 1)
        has_few_gaps = self.high.max(0) - self.low.min(0) < 2 * self.sizes.sum()
        # A table of single rows may be sorted by a true feature, but that parts no classes cleanly.
        is_sorted_by_time = np.where(self._varies_within(), is_sorted, changes < len(shares))
        is_clock = self.runs_like_a_clock() & is_sorted_by_time
        is_counter = self.numbers_rows() & has_few_gaps & is_sorted
        return np.asarray(self.numbers_bags() | is_counter | is_clock)


def _ranges_of_suspects(bags: Bags, classes: Array) -> _Ranges:
    """Look at ever more bags, as long as a feature is suspect. Mostly two of each class do."""
    order = _classes_in_turn(classes)
    columns = np.arange(math.prod(bags.instance_shape))
    low = high = np.empty((0, len(columns)))
    count = 2 * (classes.max() + 1)
    while True:
        extremes = [_extremes(bags[at], columns) for at in order[len(low) : count]]
        low = np.vstack([low, *(least for least, _ in extremes)])
        high = np.vstack([high, *(largest for _, largest in extremes)])
        seen = order[:count]
        ranges = _Ranges(columns, low, high, bags.sizes[seen], classes[seen], seen)
        with np.errstate(invalid="ignore"):  # A model refuses NaN, with a better message.
            is_suspect = ranges.marks_label() | ranges.may_be_other_labels()
            is_suspect |= ranges.numbers_bags() | ranges.numbers_rows() | ranges.runs_like_a_clock()
        if len(low) == len(classes) or not is_suspect.any():
            return _only(ranges, is_suspect)
        columns = columns[is_suspect]
        low = low[:, is_suspect]
        high = high[:, is_suspect]
        count *= 2


def _only(ranges: _Ranges, kept: Array) -> _Ranges:
    low = ranges.low[:, kept]
    high = ranges.high[:, kept]
    return _Ranges(ranges.columns[kept], low, high, ranges.sizes, ranges.classes, ranges.positions)


def _extremes(bag: Array, columns: Array) -> tuple[Array, Array]:
    values = flattened(bag)
    return values.min(0)[columns], values.max(0)[columns]


def _classes_in_turn(classes: Array) -> Array:
    """The first bag of each class, then the second of each, and so on."""
    turn = np.zeros(len(classes), np.int64)
    for each in np.unique(classes):
        turn[classes == each] = np.arange(np.sum(classes == each))
    return np.argsort(turn, kind="stable")


def _copy_of_instance_labels(bags: Bags, needed: float) -> int | None:
    if bags.instance_labels is None:
        return None
    keys, others = (np.flatnonzero(bags.instance_labels == label) for label in (1, 0))
    if min(len(keys), len(others)) < 2 or len(keys) + len(others) < needed:
        return None
    key, other = flattened(bags.store.take(np.array([keys[0], others[0]])))
    is_copy = key != other
    for rows, expected in ((keys, key), (others, other)):
        is_copy &= (flattened(bags.store.take(rows[:_FIRST_INSTANCES])) == expected).all(0)
    for rows, expected in ((keys, key), (others, other)):
        for chunk in bags.store.select(rows).chunks() if is_copy.any() else ():
            is_copy &= (flattened(chunk) == expected).all(0)
    return int(is_copy.argmax()) if is_copy.any() else None
