"""How often does a ranking call a model behind that is as good as the best? A simulation.

python benchmarks/calibration_ranking.py [RUNS]

Equally good learners, as in calibration.py, are ranked by AUROC in one repeat of ten folds. In the
last two columns, one of them is truly better, and the peer is Holm's correction over all pairs.
"""

import sys
from itertools import combinations

import numpy as np
from calibration import Case, draw, ground_truth, one_learner

from mil_benchmarks.reports.standings import LEVEL, Standings, holm

CASE = Case("1 x 10-fold", repeats=1)
COUNTS = (3, 10, 40)
LEAD = 1.2


def are_behind(estimates):
    standings = Standings(dict(enumerate(estimates)))
    return np.array([standings.verdict(at) == "behind" for at in standings.estimates])


def are_behind_by_holm(estimates):
    pairs = list(combinations(range(len(estimates)), 2))
    adjusted = holm([estimates[a].versus(estimates[b]).p_value for a, b in pairs])
    leader = np.argmax([each.value for each in estimates])
    behind = {
        a + b - leader
        for (a, b), p in zip(pairs, adjusted, strict=True)
        if leader in (a, b) and p < LEVEL
    }
    return np.isin(range(len(estimates)), list(behind))


def simulate(runs, counts=COUNTS, with_peer=True):
    """For each count: the shares of wronged models, of wrong tables, and of true gaps found."""
    random = np.random.RandomState(0)
    outcomes = []
    for run in range(runs):
        truth = ground_truth(CASE, draw(CASE, CASE.bags, 0, random)[0], run)
        signals = [CASE.signal + LEAD] + [CASE.signal] * max(counts)
        better, *equals = (one_learner(CASE, truth, each, random)[0][1] for each in signals)
        for count in counts:
            wronged = are_behind(equals[:count])
            field = [better, *equals[1:count]]
            by_peer = are_behind_by_holm(field)[1:].mean() if with_peer else np.nan
            outcomes.append([wronged.mean(), wronged.any(), are_behind(field)[1:].mean(), by_peer])
    return np.reshape(outcomes, (runs, len(counts), -1)).mean(0)


if __name__ == "__main__":
    print("| Models | A model is called behind | Some model is | True gaps found | By Holm's |")
    for count, shares in zip(COUNTS, simulate(int((sys.argv[1:] or [400])[0])), strict=True):
        print(f"| {count} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")
