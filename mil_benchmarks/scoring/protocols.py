"""The protocol in one sentence, as a result, `run` and a report's caption state it."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from mil_benchmarks.utils.allowances import allowed_in_words
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.names import some_of

from .ground_truth import GroundTruth
from .intervals import Estimate
from .manifest import Manifest
from .scorecards import Scorecard

_DRAWN = re.compile(r"(\d+) x (\d+)-fold")
_COUNTED_BAGS = r"(?:(?<=\d )|(?<=\d positive ))bags"
_MOST_BUILT_IN = 3
_NO_VERDICT = "most test bags share instances with each other, so there is no interval or test"


def protocol_of(truth: GroundTruth, repeats: int) -> str:
    """Such as "5 drawn folds; 237 bags of 120 patients (case_id); positive: MUT (41 bags)"."""
    is_tested = np.asarray((truth.folds >= 0).any(0))
    parts = [
        _splits(truth, repeats),
        _bags(truth, is_tested),
        re.sub(
            _COUNTED_BAGS, truth.noun, truth.kind.describe(truth.labels[is_tested], truth.names)
        ),
        *truth.notes,
    ]
    if truth.pools_folds:
        parts.append(f"some folds {truth.kind.why_folds_are_pooled} pools the scores of all folds")
    if truth.overlap is not None:
        parts.append(_NO_VERDICT if truth.overlap.is_too_large else "test bags share instances")
    return "; ".join(parts)


def stated(repeats: Mapping[GroundTruth, int], allowed: Iterable[str]) -> list[str]:
    """A sentence for each benchmark, or one for many built-in ones. Then what was allowed.

    `repeats` says how many of each benchmark's repeats the figures are from.
    """
    truths = list(repeats)
    built_in = sum(truth.entry is not None for truth in truths)
    shown = [truth for truth in truths if truth.entry is None or built_in <= _MOST_BUILT_IN]
    sentences = [f"{truth.name}: {protocol_of(truth, repeats[truth])}." for truth in shown]
    if built_in > _MOST_BUILT_IN:
        sentences.append("Built-in benchmarks have the splits that mil-benchmarks pins.")
    return [*sentences, *filter(None, [allowed_in_words(allowed)])]


def fits_in_words(manifest: Manifest, names: Collection[str] | None = None) -> list[str]:
    """What a reader must know about the model's fits on these benchmarks."""
    sentences = []
    apart = [name for name in manifest.one_per_label if names is None or name in names]
    if apart:
        sentences.append(
            f"{manifest.name} was fitted one against the rest, once for each class or label, on "
            f"{some_of(apart)}."
        )
    few = [name for name in manifest.few_groups if names is None or name in names]
    if few:
        sentences.append(
            f"On {some_of(few)}, training had too few groups to hold any out. Whatever "
            f"{manifest.name} chose inside it, it chose with whole patients held out."
        )
    covariates = manifest.parameters.get("evaluate's covariates")
    if isinstance(covariates, list):
        sentences.append(f"{manifest.name} is joined with {some_of([*map(str, covariates)])}.")
    for target in ("sensitivity", "specificity"):
        share = manifest.parameters.get(f"evaluate's {target}")
        if share:
            sentences.append(
                f"The threshold of {manifest.name} was set in training, for a {target} of {share}."
            )
    keys = [key for key in manifest.unfinished_repeats() if names is None or key[0] in names]
    if keys:
        benchmarks = some_of(sorted({benchmark for benchmark, _, _ in keys}))
        seeds = ", ".join(map(str, sorted({seed for _, seed, _ in keys})))
        sentences.append(
            f"{manifest.name} is incomplete: it failed on {benchmarks} (seed {seeds})."
        )
    return sentences


def collapses_in_words(title: str, card: Scorecard, repeats: Mapping[str, set[int]]) -> list[str]:
    """`repeats` has those that count, for each benchmark."""
    names = [n for n, own in card.scores.items() if own.collapsed & repeats.get(n, set())]
    if not names or card.manifest.ignores_features:
        return []
    return [f"{title} collapsed on {some_of(names)}: all test bags of some fold got one score."]


def missing_intervals_in_words(figures: Iterable[tuple[GroundTruth, Estimate]]) -> list[str]:
    """Where bags share too many instances, the benchmark's own sentence says so."""
    names = [
        truth.name
        for truth, estimate in figures
        if np.isnan(estimate.error) and not (truth.overlap and truth.overlap.is_too_large)
    ]
    if not names:
        return []
    return [
        f"There is no interval or test on {some_of(list(dict.fromkeys(names)))}: too few "
        "independent bags or groups were tested, in some class or in each fold."
    ]


def _splits(truth: GroundTruth, repeats: int) -> str:
    protocol = truth.entry.info.protocol if truth.entry else truth.protocol
    if match := _DRAWN.fullmatch(protocol):
        folds = f"{match[2]} {'folds that mil-benchmarks drew' if truth.entry else 'drawn folds'}"
        if truth.entry and 0 < repeats < int(match[1]):
            return f"{repeats} of {match[1]} repeats of {folds}"
        return folds if repeats <= 1 else f"{repeats} repeats of {folds}"
    if protocol == "train/test" or (not protocol and len(truth.splits) == 1):
        return "1 fixed split"
    return protocol or f"{len(truth.splits)} splits"


def _bags(truth: GroundTruth, is_tested: Array) -> str:
    is_all = is_tested.all() and len(truth.splits) > 1
    bags = f"{is_tested.sum():,} {'test ' * (not is_all)}{truth.noun}"
    if truth.groups is None and truth.noun == "patients":
        return bags
    if truth.groups is None:
        return f"{bags}, each counted as independent"
    count = len(np.unique(truth.groups[is_tested]))
    if truth.noun == "patients" and count == is_tested.sum():
        return bags
    return f"{bags} of {count:,} {truth.grouping or 'groups'}"
