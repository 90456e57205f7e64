"""A short run of the simulations in benchmarks/. Its bounds are wider by twice its own error."""

import runpy

import pytest
from support import ROOT

METRICS = runpy.run_path(str(ROOT / "benchmarks" / "calibration_metrics.py"))
OVERLAP = runpy.run_path(str(ROOT / "benchmarks" / "calibration_overlap.py"))


@pytest.mark.parametrize("world", [name for name in METRICS["WORLDS"] if "30" not in name])
def test_every_metrics_test_and_interval_are_calibrated(world):
    protocol = METRICS["PROTOCOLS"]["train/test, patients"]
    for name, (rejected, covered) in METRICS["simulate"](
        METRICS["WORLDS"][world], protocol, 150
    ).items():
        assert rejected <= 0.125, name
        assert covered >= 0.875, name


def test_shared_instances_are_corrected_for_or_get_no_verdict():
    has_verdict, rejected, ignoring = OVERLAP["simulate"](1000, 10, 600, 100)
    assert has_verdict == 1
    assert rejected <= 0.135 < 0.25 < ignoring
    assert OVERLAP["simulate"](250, 100, 600, 3)[0] == 0


def test_a_model_as_good_as_the_best_is_seldom_called_behind(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    ranking = runpy.run_path(str(ROOT / "benchmarks" / "calibration_ranking.py"))
    ((wronged, _, found, by_holm),) = ranking["simulate"](40, [10])
    assert wronged <= 0.05
    assert found > by_holm > 0
