"""Searches, wrappers and calibrations, as users write them with scikit-learn."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import cohen_kappa_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skops.io import dumps
from support import of_kind, planted, python

import mil_benchmarks as mb
from mil_benchmarks.core.bags import replaced
from mil_benchmarks.reference_models import PooledForest, PooledLogistic, get_model
from mil_benchmarks.reference_models.common import skops_files


def means(bags):
    return np.array([bag.mean(0) for bag in bags])


def halves(bags, **options):
    return mb.Benchmark.from_bags(bags, folds=2, repeats=1, **options)


class Leaning(ClassifierMixin, BaseEstimator):
    """One setting ranks well and labels badly, and the other labels well and ranks badly."""

    def __init__(self, ranks=False):
        self.ranks = ranks

    def fit(self, bags, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, bags):
        scores = means(bags)[:, 0]
        return scores + 99 if self.ranks else np.sign(scores)

    def predict(self, bags):
        return (self.decision_function(bags) > 0).astype(int)


def test_a_search_selects_on_the_headline_unless_it_is_told():
    def chosen(**options):
        search = GridSearchCV(Leaning(), {"ranks": [False, True]}, cv=2, **options)
        piped = make_pipeline(FunctionTransformer(), search)
        return set(mb.evaluate(piped, halves(of_kind("classes", 200))).best_params["ranks"])

    assert chosen() == {True}
    assert chosen(scoring="accuracy") == {False}


@pytest.mark.filterwarnings("error")
def test_a_model_of_several_kinds_is_a_regressor_on_numbers():
    bags = of_kind("regression")
    assert is_regressor(PooledForest(trees=2).fit(bags))
    assert is_classifier(PooledForest(trees=2).fit(planted()))
    search = GridSearchCV(PooledForest(), {"trees": [1, 20]}, scoring="r2", cv=3)
    counts = replaced(bags, labels=bags.labels.round())
    assert set(mb.evaluate(search, halves(counts)).best_params["trees"]) == {20}


@pytest.mark.filterwarnings("ignore")
def test_a_search_that_scored_nothing_fails():
    search = GridSearchCV(PooledForest(), {"trees": [1, 2]}, scoring="roc_auc")
    with pytest.raises(mb.MilBenchmarksError, match="scored no candidate with 'roc_auc'"):
        mb.evaluate(search, halves(of_kind("regression")))


def test_scorers_agree_with_scikit_learns():
    bags = of_kind("classes")
    words = np.where(bags.labels, "tumour", "normal")
    model = PooledLogistic().fit(bags, words)
    expected = roc_auc_score(words, model.decision_function(bags))
    assert mb.scorer("auroc")(model, bags, words) == pytest.approx(expected)
    assert mb.scorer("accuracy")(model, list(bags), words) == model.score(bags, words)
    numbers = of_kind("regression")
    model = get_model("pooled-ridge").fit(numbers)
    expected = -mean_absolute_error(numbers.labels, model.predict(numbers))
    assert mb.scorer("mae")(model, numbers, numbers.labels) == pytest.approx(expected)
    grades = of_kind("ordinal")
    model = LogisticRegression().fit(means(grades), grades.labels)
    expected = cohen_kappa_score(grades.labels, model.predict(means(grades)), weights="quadratic")
    found = mb.scorer("quadratic_kappa")(model, means(grades), grades.labels)
    assert found == pytest.approx(expected)


class Wrapper(BaseEstimator):
    def __init__(self, is_binary=False):
        self.is_binary = is_binary

    def fit(self, bags, y):
        self.inner_ = LogisticRegression().fit(means(bags), y == 1 if self.is_binary else y)
        return self

    def predict(self, bags):
        return self.inner_.predict(means(bags))

    def predict_proba(self, bags):
        return self.inner_.predict_proba(means(bags))


@pytest.mark.parametrize(
    ("model", "is_apart"),
    [
        (Wrapper(), False),
        (make_pipeline(FunctionTransformer(means), LogisticRegression()), False),
        (Wrapper(is_binary=True), True),
        (PooledLogistic(), True),
    ],
)
def test_all_classes_are_learned_at_once_or_the_result_says_so(model, is_apart):
    result = mb.evaluate(model, halves(of_kind("ordinal")), keep_models=True, out="run")
    assert {hasattr(each, "estimators_") for each in result.models.values()} == {is_apart}
    assert ("one against the rest" in mb.Result.load("run").protocol) == is_apart
    assert result.scores["auroc"].item() > 0.7


@pytest.mark.parametrize("name", ["pooled-logistic", "pooled-forest", "mi-kernel", "abmil", "own"])
@pytest.mark.parametrize("case", ["no bag has a grade", "two of four", "one positive"])
@pytest.mark.filterwarnings("ignore")
def test_a_class_that_training_lacks_fails_nothing(name, case):
    if name == "abmil":
        pytest.importorskip("torch")
    model = make_pipeline(FunctionTransformer(means), LogisticRegression())
    if name != "own":
        model = get_model(name)
    if case == "one positive":
        bags = of_kind("multilabel")
        bags = replaced(
            bags, labels=np.c_[bags.labels, np.arange(60) == 7], label_names=list("abc")
        )
    else:
        bags = of_kind("ordinal")
        grades = np.array([0, 1, 3] if case == "no bag has a grade" else [0, 0, 3])[bags.labels]
        bags = replaced(bags, labels=grades, label_names=list("abcd"))
    saves = name.startswith("pooled")
    result = mb.evaluate(model, halves(bags), out="run", save_models=saves)
    assert not result.failures
    assert result.scores["value"].item() > 0.45
    if saves:
        assert len(mb.Predictor.load("run").predict(bags)) == 60


def test_a_model_that_predicts_times_is_refused():
    class Times(BaseEstimator):
        kinds = ("survival",)

        def __init__(self, sign=1):
            self.sign = sign

        def fit(self, bags, y):
            self.inner_ = LinearRegression().fit(means(bags), np.log(y["time"]))
            return self

        def predict(self, bags):
            return self.sign * self.inner_.predict(means(bags))

    own = halves(of_kind("survival"))
    with pytest.raises(mb.MilBenchmarksError, match="return minus that time"):
        mb.evaluate(Times(), own)
    assert mb.evaluate(Times(-1), own).scores["c_index"].item() > 0.7
    assert mb.evaluate(Times(), own, allow="reversed_scores").scores["c_index"].item() < 0.3


@pytest.mark.parametrize(
    "model",
    [
        PooledForest(trees=5),
        CalibratedClassifierCV(PooledLogistic(), cv=2),
        GridSearchCV(CalibratedClassifierCV(PooledForest(trees=3), cv=2), {"ensemble": [True]}),
    ],
)
def test_estimators_are_saved_without_pickle(model):
    bags = replaced(planted(60), groups=np.arange(60) // 3)
    own = mb.Benchmark.from_splits(bags[:45], bags[45:])
    result = mb.evaluate(model, own, out="run", save_models=True)
    answers = mb.Predictor.load("run").predict(own.test)
    assert answers["score"].tolist() == pytest.approx(result.predictions["score"].tolist())
    assert b"\x80\x04\x95" not in Path("run/models.zip").read_bytes()
    assert zipfile.is_zipfile("run/models.zip")


@pytest.mark.parametrize(
    "model",
    [
        Wrapper(),
        CalibratedClassifierCV(get_model("abmil")),
        make_pipeline(FunctionTransformer(means), LogisticRegression()),
    ],
)
def test_what_cannot_be_saved_is_refused_before_any_work(model):
    with pytest.raises(mb.MilBenchmarksError, match="cannot be saved without pickle"):
        mb.evaluate(model, "digits_standard_3", out="run", save_models=True)
    assert not Path("run").exists()


def test_a_saved_estimator_that_names_a_function_is_never_opened():
    with pytest.raises(mb.MilBenchmarksError, match="mkdir, which is never opened"):
        skops_files.from_bytes(dumps(FunctionTransformer(os.mkdir)))


def test_evaluate_leaves_the_environment_as_it_was():
    changed = python("""
import os
os.environ.pop("OMP_WAIT_POLICY", None)
import mil_benchmarks as mb
evaluate = mb.evaluate
before = dict(os.environ)
evaluate("pooled-logistic", "digits_standard_3")
print(sorted(before.items() ^ os.environ.items()))""")
    assert changed == "[]"
