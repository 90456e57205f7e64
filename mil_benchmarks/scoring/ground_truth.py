"""`GroundTruth`: the labels and folds of a benchmark. Scoring never needs its instances."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mil_benchmarks.catalog.entries import Entry, find
from mil_benchmarks.catalog.suites import headline_of
from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.benchmark import Benchmark, split_keys
from mil_benchmarks.core.folds import NEVER_TESTED
from mil_benchmarks.core.patients import only_count, patient_key
from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.kinds.metrics.explanations import UNKNOWN_EVIDENCE
from mil_benchmarks.utils.arrays import Array, offsets_of
from mil_benchmarks.utils.digests import digest_array, digest_json
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import names_site

from .overlap import Overlap, shared_instance_ids
from .shared_bags import Members, built_in_numbers

MOST_SUBGROUPS = 20
_LEAST_IN_SUBGROUP = 10


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """The bags that a submission scores, in the benchmark's order.

    Attributes
    ----------
    bag_set : str
        Identifies the underlying bags. Benchmarks that share them have correlated errors, so
        intervals must not treat them as independent.
    width : int
        The number of classes or of labels. It is 1 for a number or a time.
    scores_training : bool
        Whether training bags are scored too, under fold -1, as the diagnostic tests need.
    folds : array of shape (repeats, bags)
    groups, patients : array or None
        A number for each bag's group, and the name of each bag's patient.
    instance_labels : array or None
        They are kept only if a bag is positive exactly when it holds a key instance.
    protocol, grouping, label_names, notes
        As in `BenchmarkInfo`. They may be empty.
    instance_ids : array or None
        A number for each instance, where test bags share some.
    subgroups : dict
        The columns of `Bags.meta` that have few values, as text.
    noun : str
        What the bags are, such as slides.
    """

    name: str
    version: str
    fingerprint: str
    bag_set: str
    width: int
    scores_training: bool
    ids: Array
    labels: Array
    folds: Array
    sizes: Array
    groups: Array | None
    instance_labels: Array | None
    protocol: str = ""
    grouping: str = ""
    label_names: tuple[str, ...] = ()
    instance_ids: Array | None = None
    kind_name: str = CLASSES
    evidence: Array | None = None
    patients: Array | None = None
    subgroups: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    noun: str = "bags"
    left_out: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, benchmark: Benchmark) -> "GroundTruth":
        info = benchmark.info
        entry = find(info.name, info.fingerprint)
        scores_training = entry is not None and entry.config.scores_training
        scored = ("all", "test", "train") if scores_training else ("all", "test")
        parts = [bags for name, bags in benchmark.parts.items() if name in scored]

        def joined(name: str) -> Any:
            values = [getattr(bags, name) for bags in parts]
            return None if any(each is None for each in values) else np.concatenate(values)

        folds = benchmark.folds
        if folds is None:
            folds = np.full((1, sum(map(len, parts))), NEVER_TESTED, np.int8)
            folds[0, -len(benchmark.test) :] = 0
        groups = joined("groups")
        patients = groups if joined("patients") is None else joined("patients")
        evidence = [_evidence_in(bags) for bags in parts]
        left_out = (each for bags in benchmark.parts.values() for each in bags.assumptions.left_out)
        return cls(
            name=entry.name if entry else info.name,
            version=info.version,
            fingerprint=info.fingerprint,
            bag_set=digest_json([info.source, digest_array(parts[-1].sizes)])[:16],
            width=len(info.label_names),
            scores_training=scores_training,
            ids=joined("ids"),
            labels=joined("labels"),
            folds=folds,
            sizes=joined("sizes"),
            groups=None if groups is None else np.unique(groups, return_inverse=True)[1],
            instance_labels=joined("instance_labels")
            if all(map(_keys_decide_labels, parts))
            else None,
            protocol=info.protocol,
            grouping=info.grouping,
            label_names=info.label_names,
            instance_ids=shared_instance_ids(parts[0]) if len(parts) == 1 else None,
            kind_name=info.kind,
            evidence=None if evidence[0] is None else np.concatenate(evidence),
            patients=None if patients is None or entry else patients.astype(str),
            subgroups=_subgroups_in(joined("meta_records"), joined("patients")),
            notes=info.notes,
            noun=parts[-1].assumptions.noun,
            left_out=tuple(dict.fromkeys(left_out)),
        )

    @cached_property
    def entry(self) -> Entry | None:
        """The built-in benchmark of this name, or None for a user's own."""
        return find(self.name)

    @property
    def kind(self) -> Kind:
        return kind_named(self.kind_name)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the classes or labels."""
        names = self.entry.info.label_names if self.entry else self.label_names
        return names or tuple(map(str, range(self.width)))

    @cached_property
    def headline(self) -> str:
        return headline_of(self.entry) or self.kind.headline(self.width)

    @cached_property
    def offsets(self) -> Array:
        return offsets_of(self.sizes)

    @cached_property
    def splits(self) -> list[tuple[int, int]]:
        return split_keys(self.folds)

    @cached_property
    def pairing_key(self) -> str:
        """The same for bags with the same ids, labels and folds, whatever their features."""
        arrays = [self.ids.astype(str), self.kind.as_numbers(self.labels), self.folds]
        return digest_json([self.kind_name, *map(digest_array, arrays)])

    @cached_property
    def ranked_folds(self) -> Array:
        """The sets of bags within which scores are ranked: the folds, if each allows that.

        Otherwise the repeat's test bags are one set, so that no bag goes uncounted.
        """
        ranked = self.folds.copy()
        for row in ranked:
            is_tested = row != NEVER_TESTED
            of_folds = (self.labels[row == fold] for fold in np.unique(row[is_tested]))
            if not all(self.kind.can_rank(own, self.labels[is_tested]) for own in of_folds):
                row[is_tested] = 0
        return ranked

    @cached_property
    def overlap(self) -> Overlap | None:
        if self.instance_ids is None:
            return None
        units = np.arange(len(self.ids)) if self.groups is None else self.groups
        return Overlap(np.repeat(units, self.sizes), self.instance_ids)

    @cached_property
    def members(self) -> Members | None:
        """What tells its bags in other benchmarks. It is None if no other has only some."""
        units = np.arange(len(self.ids)) if self.groups is None else self.groups
        if numbers := built_in_numbers().get(self.bag_set):
            return Members(np.char.add("built-in ", np.array(numbers, str)), units)
        if self.entry:
            return None
        if self.patients is None and only_count(self.ids):
            # Any data set has a bag 7, but few have one of the same size.
            names = [f"{id_} of {size}" for id_, size in zip(self.ids, self.sizes, strict=True)]
            return Members(np.array(names), units)
        people = self.ids if self.patients is None else self.patients
        return Members(np.array([patient_key(str(name)) for name in people.tolist()]), units)

    @property
    def pools_folds(self) -> bool:
        return not np.array_equal(self.ranked_folds, self.folds)

    def tested(self, repeat: int) -> Array:
        """A mask of the bags that `repeat` tests."""
        return np.asarray(self.folds[repeat] != NEVER_TESTED)


def _evidence_in(bags: Bags) -> Any:
    with suppress(InputError):  # The bags are too large for it.
        if bags.evidence is None or bags.instance_labels is None or bags.rule:
            return bags.evidence
        return np.where(bags.instance_labels < 0, UNKNOWN_EVIDENCE, bags.evidence).astype(np.int8)
    return None


def _subgroups_in(records: Array | None, patients: Array | None) -> dict[str, Array]:
    """Of many values, those of few patients are pooled. So no name or birthday reaches a result."""
    if records is None:
        return {}
    people = (
        np.arange(len(records)) if patients is None else np.unique(patients, return_index=True)[1]
    )
    subgroups = {}
    for name in records.dtype.names or ():
        values = records[name]
        if len(np.unique(values)) <= min(MOST_SUBGROUPS, len(records) // 2):
            subgroups[name] = values.astype(str)
            continue
        if values.dtype.kind != "U" and not names_site(name):
            continue  # A measurement has no large groups, only ranges that the user must choose.
        distinct, counts = np.unique(values[people], return_counts=True)
        largest = np.argsort(-counts, kind="stable")[: MOST_SUBGROUPS - 1]
        kept = distinct[largest[counts[largest] >= _LEAST_IN_SUBGROUP]]
        if len(kept):
            subgroups[name] = np.where(np.isin(values, kept), values.astype(str), "all others")
    return subgroups


def _keys_decide_labels(bags: Bags) -> bool:
    if bags.instance_labels is None or bags.kind != CLASSES:
        return False
    labels = bags.labels if bags.clean_labels is None else bags.clean_labels
    surely, maybe = (
        np.logical_or.reduceat(mask, bags.offsets[:-1])
        for mask in (bags.instance_labels == 1, bags.instance_labels != 0)
    )
    return bool(surely.any() and np.where(labels == 1, maybe, ~surely & (labels == 0)).all())
