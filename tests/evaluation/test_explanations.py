"""True evidence, the explainers of any model, and faithfulness."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from support import planted

import mil_benchmarks as mb
from mil_benchmarks.core.evidence import evidence_under
from mil_benchmarks.core.rule_parser import parse_rule
from mil_benchmarks.evaluation import explainers

RULES = [
    *(
        "3 or 4",
        "not 3",
        "3 xor 4",
        "count(3) >= 2 and not 5",
        "count(3) > count(4)",
        "count(3) == 2",
    ),
    *("fraction(3) >= 0.5", "count(3)", "fraction(3)", "(3 and 4) or (5 and 6)"),
]


class Total(BaseEstimator):
    """A bag's score is the sum of its first feature."""

    def fit(self, bags, y):
        assert bags.evidence is None
        assert not bags.rule
        return self

    def decision_function(self, bags):
        assert bags.evidence is None
        return np.array([bag.reshape(len(bag), -1)[:, 0].sum() for bag in bags], float)

    def predict(self, bags):
        return (self.decision_function(bags) > 2) * 1


def split_of(bags):
    return mb.Benchmark.from_splits(bags[: len(bags) // 2], bags[len(bags) // 2 :], name="own")


@pytest.mark.parametrize("text", RULES)
def test_evidence_is_the_sign_of_the_shapley_value(text):
    rule = parse_rule(text, {str(number): number for number in range(10)})
    for classes in np.random.RandomState(0).choice([3, 3, 4, 5, 6], (12, 4)):
        orders = np.array([*permutations(range(4))])
        prefixes = [classes[order[:size]] for order in orders for size in range(1, 5)]
        truths = rule.label(np.concatenate(prefixes), np.array([*map(len, prefixes)]))
        empty = rule.label(np.array([9]), np.array([1]))[0]
        gains = np.diff(truths.reshape(-1, 4).astype(float), prepend=float(empty))
        shapley = np.bincount(orders.ravel(), gains.ravel()).round(9)
        assert evidence_under(rule, classes, np.array([4])).tolist() == np.sign(shapley).tolist()


def test_a_three_speaks_against_its_absence_and_models_never_see_that():
    test = mb.load("digits_absence_3").test
    np.testing.assert_array_equal(test.evidence, -1 * np.isin(test.instance_classes, (3, 4)))
    result = mb.evaluate(Total(), "digits_absence_3", explain="alone")
    assert result.scores["evidence_auroc"].item() == 0.5


@pytest.mark.parametrize("how", ["alone", "occlusion"])
def test_both_explainers_find_what_each_instance_adds_in_any_batches(how, monkeypatch):
    monkeypatch.setattr(explainers, "_BATCH_BYTES", 500)
    benchmark = split_of(planted(40))
    result = mb.evaluate(Total(), benchmark, explain=how)
    np.testing.assert_allclose(result.instance_scores(), benchmark.test.instances[:, 0], atol=1e-4)
    assert result.scores["evidence_auroc"].item() > 0.95


def test_occlusion_leaves_runs_out_of_a_large_bag():
    random = np.random.RandomState(0)
    bags = mb.Bags.from_arrays(random.normal(size=(8, 640, 1)), [0, 1] * 4)
    scores = mb.evaluate(Total(), split_of(bags), explain="occlusion").instance_scores()
    expected = bags[4:].instances.reshape(-1, 10).sum(1).repeat(10)
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_faithfulness_is_rescored_from_the_stored_removals():
    benchmark = split_of(planted(200))
    results = {
        how: mb.evaluate(Total(), benchmark, explain=how, faithfulness=True, out=how)
        for how in ("alone", "random")
    }
    for how, result in results.items():
        pd.testing.assert_frame_equal(mb.score(how), result.scores)
    table = mb.report(results, metric="aopcr").scores
    assert table["verdict"].tolist() == ["best", "behind"]
    assert table["low"].iloc[1] < 0 < table["high"].iloc[1] < table["low"].iloc[0]


def test_instances_go_in_the_order_in_which_they_support_the_prediction():
    values = np.array([5.0, 1, 3, -1])[:, None]
    bags = mb.Bags.from_arrays([values + 9, values - 9, values, -values], [1, 0, 1, 0])
    benchmark = mb.Benchmark.from_splits(bags[:2], bags[2:])
    (run,) = mb.evaluate(Total(), benchmark, explain="alone", faithfulness=True).submission.repeats
    assert run.removal_scores[:, 0].tolist() == [[8] + [3] * 5 + [0] * 5] * 2


def test_a_resumed_run_adds_the_removals_and_refuses_another_explainer():
    benchmark = split_of(planted(40))
    assert mb.evaluate(Total(), benchmark, explain="alone", out="run").scores["aopcr"].isna().all()
    again = mb.evaluate(Total(), benchmark, explain="alone", faithfulness=True, out="run")
    assert again.scores["aopcr"].item() > 0
    with pytest.raises(mb.MilBenchmarksError, match="explain"):
        mb.evaluate(Total(), benchmark, explain="occlusion", out="run")


def test_abmil_gives_its_attention_and_other_models_say_that_they_have_none():
    pytest.importorskip("torch")
    benchmark = split_of(planted(40))
    weights = mb.evaluate("abmil", benchmark, explain="attention").instance_scores()
    np.testing.assert_allclose(np.add.reduceat(weights, benchmark.test.offsets[:-1]), 1, atol=1e-3)
    with pytest.raises(mb.MilBenchmarksError, match=r"attention\(bags\)"):
        mb.evaluate(Total(), benchmark, explain="attention")
