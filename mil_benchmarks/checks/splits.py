"""What a split must keep on one side, and what its test bags must allow."""

from collections.abc import Iterator, Sequence

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.benchmark import Benchmark, split_keys
from mil_benchmarks.core.equal_bags import bag_keys, copy_codes
from mil_benchmarks.core.folds import LEFT_OUT, TEST, TRAIN, VALIDATION
from mil_benchmarks.core.patients import barcodes_in, patient_codes
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.utils.allowances import Allowed, refuse_unless
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, asking

from .subject import of_all_parts

_ROLE_OF_PART = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
_MOST_NAMED = 5


def check_patients_stay_whole(benchmark: Benchmark, allowed: Allowed) -> None:
    if "shared_patients" in allowed:
        return
    splits = list(_splits_of(benchmark))
    for names in _units_of(list(benchmark.parts.values())):
        _check_stay_whole(names, splits, allowed)


def ask_about_numbers(finding: str, allowed: Allowed) -> None:
    if "numbered_patients" not in allowed:
        raise asking(
            f"{finding} If an equal number is the same person, leave those patients out, or their "
            'scores would be too high. If they are other people, give allow="numbered_patients" '
            "(--allow numbered_patients).",
            {"allow": [*allowed, "numbered_patients"]},
        )


def tested_with_equal_in_training(benchmark: Benchmark) -> int:
    """How many test bags have an equal among their training bags, in the first repeat."""
    keys = np.concatenate([bag_keys(bags) for bags in benchmark.parts.values()])
    first_repeat = sum(repeat == 0 for repeat, _ in split_keys(benchmark.folds))
    splits = list(_splits_of(benchmark))[:first_repeat]
    return sum(int(np.isin(keys[roles == TEST], keys[roles == TRAIN]).sum()) for _, roles in splits)


def _splits_of(benchmark: Benchmark) -> Iterator[tuple[str, Array]]:
    """Each split's name in a message, and the role of each bag of all parts."""
    name = benchmark.declared_info.name
    if benchmark.folds is None:
        roles = [_ROLE_OF_PART[part] for part in benchmark.parts]
        yield name, np.repeat(roles, [len(bags) for bags in benchmark.parts.values()])
        return
    keys = split_keys(benchmark.folds)
    for number, key in enumerate(keys):
        yield name if len(keys) == 1 else f"Split {number} of {name}", benchmark.roles_in(*key)


def _units_of(parts: Sequence[Bags]) -> Iterator[Array]:
    """The names that must stay on one side. An empty one is unknown."""
    for field in ("patients", "groups"):
        if any(getattr(bags, field) is not None for bags in parts):
            yield np.concatenate([_known_names(bags, field) for bags in parts])
    barcodes = barcodes_in(np.concatenate([np.asarray(bags.ids).astype(str) for bags in parts]))
    if barcodes is not None:
        yield np.where(np.char.startswith(barcodes, "TCGA-"), barcodes, "")


def _known_names(bags: Bags, field: str) -> Array:
    """Parts that were read apart may have their patients in different fields."""
    for names in (getattr(bags, field), bags.patients, bags.groups):
        if names is not None:
            return np.asarray(names)
    return np.full(len(bags), "")


def _in_several_parts(codes: Array, roles: Array) -> Array:
    """A mask of the bags whose code is in more than one part."""
    is_in = np.zeros((LEFT_OUT + 1, codes.max() + 1), bool)
    is_in[roles, codes] = True
    return np.asarray((is_in[:LEFT_OUT].sum(0) > 1)[codes] & (roles != LEFT_OUT))


def _check_stay_whole(names: Array, splits: Sequence[tuple[str, Array]], allowed: Allowed) -> None:
    codes = patient_codes(names)
    names = names.astype(str)
    for where, roles in splits:
        is_shared = _in_several_parts(codes, roles) & (names != "")
        if is_shared.any():
            shown = list(dict.fromkeys(names[is_shared].tolist()))[:_MOST_NAMED]
            refuse_unless(
                "shared_patients",
                allowed,
                f"{where} has {len(set(codes[is_shared]))} of {codes.max() + 1} patients or groups "
                f"in more than one part: {', '.join(shown)}. A model can recognise them, so its "
                "scores would be too high. Keep each in one part, or have folds drawn with "
                "folds=5 (--folds 5).",
            )


def check_no_copies_across_parts(benchmark: Benchmark, allowed: Allowed) -> None:
    if "equal_bags" in allowed:
        return
    codes = copy_codes(list(benchmark.parts.values()))
    ids = of_all_parts(benchmark, "ids")
    for where, roles in _splits_of(benchmark):
        is_shared = _in_several_parts(codes, roles)
        if is_shared.any():
            first = is_shared.argmax()
            twin = ((codes == codes[first]) & is_shared & (roles != roles[first])).argmax()
            refuse_unless(
                "equal_bags",
                allowed,
                f"{where} has {is_shared.sum()} bags with an equal in another part: {ids[first]} "
                f"and {ids[twin]} hold the same instances. A model can recognise them, so its "
                "scores would be too high. Keep one of each, or have folds drawn with folds=5 "
                "(--folds 5).",
            )


def check_testable(benchmark: Benchmark, _allowed: Allowed) -> None:
    """The test bags of each repeat must allow a figure. A single fold need not."""
    info = benchmark.declared_info
    name = info.name
    labels = of_all_parts(benchmark, "labels")
    if benchmark.folds is None:
        tested = {name: labels[-len(benchmark.test) :]}
    elif len(benchmark.folds) == 1:
        tested = {name: labels[benchmark.folds[0] >= 0]}
    else:
        tested = {
            f"Split {at} of {name}": labels[row >= 0] for at, row in enumerate(benchmark.folds)
        }
    for where, own in tested.items():
        problem = kind_named(info.kind).untestable(own, info.label_names)
        if problem:
            raise InputError(f"{where} {problem}, or have folds drawn with folds=5 (--folds 5).")
