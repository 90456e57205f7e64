"""Labels that are probably no classes: missing values, misspellings and measurements."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from typing import Any

from mil_benchmarks.utils.allowances import refuse_unless
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.words import (
    FRACTION,
    WHOLE,
    as_flag,
    is_missing,
    may_be_one_label,
    word_of,
)

NO_REGRESSION = 'For numbers, give kind="regression" (--kind regression).'
_MOST_USUAL_CLASSES = 10
_MOST_LISTED = 20
_LEAST_COMMON = 10
_RARE_SHARE = 0.05
_MOST_COMPARED = 200
_CODE = re.compile("[A-Z]{1,5}")
_CODES_FOR_MISSING = {"-1", "9", "-9", "99", "-99", "999", "-999", "9999"}


def count_labels(labels: Iterable[object]) -> dict[str, int]:
    """How many bags have each label. A label is spelt as it is first."""
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for label, count in Counter(labels).items():
        counts[spelling.setdefault(word_of(label), str(label))] += count
    return dict(counts)


def with_counts(counts: Mapping[str, int]) -> str:
    """The labels for a message, the commonest first. Of many, the rarest are listed too."""
    items = [f"{label[:40]!r} ({count})" for label, count in Counter(counts).most_common()]
    if len(items) > _MOST_LISTED:
        half = _MOST_LISTED // 2
        items[half:-half] = [f"{len(items) - _MOST_LISTED} more"]
    return ", ".join(items)


def check_classes(counts: Mapping[str, int], where: str, allowed: Collection[str]) -> None:
    """Refuse labels that do not look like classes. `counts` is from `count_labels`."""
    label_of = {word_of(label): label for label in counts}
    listed = f"{where} has these labels, with their counts: {with_counts(counts)}."
    if len(counts) > 2 and all(map(_is_numeric, label_of)) and any(map(_has_decimals, label_of)):
        raise InputError(f"{listed} They are measurements, not classes. {NO_REGRESSION}")
    words = list(label_of)
    missing = [label_of[word] for word in _missing_among(words)]
    if missing:
        refuse_unless(
            "odd_labels",
            allowed,
            f"{listed} {' and '.join(map(repr, missing[:5]))} looks like a missing value, not a "
            f"class. Give those bags their labels. {how_to_leave_out(missing)}",
            {"missing": missing, "drop_unlabelled": True},
        )
    times_listed = Counter(item for word in words for item in set(items_of(word)))
    for word in words:
        if len(items_of(word)) > 1 and min(map(times_listed.__getitem__, items_of(word))) > 1:
            refuse_unless(
                "odd_labels",
                allowed,
                f"{listed} {label_of[word]!r} may list several labels. If so, give "
                'kind="multilabel" (--kind multilabel).',
                {"kind": "multilabel"},
            )
    problem = _oddity({word: counts[label] for word, label in label_of.items()}, label_of)
    if problem:
        refuse_unless("odd_labels", allowed, f"{listed} {problem}")


def items_of(cell: str) -> list[str]:
    """The labels that a cell lists, as `bell,horn` and `['bell', 'horn']` do."""
    items = (item.strip(" []'\"") for item in re.split("[,;|]", cell))
    return [item for item in items if item]


def how_to_leave_out(values: list[Any]) -> str:
    return (
        f"Or leave them out, which read does with missing={values[:5]} and drop_unlabelled=True "
        "(--missing, --drop-unlabelled)."
    )


def _oddity(count_of: Mapping[str, int], label_of: Mapping[str, str]) -> str:
    """What is odd about the labels, or nothing. Both mappings are by word."""
    words = list(label_of)
    for first, second in combinations(words[:_MOST_COMPARED], 2):
        fewer, more = sorted((count_of[first], count_of[second]))
        is_one_rare = fewer <= max(min(_LEAST_COMMON - 1, more / 2), more * _RARE_SHARE)
        # Codes such as THPA and THAP differ by little, and on purpose.
        are_codes = all(_CODE.fullmatch(label_of[word]) for word in (first, second))
        if may_be_one_label(first, second, is_one_rare=is_one_rare and not are_codes):
            return (
                f"{label_of[first]!r} and {label_of[second]!r} look like one label. "
                "Spell them the same."
            )
    if len(words) > _MOST_USUAL_CLASSES and all(map(WHOLE.fullmatch, words)):
        numbers = sorted(map(int, words))
        # Classes are counted from 0 or 1, with few gaps. Ages are not.
        if numbers[0] not in (0, 1) or numbers[-1] > 1.2 * len(numbers):
            return f"These {len(words)} numbers look like measurements. {NO_REGRESSION}"
    return ""


def _missing_among(words: list[str]) -> list[str]:
    missing = [word for word in words if is_missing(word)]
    others = [word for word in words if word not in missing]
    if len(others) == 3:
        # Beside a yes and a no, these too stand for no value.
        for word in {"none", "-", *_CODES_FOR_MISSING}.intersection(others):
            if {as_flag(other) for other in others if other != word} == {0, 1}:
                missing.append(word)
    return missing


def _is_numeric(word: str) -> bool:
    return bool(WHOLE.fullmatch(word)) or _has_decimals(word) or is_missing(word)


def _has_decimals(word: str) -> bool:
    return bool(FRACTION.fullmatch(word))
