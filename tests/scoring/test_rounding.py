"""Class scores are rounded to save room, where no figure can tell."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from support import ROOT

import mil_benchmarks as mb
from mil_benchmarks.scoring.predictions import RepeatPredictions, _rounded_in_order

NEAR_A_THRESHOLD = st.builds(
    float.__add__, st.sampled_from([0.0, 0.5, 1.0]), st.floats(-1e-7, 1e-7)
)


@given(st.lists(NEAR_A_THRESHOLD | st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_every_order_tie_and_side_of_a_threshold_is_kept(values):
    rounded = _rounded_in_order(np.array(values))
    assert np.isfinite(rounded).all()
    assert np.array_equal(rankdata([*rounded, 0, 0.5, 1]), rankdata([*values, 0, 0.5, 1]))


def test_a_networks_predictions_shrink_by_a_third_and_keep_their_figures():
    published = ROOT / "leaderboard" / "abmil-tuned"
    before = mb.Result.load(published).scores
    submission = mb.Result.load(published).submission
    for each in submission.repeats:
        each.round_class_scores()
    mb.Result(submission.manifest, submission.repeats).save("small")
    after = mb.score("small")
    assert after.drop(columns="brier").equals(before.drop(columns="brier"))
    np.testing.assert_allclose(after["brier"], before["brier"], rtol=0, atol=1e-7)
    size = Path("small/predictions.parquet").stat().st_size
    assert size < 2 / 3 * (published / "predictions.parquet").stat().st_size


class Thirds(mb.reference_models.Constant):
    def predict_proba(self, bags):
        return np.tile([1 / 3, 2 / 3], (len(bags), 1))


def test_a_run_is_rounded_so_that_its_folder_holds_exactly_its_result():
    result = mb.evaluate(Thirds(), "digits_standard_3", out="run")
    assert set(result.predictions["score_1"]) == {float(np.float32(2 / 3))}
    pd.testing.assert_frame_equal(mb.score("run"), result.scores, check_exact=True)


def test_your_own_benchmark_stays_exact(small):
    assert set(mb.evaluate(Thirds(), small).predictions["score_1"]) == {2 / 3}


@pytest.mark.parametrize("has_groups", [False, True])
def test_bags_with_groups_stay_exact(has_groups):
    truth = mb.evaluate("constant", "digits_standard_3").submission.repeats[0].ground_truth
    groups = np.arange(len(truth.ids)) // 2 if has_groups else None
    run = RepeatPredictions(replace(truth, groups=groups), 0, 0, np.array([[1 / 3, 2 / 3]]))
    run.round_class_scores()
    assert (run.class_scores[0, 0] == 1 / 3) == has_groups
