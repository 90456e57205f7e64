"""The refusals that a user can overrule with `allow=`, each by its name."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from mil_benchmarks.utils.errors import asking, unknown_name

# What each name permits, as a result's caption says it.
MEANINGS = {
    "shared_patients": "a patient may be on both sides of a split",
    "alike_bags": "bags that share a value, and may be one patient's, count as independent",
    "zero_rows": "rows of zeros at the end of bags count as instances",
    "equal_bags": "equal bags may be on both sides of a split",
    "similar_ids": "ids that look alike name different bags",
    "label_in_features": "a feature may give the label away",
    "odd_labels": "every label is a class, however odd it looks",
    "biased_leaving_out": "whether a bag was left out may depend on its outcome",
    "numbered_patients": "equal numbers in two cohorts name different patients",
    "unknown_ids": "splits may name bags that are not there",
    "fitted_model": "the model, or a part of it, may have been fitted before",
    "shared_state": "a fit may change what later fits start from",
    "unchecked_resume": "the results may come from several versions of the model",
    "reversed_scores": "the scores may fall as the predictions rise",
    "other_features": "the features may be from another encoder than those of training",
    "inexact_witness_rate": "the witness rate is only near the one that was asked for",
}
Allow = str | Iterable[str] | None
Allowed = tuple[str, ...]


def checked_allow(*given: Allow) -> Allowed:
    """The names in all of `given`, sorted. Each is None, a name, or several names."""
    names: set[str] = set()
    for each in given:
        if each is None:
            continue
        is_one = isinstance(each, str) or not isinstance(each, Iterable)
        for text in [each] if is_one else each:
            names.update(name.strip() for name in str(text).split(","))
    for name in sorted(names - MEANINGS.keys()):
        raise unknown_name("name in allow", name, MEANINGS)
    return tuple(sorted(names))


def refuse_unless(
    name: str, allowed: Collection[str], problem: str, *advice: Mapping[str, Any]
) -> None:
    """Raise `problem`, with the way to overrule it, unless `name` is allowed."""
    if name not in allowed:
        raise asking(f"{problem} {way_to_allow(name)}", *advice, {"allow": [*allowed, name]})


def way_to_allow(name: str) -> str:
    return f'To go on all the same, give allow="{name}" (--allow {name}).'


def allowed_in_words(allowed: Iterable[str]) -> str:
    """A sentence for a caption, or nothing. A later release may have saved other names."""
    items = [f"{name} ({MEANINGS[name]})" if name in MEANINGS else name for name in allowed]
    return f"Allowed: {', '.join(items)}." if items else ""
