"""Saved results are reused silently only for a model that is shown to be the same."""

import os
import shutil
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, python
from toy_models import MeanScore, Transformed

import mil_benchmarks as mb
from mil_benchmarks.evaluation.identity import object_digests
from mil_benchmarks.evaluation.identity.describe import digests_of
from mil_benchmarks.reference_models import PooledLogistic

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Scale:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, values):
        factors = np.asarray(self.factor).ravel()
        return values * factors[500 % len(factors)]

    def method(self, values):
        return self(values)


def closure(factor):
    return lambda values: values * factor


def reading_a_global(factor):
    namespace = {"FACTOR": factor, "__name__": "__main__"}
    exec("def scale(values): return values * FACTOR", namespace)
    return namespace["scale"]


def in_a_long_table(factor):
    return Scale(pd.DataFrame({"x": np.where(np.arange(1000) == 500, factor, 0)}))


def in_a_tensor(factor):
    return Scale(pytest.importorskip("torch").tensor(np.where(np.arange(2000) == 500, factor, 0)))


PARAMETERS = {
    "object": Scale,
    "closure": closure,
    "method": lambda factor: Scale(factor).method,
    "default": lambda factor: lambda values, factor=factor: values * factor,
    "code": lambda factor: (lambda values: values) if factor == 1 else (lambda values: -values),
    "partial": lambda factor: partial(Scale.method, Scale(factor)),
    "global": reading_a_global,
    "table": in_a_long_table,
    "tensor": in_a_tensor,
}


@pytest.mark.parametrize("make", PARAMETERS.values(), ids=PARAMETERS)
def test_a_parameter_that_prints_the_same_is_told_by_its_contents(small, make):
    mb.evaluate(Transformed(make(1)), small, repeats=1, out="out")
    with pytest.raises(mb.MilBenchmarksError, match="transform has other contents"):
        mb.evaluate(Transformed(make(-1)), small, out="out")
    assert mb.evaluate(Transformed(make(1)), small, out="out").scores["complete"].item()


def test_a_new_process_resumes_a_script_without_doubts():
    script = """
import warnings, numpy as np, mil_benchmarks as mb, toy_models
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
warnings.simplefilter("error", UserWarning)
KINDS = {"a", "b", "c"}
class Mine(toy_models.Transformed):
    def predict(self, bags):
        return super().predict(bags) & ("a" in KINDS)
step = mb.InstanceTransformer(FunctionTransformer(np.sqrt))
model = make_pipeline(step, Mine(lambda x: x * (len(KINDS) in {3, "x", "y"})))
print(len(mb.evaluate(model, "digits_standard_%d", out="out").scores))"""
    assert [python(script % n, PYTHONHASHSEED=str(n)) for n in (1, 2)] == ["1", "2"]


def test_what_cannot_be_compared_is_refused_unless_it_is_allowed(small):
    lock = threading.Lock()
    model = Transformed(lambda values: values * (not lock.locked()))
    mb.evaluate(model, small, repeats=1, out="out")
    with pytest.raises(mb.MilBenchmarksError, match="transform cannot be compared.*overwrite=True"):
        mb.evaluate(model, small, out="out")
    mb.evaluate(model, small, out="out", allow="unchecked_resume")
    assert "unchecked_resume" in mb.Result.load("out").protocol


def test_changed_code_is_refused_until_the_folder_is_overwritten(small):
    class Mine(MeanScore):
        def predict(self, bags):
            return self.decision_function(bags) > 0

    mb.evaluate(Mine(), small, out="out")
    Path("out/notes.txt").write_text("mine")
    Mine.predict = lambda self, bags: np.zeros(len(bags))
    with pytest.raises(mb.MilBenchmarksError, match="the model's code has changed since"):
        mb.evaluate(Mine(), small, seeds=[0, 1], out="out")
    mb.evaluate(Mine(), small, seeds=[1], out="out", overwrite=True)
    found = mb.Result.load("out").predictions
    assert (set(found["seed"]), set(found["prediction"])) == ({1}, {0})
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_file_that_a_parameter_names_is_compared(small):
    class Reading(MeanScore):
        def __init__(self, weights=None):
            self.weights = weights

        def fit(self, bags, y):
            self.cut_ = float(Path(self.weights).read_text())
            return self

    Path("weights.txt").write_text("0")
    mb.evaluate(Reading("weights.txt"), small, repeats=1, out="out")
    Path("weights.txt").write_text("1")
    with pytest.raises(
        mb.MilBenchmarksError, match="the file that is named by weights has changed"
    ):
        mb.evaluate(Reading("weights.txt"), small, out="out")


def test_a_reference_model_is_known_by_its_revision_and_not_by_its_code(small, monkeypatch):
    mb.evaluate("pooled-logistic", small, repeats=1, out="out")
    real = PooledLogistic.fit
    monkeypatch.setattr(PooledLogistic, "fit", lambda *given: real(*given))
    mb.evaluate("pooled-logistic", small, out="out")
    monkeypatch.setattr(PooledLogistic, "revision", 2)
    with pytest.raises(mb.MilBenchmarksError, match="PooledLogistic predicts otherwise"):
        mb.evaluate("pooled-logistic", small, out="out")


def test_a_published_entry_of_an_earlier_release_resumes(tmp_path):
    pytest.importorskip("torch")
    shutil.copytree(ROOT / "leaderboard" / "abmil", "abmil")
    assert "musk1" in mb.evaluate("abmil", "musk1", out="abmil").scores.index


def test_libraries_are_not_the_users_code():
    assert digests_of(PooledLogistic()) == {}
    digester = object_digests.Digester()
    digester.note_class(pytest.MonkeyPatch)
    assert not digester.own_classes
    assert digester.installed_classes == {"_pytest.monkeypatch"}


def test_failed_seeds_leave_the_result_incomplete_until_they_are_run(small, monkeypatch):
    class Fragile(MeanScore):
        def fit(self, bags, y):
            assert not (self.random_state and os.environ["FRAGILE"])
            return super().fit(bags, y)

    monkeypatch.setenv("FRAGILE", "yes")
    with pytest.warns(UserWarning, match="16 of 24 tasks failed"):
        mb.evaluate(Fragile(), small, seeds=[0, 1, 2], out="out")
    saved = mb.Result.load("out")
    assert not saved.scores["complete"].item()
    assert "failed on small (seed 1, 2)" in saved.protocol
    assert "is incomplete" in mb.report(saved).notes
    monkeypatch.setenv("FRAGILE", "")
    assert mb.evaluate(Fragile(), small, seeds=[1, 2], out="out").scores["complete"].item()


def test_tasks_that_have_lost_their_owner_are_not_reused(small, monkeypatch):
    monkeypatch.setenv("FAULT", f"raise:{next(small.splits()).train.instances.sum():.3f}")
    with pytest.warns(UserWarning, match="1 of 4 tasks failed"):
        mb.evaluate(MeanScore(5), small, repeats=1, out="out")
    monkeypatch.delenv("FAULT")
    Path("out/tasks/run.json").unlink()
    found, expected = (mb.evaluate(MeanScore(), small, repeats=1, out=out) for out in ("out", None))
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
