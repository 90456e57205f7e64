"""What each member of `auto` scores on the development sets, and what `auto` loses without it.

    python benchmarks/auto_search.py [FAMILY ...]

To try a view or a learner, add it to reference_models/auto/recipe.py. A figure is the AUROC, the
C-index, or for numbers and grades the correlation, in percent, on the first split of each set.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from auto_sets import FAMILIES
from joblib import Parallel, delayed, parallel_config
from sklearn.metrics import roc_auc_score

from mil_benchmarks.reference_models import Auto
from mil_benchmarks.reference_models.auto.choice import blend_of
from mil_benchmarks.reference_models.auto.members import joined
from mil_benchmarks.reference_models.common.readings import usual_score


class Opened(Auto):
    def figures(self, train, test):
        """For each member: its own figure, and the blend's loss without it."""
        self.fit(train)
        task, members, held, self.views_ = self.tried
        blocks = joined(self.reader_.map(self._blocks_of, self._in_own_words(test)))
        answers = np.array([member(blocks) for member in members.values()])

        def blended(kept):
            factors = blend_of(held[kept], task.target).factors
            return self._figure(np.einsum("mbo,mo->bo", answers[kept], factors), test)

        places = np.arange(len(members))
        whole = blended(places)
        rows = [("auto", whole, np.nan)]
        for at, name in enumerate(members):
            rows.append((name, self._figure(answers[at], test), whole - blended(places != at)))
        return rows

    def _candidates(self, bags):
        found = super()._candidates(bags)
        self.tried = (*found, self.views_)
        return found

    def _figure(self, scores, test):
        labels = test.labels
        if test.kind == "survival":
            return 100 * usual_score(self._kind, labels, scores[:, 0], None)
        if test.kind in ("regression", "ordinal"):
            return 100 * np.corrcoef(labels, scores[:, 0])[0, 1]
        flags = labels.reshape(len(labels), -1)
        flags = flags if flags.shape == scores.shape else flags == np.arange(scores.shape[1])
        varies = flags.min(0) < flags.max(0)
        return 100 * roc_auc_score(flags[:, varies], scores[:, varies])


def measured(family, make):
    with warnings.catch_warnings(action="ignore"):
        return [(family, *row) for row in Opened().figures(*next(iter(make())))]


def main(*families):
    sets = [(family, make) for family in families or FAMILIES for make in FAMILIES[family]]
    with parallel_config("loky", inner_max_num_threads=1):
        found = Parallel(-1)(delayed(measured)(*each) for each in sets)
    rows = [row for each in found for row in each]
    frame = pd.DataFrame(rows, columns=["family", "member", "alone", "loss without it"])
    means = frame.groupby(["member", "family"]).mean()
    table = means["alone"].unstack().loc[frame.member.unique(), frame.family.unique()]
    table["loss without it"] = means["loss without it"].groupby("member").mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
