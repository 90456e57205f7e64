"""Splits that come with a user's bags, as the folds and roles of a `Benchmark`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mil_benchmarks.utils.allowances import refuse_unless
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import some_of
from mil_benchmarks.utils.words import as_it_looks, word_of

from .bag_fields import checked_folds
from .bags import Bags, strata_of
from .folds import LEFT_OUT, NEVER_TESTED, TEST, TRAIN, VALIDATION
from .name_endings import NameIndex
from .patients import names_tcga_slide, patient_key

MAX_SPLITS = 127
_CLOSE_SHARE = 0.7
ROLE_OF_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
# The protocol in words, and the `folds` and `roles` of a `Benchmark`.
Protocol = tuple[str, Array, Array | None]


@dataclass(frozen=True)
class GivenSplit:
    """The ids in each part of one split. `where` names it in messages.

    `lists_patients` is None where the source does not say whether it lists bags or patients.
    """

    where: str
    ids_by_part: Mapping[str, Sequence[object]]
    lists_patients: bool | None = None

    @property
    def names(self) -> list[object]:
        return [name for named in self.ids_by_part.values() for name in named]


def following_splits(
    bags: Bags, splits: Sequence[GivenSplit], allowed: Collection[str]
) -> Protocol:
    finder = _BagFinder(bags)
    roles = np.array([_roles_in(split, finder, allowed) for split in splits])
    return _protocol(bags, roles, [split.where for split in splits], "split")


def following_columns(bags: Bags, columns: object) -> Protocol:
    """`columns` has each bag's fold or part, or a column of them for each split or repeat."""
    values = np.asarray(checked_folds(columns, len(bags), len(bags.store)))
    blocks = [_roles_from_column(column) for column in values.reshape(len(bags), -1).T]
    roles = np.vstack(blocks)
    if len(blocks) > 1 and all(len(block) > 1 for block in blocks):
        _check_runnable(bags, roles, [f"Given fold {number}" for number in range(len(roles))])
        words = f"{len(blocks)} x {max(map(len, blocks))} given folds"
        return words, np.vstack([_folds_of(block) for block in blocks]), None
    if len(roles) == 1:
        return _protocol(bags, roles, ["The given split"], "split")
    return _protocol(bags, roles, [f"Given fold {number}" for number in range(len(roles))], "fold")


class _BagFinder:
    """Finds a bag by its id as it is or as another program may have written it, or by patient."""

    def __init__(self, bags: Bags) -> None:
        self.ids = np.asarray(bags.ids)
        self._exact = {str(each): position for position, each in enumerate(self.ids.tolist())}
        self._alike = NameIndex(self._exact.items(), as_it_looks)
        self._of_patient: dict[str, list[int]] = defaultdict(list)
        patients = bags.groups if bags.patients is None else bags.patients
        for position, name in enumerate(() if patients is None else patients.tolist()):
            self._of_patient[patient_key(str(name))].append(position)
        dropped = (name for each in bags.assumptions.left_out for name in each[:2])
        self._dropped = NameIndex(((name, name) for name in dropped), as_it_looks)

    def lookup_for(self, split: GivenSplit) -> Callable[[object], list[int]]:
        """One split lists either bags or patients. Plain numbers can fit both by chance."""
        by_id = list(map(self._bag, split.names))
        by_patient = list(map(self._patient, split.names))
        if by_id == by_patient or not any(by_patient):
            return self._bag
        if not any(by_id):
            return self._patient
        if split.lists_patients is not None:
            return self._patient if split.lists_patients else self._bag
        if _fits_better(by_id, by_patient):
            return self._bag
        if _fits_better(by_patient, by_id):
            return self._patient
        raise InputError(
            f"{split.where} may list bags or patients: its names fit both. Give the bags other ids "
            "than the patients have. Or give a folder with train.csv and test.csv, whose header "
            "says slide_id or patient."
        )

    def was_dropped(self, name: object) -> bool:
        return bool(self._dropped.find(str(name)))

    def _bag(self, name: object) -> list[int]:
        if str(name) in self._exact:
            return [self._exact[str(name)]]
        # pandas writes whole numbers as 11.0 in a column that has empty cells.
        alike = self._alike.find(str(name))
        return alike if len(alike) == 1 else []

    def _patient(self, name: object) -> list[int]:
        # A slide's barcode starts with its patient's, but names one slide.
        return (
            [] if names_tcga_slide(str(name)) else self._of_patient.get(patient_key(str(name)), [])
        )


def _fits_better(found: list[list[int]], rival: list[list[int]]) -> bool:
    """Whether it finds more names, unless the rival finds nearly as many, and more bags."""
    names = sum(map(bool, found))
    rival_names = sum(map(bool, rival))
    is_rival_close = rival_names >= _CLOSE_SHARE * names
    has_rival_more_bags = sum(map(len, rival)) > sum(map(len, found))
    return names > rival_names and not (is_rival_close and has_rival_more_bags)


def _roles_in(split: GivenSplit, finder: _BagFinder, allowed: Collection[str]) -> Array:
    """What each bag does in this split. A bag that it does not name is left out."""
    names = split.names
    lookup = finder.lookup_for(split)
    members: dict[int, set[int]] = {TRAIN: set(), VALIDATION: set(), TEST: set()}
    for part, named in split.ids_by_part.items():
        if (role := ROLE_OF_WORD.get(word_of(part))) is None:
            raise InputError(f"{split.where} has the part {part!r}. Use train, val and test.")
        members[role].update(position for name in named for position in lookup(name))
    if not members[TEST] or members[TEST] == members[VALIDATION]:
        # The only held-out bags are the test set, so no model may choose an epoch on them.
        members[TEST], members[VALIDATION] = members[VALIDATION], set()
    roles = np.full(len(finder.ids), LEFT_OUT, np.int8)
    for role, positions in members.items():
        if twice := [position for position in sorted(positions) if roles[position] != LEFT_OUT]:
            raise InputError(
                f"{split.where} has bag {finder.ids[twice[0]]} in two parts. Keep one."
            )
        roles[list(positions)] = role
    if unknown := [str(name) for name in names if not (lookup(name) or finder.was_dropped(name))]:
        refuse_unless(
            "unknown_ids",
            allowed,
            f"{split.where} names {len(unknown)} bags that are not there: "
            f"{', '.join(unknown[:5])}. Bags have ids such as {finder.ids[0]}.",
        )
    return roles


def _protocol(bags: Bags, roles: Array, names: Sequence[str], noun: str) -> Protocol:
    _check_runnable(bags, roles, names)
    words = f"1 given {noun}" if len(roles) == 1 else f"{len(roles)} given {noun}s"
    return words, _folds_of(roles), None if np.isin(roles, (TRAIN, TEST)).all() else roles


def _roles_from_column(values: Array) -> Array:
    """A row of roles for each split, from each bag's part or each bag's fold."""
    distinct, position = np.unique(values, return_inverse=True)
    words = [word_of(value) for value in distinct]
    if any(words) and all(word in ROLE_OF_WORD for word in words if word):
        roles = [ROLE_OF_WORD.get(word, LEFT_OUT) for word in words]
        if TEST not in roles:  # The only held-out bags are the test set.
            roles = [TEST if role == VALIDATION else role for role in roles]
        return np.array(roles, np.int8)[position][None]
    folds = [word for word in dict.fromkeys(words) if word != str(NEVER_TESTED)]
    if any(word in ROLE_OF_WORD or not word for word in words) or not 0 < len(folds) <= MAX_SPLITS:
        raise InputError(
            f"The folds are called {some_of(map(repr, words), 20)}. Give either train, val and "
            f"test, or up to {MAX_SPLITS} names of folds, with -1 for a bag that is never tested."
        )
    if all(word.isdecimal() for word in folds):
        folds.sort(key=int)
    is_tested = np.array(folds)[:, None] == np.array(words)[position]
    return np.where(is_tested, TEST, TRAIN).astype(np.int8)


def _folds_of(roles: Array) -> Array:
    """The folds of one repeat if no bag is tested twice, and else a repeat for each split."""
    is_tested = roles == TEST
    if is_tested.sum(0).max() == 1:
        return np.where(is_tested.any(0), is_tested.argmax(0), NEVER_TESTED)[None].astype(np.int8)
    return np.where(is_tested, 0, NEVER_TESTED).astype(np.int8)


def _check_runnable(bags: Bags, roles: Array, names: Sequence[str]) -> None:
    strata = strata_of(bags)
    for name, row in zip(names, roles, strict=True):
        if not (row == TEST).any() or len(np.unique(strata[row == TRAIN])) < 2:
            raise InputError(
                f"{name} needs test bags, and training bags of at least two classes. To draw "
                "folds in its place, give their number as folds=."
            )
