"""A benchmark from a user's bags: their groups, their folds, and then the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from mil_benchmarks.checks import Subject, check_benchmark
from mil_benchmarks.checks.hidden_patients import check_no_hidden_patients
from mil_benchmarks.checks.known_patients import check_are_strangers, roster_of
from mil_benchmarks.checks.splits import ask_about_numbers
from mil_benchmarks.core.bag_fields import checked_field
from mil_benchmarks.core.bags import Bags, names_of_labels, replaced, strata_of
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.equal_bags import copy_codes
from mil_benchmarks.core.folds import folds_with_every_class, stratified_folds
from mil_benchmarks.core.given_splits import (
    MAX_SPLITS,
    following_columns,
    following_splits,
)
from mil_benchmarks.core.info import BenchmarkInfo, checked_name
from mil_benchmarks.core.own_bags import (
    with_ids_unique_across,
    with_numbered_labels,
    with_unique_ids,
)
from mil_benchmarks.core.patients import (
    NO_GROUPS,
    barcodes_in,
    first_of_group,
    grouping_of,
    joined,
    only_count,
    patient_codes,
    ties_more,
)
from mil_benchmarks.core.snapshot import check_parts_fit, in_trainings_terms
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.class_checks import with_counts
from mil_benchmarks.utils.allowances import Allow, Allowed, checked_allow, refuse_unless
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name, whole_number
from mil_benchmarks.utils.words import is_missing, word_of

from .group_columns import patients_in_meta
from .roles import listed
from .split_files import read_splits

_USUAL_FOLDS = 10


def from_bags(
    bags: Bags,
    name: str,
    *,
    folds: Any,
    splits: Any,
    repeats: int,
    seed: int,
    groups: Any,
    keep_together: str | Sequence[str] | None,
    positive: object,
    allow: Allow,
    usual_folds: int = _USUAL_FOLDS,
) -> Benchmark:
    """See `Benchmark.from_bags`."""
    _check_usable(bags)
    if folds is not None and splits is not None:
        raise InputError("Give folds or splits, not both.")
    allowed = checked_allow(allow, bags.assumptions.allowed)
    bags = with_numbered_labels({"all": bags}, positive, checked_name(name), allowed)[0]["all"]
    bags = with_groups(with_unique_ids(bags), groups, name, allowed)
    for column in listed(keep_together):
        bags = _with_column_kept_together(bags, str(column))
    given: Any = bags.folds if folds is None else folds
    if splits is not None:
        protocol, tested, roles = following_splits(bags, read_splits(splits), allowed)
    elif np.ndim(given):
        protocol, tested, roles = following_columns(bags, given)
    else:
        if "equal_bags" not in allowed:
            bags = _with_equal_bags_grouped(bags, name, allowed)
        tested = drawn_folds(bags, folds, repeats, seed, usual_folds)
        bags = _with_note_on_uneven_folds(bags, tested[0])
        roles = None
        protocol = f"{len(tested)} x {tested.max() + 1}-fold"
    return _checked(Benchmark(_info(name, protocol, [bags]), {"all": bags}, tested, roles))


def from_parts(parts: Mapping[str, Bags], name: str, positive: object, allow: Allow) -> Benchmark:
    """See `Benchmark.from_splits`."""
    for bags in parts.values():
        _check_usable(bags)
    allowed = checked_allow(allow, *(bags.assumptions.allowed for bags in parts.values()))
    parts = in_trainings_terms(parts)
    check_parts_fit(parts, checked_name(name))
    parts = with_ids_unique_across(with_numbered_labels(parts, positive, name, allowed)[0], name)
    parts = {part: with_groups(bags, None, name, allowed) for part, bags in parts.items()}
    parts = _with_numbers_apart(parts, name, allowed)
    benchmark = _checked(Benchmark(_info(name, "train/test", list(parts.values())), parts))
    for seen, new in combinations(parts.values(), 2):
        check_are_strangers(new, roster_of(seen), name, allowed)
    return benchmark


def _checked(benchmark: Benchmark) -> Benchmark:
    check_benchmark(benchmark, benchmark.declared_info.allowed)
    return benchmark


def _info(name: str, protocol: str, parts: Sequence[Bags]) -> BenchmarkInfo:
    return BenchmarkInfo(
        name=name,
        source=name,
        protocol=protocol,
        kind=parts[-1].kind,
        label_names=names_of_labels(parts[-1]),
        notes=tuple(dict.fromkeys(note for bags in parts for note in bags.assumptions.notes)),
        grouping=parts[-1].assumptions.grouping or "",
        allowed=checked_allow(*(bags.assumptions.allowed for bags in parts)),
    )


def _check_usable(bags: Bags) -> None:
    if not isinstance(bags, Bags) or bags.labels is None or not len(bags):
        raise InputError("A benchmark needs Bags with labels, as from read or Bags.from_arrays.")
    if len(bags.instance_shape) == 2 and bags.sizes.max() == 1:
        raise InputError(
            f"Every bag is one instance of the shape {bags.instance_shape}. If a bag's array has "
            "a batch axis in front of its instances, give bag[0]. If these are single images, "
            "add an axis for their channel."
        )


def with_groups(bags: Bags, groups: Any, name: str, allowed: Allowed) -> Bags:
    """The bags with `groups` beside their own, and with the patients that their ids name."""
    assert bags.ids is not None
    if groups is False:
        known = (
            barcodes_in(bags.ids),
            bags.patients,
            bags.groups,
            *patients_in_meta(bags).values(),
        )
        untied = {str(name) for each in known if each is not None for name in each.tolist()}
        untied.update(bags.assumptions.untied_patients)
        if any(each is not None and ties_more(each, []) for each in known):
            allowed = checked_allow(allowed, "shared_patients")
        return replaced(
            bags,
            groups=None,
            patients=None,
            assumptions=replace(
                bags.assumptions,
                grouping="",
                allowed=allowed,
                untied_patients=tuple(sorted(untied)),
            ),
        )
    own = bags.groups
    patients = bags.patients
    title = bags.assumptions.grouping
    if own is not None:
        title = title or "groups"
    if bags.assumptions.grouping is None:
        found = grouping_of(bags.ids, patients_in_meta(bags), {})
        patients = found.groups if patients is None else patients
        if found.groups is not None and (own is None or ties_more(found.groups, [own])):
            title = found.title if own is None else "groups"
            own = found.groups if own is None else joined([own, found.groups])
    if groups is not None:
        given = np.asarray(checked_field("groups", groups, len(bags), len(bags.store)))
        is_replaced = own is None or "shared_patients" in allowed
        own = given if own is None or is_replaced else joined([given, own])
        title = "groups"
    own = None if own is None else joined([own])
    assumptions = replace(bags.assumptions, grouping=title or "", allowed=allowed)
    grouped = replaced(bags, groups=own, patients=patients, assumptions=assumptions)
    if bags.assumptions.grouping is None:
        check_no_hidden_patients(Subject(grouped, name, allowed, seeks_patients=True))
    return grouped


def _with_numbers_apart(parts: Mapping[str, Bags], name: str, allowed: Allowed) -> dict[str, Bags]:
    """Parts that each number their patients from the start may share them, or only numbers."""
    numbers = [np.unique(bags.groups) for bags in parts.values() if bags.groups is not None]
    are_counted = len(numbers) == len(parts) and all(map(only_count, numbers))
    if "shared_patients" in allowed or not are_counted:
        return dict(parts)
    every = np.concatenate(numbers).astype(int)
    if len(np.unique(every)) == len(every) or any(n.astype(int).min() > 1 for n in numbers):
        return dict(parts)
    ask_about_numbers(f"Each part of {name} numbers its patients from the start.", allowed)

    def apart(part: str, bags: Bags) -> Bags:
        names = {"groups": bags.groups, "patients": bags.patients}
        known = {field: each.astype(str) for field, each in names.items() if each is not None}
        return replaced(bags, **{f: np.char.add(f"{part} ", each) for f, each in known.items()})

    return {part: apart(part, bags) for part, bags in parts.items()}


def _with_column_kept_together(bags: Bags, column: str) -> Bags:
    records = bags.meta_records
    known = () if records is None else records.dtype.names or ()
    if records is None or column not in known:
        raise unknown_name("column of bags.meta", column, known)
    values = records[column]
    if missing := [at for at, value in enumerate(values.tolist()) if is_missing(word_of(value))]:
        raise InputError(
            f"{len(missing)} bags have no {column}, such as {np.asarray(bags.ids)[missing[0]]}, so "
            "they cannot be kept with theirs. Fill it in, or leave them out."
        )
    before = bags.assumptions.grouping
    own = np.asarray(bags.ids) if bags.groups is None else bags.groups
    return replaced(
        bags,
        groups=joined([values] if bags.groups is None else [values, own]),
        patients=own if bags.patients is None else bags.patients,
        assumptions=replace(
            bags.assumptions, grouping=f"groups ({column}{f', and {before}' if before else ''})"
        ),
    )


def _with_equal_bags_grouped(bags: Bags, name: str, allowed: Allowed) -> Bags:
    """Where each bag is its own patient, copies form a group. Larger groups are never merged."""
    codes = copy_codes([bags])
    ids = np.asarray(bags.ids)
    units = np.arange(len(bags)) if bags.groups is None else patient_codes(bags.groups)
    twins = first_of_group([codes])
    is_astray = units != units[twins]
    if not is_astray.any():
        return bags
    before = bags.assumptions.grouping
    if units.max() + 1 < len(bags):
        at = is_astray.argmax()
        refuse_unless(
            "equal_bags",
            allowed,
            f"{name} has {is_astray.sum():,} bags with an equal in another of its {before}: "
            f"{ids[twins[at]]} and {ids[at]} hold the same instances. If one is a copy, a model "
            "can recognise it. Leave it out, or give both the same group.",
        )
    names = ids if bags.groups is None else bags.groups
    title = f"groups (of {before} and of equal bags)" if before else "groups (of equal bags)"
    return replaced(
        bags,
        groups=names[twins],
        patients=names if bags.patients is None else bags.patients,
        assumptions=replace(bags.assumptions, grouping=title),
    )


def _with_note_on_uneven_folds(bags: Bags, folds: Array) -> Bags:
    sizes = np.bincount(folds)
    if bags.groups is None or sizes.max() <= 2 * sizes.min():
        return bags
    names, counts = np.unique(bags.groups, return_counts=True)
    note = (
        f"the folds have {sizes.min():,} to {sizes.max():,} bags, because groups stay whole and "
        f"the largest of {len(names):,} has {counts.max():,} bags"
    )
    assumptions = replace(bags.assumptions, notes=(*bags.assumptions.notes, note))
    return replaced(bags, assumptions=assumptions)


def drawn_folds(
    bags: Bags, folds: object, repeats: int, seed: int, usual: int = _USUAL_FOLDS
) -> Array:
    """As many folds as were asked for. By default `usual`, or as many as can have every class."""
    labels = np.asarray(bags.labels)
    names = names_of_labels(bags)
    repeats = whole_number("repeats", repeats, 1, 100)
    seed = whole_number("seed", seed, 0)
    units = np.arange(len(bags)) if bags.groups is None else bags.groups
    if not kind_named(bags.kind).has_classes:
        return _folds_that_can_rank(bags, folds, len(np.unique(units)), repeats, seed, usual)
    present = np.unique(labels).tolist()
    per_class = {names[at]: len(np.unique(units[labels == at])) for at in present}
    fewest = min(per_class.values())
    if folds is None:
        counts = range(min(usual, fewest), 1, -1)
    else:
        wanted = whole_number("folds", folds, 2, MAX_SPLITS)
        counts = range(wanted, wanted + 1)
    for count in counts:
        drawn = folds_with_every_class(
            labels, folds=count, repeats=repeats, seed=seed, groups=bags.groups
        )
        if drawn is not None:
            return drawn
    raise _too_few(counts[-1] if counts else 2, per_class, bags.assumptions.grouping or "bags")


def _folds_that_can_rank(
    bags: Bags, folds: object, units: int, repeats: int, seed: int, usual: int
) -> Array:
    """For labels that are no classes. If no folds allow ranks, the scores are pooled later."""
    kind = kind_named(bags.kind)
    labels = np.asarray(bags.labels)
    most = min(usual, units) if folds is None else whole_number("folds", folds, 2, MAX_SPLITS)
    if not 2 <= most <= units:
        unit = bags.assumptions.grouping or "bags"
        raise InputError(f"{max(2, most)} folds need as many {unit}, and there are {units}.")
    for count in range(most, 1, -1) if folds is None else [most]:
        drawn = stratified_folds(
            strata_of(bags), folds=count, repeats=repeats, seed=seed, groups=bags.groups
        )
        if all(
            kind.can_rank(labels[row == fold], labels) for row in drawn for fold in range(count)
        ):
            break
    return drawn


def _too_few(folds: int, per_class: Mapping[str, int], unit: str) -> InputError:
    rare = {name: count for name, count in per_class.items() if count < folds}
    if not rare:
        return InputError(
            f"The {unit} cannot be dealt into {folds} folds that each have every class. Ask for "
            "fewer folds, or leave folds= out."
        )
    if min(rare.values()) > 1:
        advice = f"Ask for {min(rare.values())} folds or fewer."
    elif unit == "bags":
        advice = "Correct these labels, merge them into other classes, or leave their bags out."
    else:
        advice = f"Check the labels, and that the groups are not the classes. {NO_GROUPS}"
    return InputError(
        f"{folds} folds need {folds} {unit} of each class, but these classes have fewer: "
        f"{with_counts(rare)}. {advice}"
    )
