"""The shared shortcuts against the plain formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC
from support import planted

import mil_benchmarks as mb
from mil_benchmarks import reference_models as models
from mil_benchmarks.reference_models.common import features
from mil_benchmarks.reference_models.svms import bag_level, embeddings, gram, working_sets

TRAIN, TEST = planted(30), planted(10, seed=1)
FIXED = {"gamma": 0.1, "C": 1, "scaling": "none"}


@pytest.fixture(autouse=True)
def _tiny_blocks(monkeypatch):
    monkeypatch.setattr(features, "BLOCK_VALUES", 700)


def gaussian(first, second):
    return np.exp(-0.1 * cdist(first, second, "sqeuclidean"))


def equal_weights(bag):
    return np.ones(len(bag))


def graph_weights(bag):
    distances = 1 - gaussian(bag, bag)
    return 1 / np.sum(distances < distances.mean(), axis=1)


@pytest.mark.parametrize(
    ("model", "weigh"), [(models.MiKernel, equal_weights), (models.MiGraph, graph_weights)]
)
def test_set_kernels(model, weigh):
    def product(a, b):
        return weigh(a) @ gaussian(a, b) @ weigh(b)

    def kernel(bags):
        return [
            [product(a, b) / np.sqrt(product(a, a) * product(b, b)) for b in TRAIN] for a in bags
        ]

    expected = (
        SVC(kernel="precomputed").fit(kernel(TRAIN), TRAIN.labels).decision_function(kernel(TEST))
    )
    assert model(**FIXED).fit(TRAIN).decision_function(TEST) == pytest.approx(expected, abs=5e-3)


def test_mi_svm_is_the_plain_alternation():
    labels = in_positive = np.repeat(TRAIN.labels == 1, TRAIN.sizes)
    for _ in range(10):
        svm = SVC(gamma=0.1).fit(TRAIN.instances, labels)
        scores = np.split(svm.decision_function(TRAIN.instances), TRAIN.offsets[1:-1])
        labels = in_positive & np.concatenate([(s > 0) | (s == s.max()) for s in scores])
    found = models.MiSVM(**FIXED).fit(TRAIN).instance_scores(TEST)
    assert found == pytest.approx(svm.decision_function(TEST.instances), abs=5e-3)


def test_max_svm_is_the_plain_alternation():
    positives, negatives = TRAIN[TRAIN.labels == 1], TRAIN[TRAIN.labels == 0].instances
    witnesses = [bag.mean(0) for bag in positives]
    for _ in range(10):
        svm = SVC(gamma=0.1).fit(
            [*negatives, *witnesses], [0] * len(negatives) + [1] * len(witnesses)
        )
        witnesses = [bag[svm.decision_function(bag).argmax()] for bag in positives]
    found = models.MaxSVM(**FIXED).fit(TRAIN).instance_scores(TEST)
    assert found == pytest.approx(svm.decision_function(TEST.instances), abs=5e-3)


def test_miles_matches_one_sparse_svm_on_all_concepts():
    def embed(bags):
        return np.array([gaussian(bag, TRAIN.instances).max(0) for bag in bags])

    svm = LinearSVC(penalty="l1", dual=False, intercept_scaling=10, tol=1e-6, max_iter=10**5)
    svm.fit(embed(TRAIN) - embed(TRAIN).mean(0), TRAIN.labels)
    expected = svm.decision_function(embed(TEST) - embed(TRAIN).mean(0))
    assert models.Miles(**FIXED).fit(TRAIN).decision_function(TEST) == pytest.approx(
        expected, abs=0.15
    )


def test_mean_of_minima():
    expected = np.array([[cdist(a, b, "sqeuclidean").min(1).mean() for b in TRAIN] for a in TEST])
    assert embeddings._bag_distances(TEST, TRAIN, [2])[0] == pytest.approx(expected, 1e-4)


def test_a_search_shares_one_gram_matrix_per_width(monkeypatch):
    widths, computed = [], gram.Gram._computed
    monkeypatch.setattr(
        gram.Gram, "_computed", lambda self, d: widths.append(self.gamma) or computed(self, d)
    )
    model = models.MiSVM(gamma=(1e4, 1.0)).fit(TRAIN)
    assert widths == [1e4, 1.0, model.best_params_["gamma"]] == [1e4, 1.0, 1.0]


def test_beyond_the_limit_no_dense_matrix_is_built(monkeypatch):
    dense = models.MiSVM(**FIXED).fit(TRAIN).decision_function(TEST)
    for module in (gram, bag_level):
        monkeypatch.setattr(module, "MAX_GRAM_INSTANCES", 10)
    monkeypatch.delattr(gram.Gram, "_computed")
    assert models.MiSVM(**FIXED).fit(TRAIN).decision_function(TEST) == pytest.approx(
        dense, abs=5e-3
    )
    with pytest.raises(mb.MilBenchmarksError, match="the limit is 100 values"):
        models.Miles().fit(TRAIN)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(("gamma", "C"), [(0.1, 1), (1, 10), (0.1, 1e-4), (None, 0.1)])
def test_working_sets_find_the_svm_that_libsvm_finds(monkeypatch, gamma, C, class_weight):
    monkeypatch.setattr(gram, "MAX_GRAM_INSTANCES", 0)
    monkeypatch.setattr(working_sets, "WORKING_SET", 24)
    monkeypatch.setattr(features, "_SUPPORT_PER_PRODUCT", 7)
    vectors = np.vstack([TRAIN.instances, TRAIN.instances[:9]]).astype(np.float32)
    labels = np.append(np.repeat(TRAIN.labels == 1, TRAIN.sizes), [True] * 9)
    rows = np.arange(20, len(vectors))[::-1]
    machine, scores = gram.Gram(vectors, gamma).fit(rows, labels[rows], C, class_weight)
    kernel = {"gamma": gamma} if gamma else {"kernel": "linear"}
    svm = SVC(C=C, class_weight=class_weight, tol=1e-6, **kernel).fit(vectors[rows], labels[rows])
    assert scores == pytest.approx(svm.decision_function(vectors), abs=5e-3)
    assert scores == pytest.approx(machine.scores(vectors), abs=1e-4)


def test_an_svm_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(gram, "MAX_GRAM_INSTANCES", 0)
    monkeypatch.setattr(working_sets, "_MAX_PASSES", 1)
    with pytest.warns(ConvergenceWarning, match="Lower C"):
        models.InstanceSVM(**FIXED).fit(TRAIN)


@pytest.mark.parametrize("kind", ["standard", "centre", "unit"])
def test_scaled_instances_have_a_mean_squared_length_of_one(kind):
    instances = TRAIN.instances * [1, 10, 100, 0, 1, 1] + 0.1
    scaled = features.Scaling.fit(instances, kind).apply(instances)
    assert np.square(scaled).sum(1).mean() == pytest.approx(1)
