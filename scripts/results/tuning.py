"""What moves an aggregator's score on `tcga`: its seed, its tuning or its architecture."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy import stats

from mil_benchmarks.reports.standings import holm
from mil_benchmarks.scoring.intervals import Estimate

from .aggregators import estimate_of, points
from .entries import has_all, members, result
from .other_kinds import with_interval
from .reference_entries import AGGREGATORS, COMPARED

# They differ in nothing but the architecture: panther, abmil and clam have their own recipes.
COMMON = [name for name in AGGREGATORS if name != "panther"]


def tuning():
    models = [each for each in COMPARED if has_all(f"{each}-tuned", "tcga")]
    tuned = [estimate_of(f"{model}-tuned", "tcga") for model in models]
    default = [estimate_of(model, "tcga") for model in models]
    gains = [after.versus(before) for after, before in zip(tuned, default, strict=True)]
    adjusted = holm([gain.p_value for gain in gains])
    rows = [
        [f"`{model}`", with_interval(f"{model}-tuned", members("tcga"), "auroc"), points(*gain)]
        for model, *gain in zip(models, gains, adjusted, strict=True)
    ]
    if len(models) == len(COMPARED):
        gain = Estimate.mean(tuned).versus(Estimate.mean(default))
        rows.append(["**mean**", "", points(gain, gain.p_value)])
    return ["Mean AUROC on `tcga`", "Tuned", "Change from its defaults"], rows


@cache
def runs_of(entry):
    """In points, by seed and benchmark."""
    scores = result(entry).scorecard.scores
    return 100 * np.hstack([scores[name].values("auroc") for name in members("tcga")])


def seed_changes(models):
    return [a - b for model in models for a, b in combinations(runs_of(model), 2)]


def tuning_changes(models):
    # Against other seeds, as each architecture is, so that both have a seed's change in them.
    return [runs_of(f"{model}-tuned")[0] - run for model in models for run in runs_of(model)[1:]]


def architecture_changes(models):
    pairs = combinations(map(runs_of, models), 2)
    return [a - b for first, second in pairs for a in first for b in second]


def on_the_suite(changes):
    return np.abs(np.mean(changes, axis=1)).mean()


def on_one_benchmark(changes):
    return np.abs(changes).mean()


def jackknifed(statistic, models):
    """With a 95% interval, from leaving out each model in turn."""
    without = [statistic([each for each in models if each != left]) for left in models]
    error = np.std(without) * np.sqrt(len(models) - 1)
    half = stats.t.ppf(0.975, len(models) - 1) * error
    value = statistic(models)
    return f"{value:z.1f} ({value - half:z.1f} to {value + half:z.1f})"


def row_of(changes, models):
    def beyond_the_seed(some):
        return on_the_suite(changes(some)) - on_the_suite(seed_changes(some))

    return [
        jackknifed(lambda some: on_one_benchmark(changes(some)), models),
        jackknifed(lambda some: on_the_suite(changes(some)), models),
        "-" if changes is seed_changes else jackknifed(beyond_the_seed, models),
    ]


def changes():
    models = [each for each in COMMON if has_all(each, "tcga")]
    is_tuned = all(has_all(f"{model}-tuned", "tcga") for model in models)
    header = ["What is changed", "On one benchmark", "On the suite's mean", "More than the seed"]
    return header, [
        ["The seed", *row_of(seed_changes, models)],
        ["The architecture", *row_of(architecture_changes, models)],
        ["Tuning", *(row_of(tuning_changes, models) if is_tuned else ["not run"] * 3)],
    ]


TABLES = {"tuning": tuning, "changes": changes}
