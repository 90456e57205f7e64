"""Models that turn each bag into one vector, and classify that."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, mean_per_bag

from ..common.features import distance_blocks, gaussian, squared_lengths
from ..common.parameters import seed_from
from .bag_level import BagLevelClassifier, check_dense_size
from .search import Trial, Values

_MOST_MINIMA = 2**22
_LEAST_PIECE = 1024


class Miles(BagLevelClassifier):
    """MILES (Chen, Bi and Wang 2006): a sparse linear SVM on a bag's nearness to each instance.

    The SVM has the paper's L1 penalty, with liblinear's squared hinge loss.

    Parameters
    ----------
    gamma : float or list of float
        How narrow the Gaussian kernel is. A list is searched inside the training bags.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled. "auto" gives pixels and sparse counts one common factor, and
        standardises other features.
    inner_folds : int
        The number of folds in the search.
    random_state : int, RandomState or None
        It seeds the inner folds and anything else that is random.

    Attributes
    ----------
    best_params_ : dict
        The values that the search chose.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> Miles().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25, 3.0),
        C: Values = (0.5, 4.0),
        class_weight: str | None = None,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.gamma = gamma
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit_vectors(self, bags: Bags, positive: Array) -> None:
        check_dense_size(self, len(bags), len(bags.instances), "bags by instances")
        nearest = nearest_in_each_bag(bags, bags.instances)

        def train(embedded: Array, chosen: Array, C: float) -> tuple[Array, Array, float]:
            concepts = np.flatnonzero(np.repeat(chosen, bags.sizes))
            features = embedded[chosen].take(concepts, axis=1)
            weights, bias = _sparse_svm(
                features, positive[chosen], C, self.class_weight, seed_from(self.random_state)
            )
            return concepts[weights != 0], weights[weights != 0], bias

        def trial(embedded: Array, chosen: Array, C: float) -> Array:
            concepts, weights, bias = train(embedded, chosen, C)
            return np.asarray(embedded[:, concepts] @ weights + bias)

        gamma, C = self._search(bags, positive, lambda g: partial(trial, gaussian(nearest, g)))
        everything = np.ones(len(bags), bool)
        concepts, self.weights_, self.bias_ = train(gaussian(nearest, gamma), everything, C)
        self.concepts_ = bags.instances[concepts]

    def _score_vectors(self, bags: Bags) -> Array:
        embedded = gaussian(nearest_in_each_bag(bags, self.concepts_), self.best_params_["gamma"])
        return np.asarray(embedded @ self.weights_ + self.bias_)


class BagOfWords(BagLevelClassifier):
    """A histogram of k-means words (Csurka et al. 2004), and an SVM with the Hellinger kernel.

    Parameters
    ----------
    words : int or list of int
        The number of k-means clusters. A list is searched.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled. "auto" gives pixels and sparse counts one common factor, and
        standardises other features.
    inner_folds : int
        The number of folds in the search.
    random_state : int, RandomState or None
        It seeds the inner folds and anything else that is random.

    Attributes
    ----------
    best_params_ : dict
        The values that the search chose.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> BagOfWords().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    _GRID = ("words", "C")

    def __init__(
        self,
        *,
        words: Values = (64, 16, 200),
        C: Values = (1.0, 10.0),
        class_weight: str | None = None,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.words = words
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit_vectors(self, bags: Bags, positive: Array) -> None:
        codebooks = {words: self._codebook(bags, words) for words in self.search_grid["words"]}
        roots = {words: _root_histograms(bags, book) for words, book in codebooks.items()}
        words, C = self._search(
            bags, positive, lambda w: partial(self._kernel_trial, roots[w] @ roots[w].T, positive)
        )
        kernel = roots[words] @ roots[words].T
        of_bags, self.bias_ = self._kernel_svm(kernel, positive, np.ones(len(bags), bool), C)
        self.codebook_ = codebooks[words]
        self.weights_ = of_bags @ roots[words]

    def _score_vectors(self, bags: Bags) -> Array:
        return np.asarray(_root_histograms(bags, self.codebook_) @ self.weights_ + self.bias_)

    def _codebook(self, bags: Bags, words: float) -> Array:
        count = int(np.clip(words, 1, len(bags.instances)))
        seed = seed_from(self.random_state)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct points than words.
            means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=seed)
            return np.asarray(means.fit(bags.instances).cluster_centers_)


class MInD(BagLevelClassifier):
    """MInD (Cheplygina, Tax and Loog 2015): a linear SVM on a bag's distance to each training bag.

    For each instance of a bag, take the least distance to the other bag, raised to `power`. The
    distance between the bags is the mean of those.

    Parameters
    ----------
    power : float or list of float
        The power of the distance. The paper uses 2. A list is searched.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled. "auto" gives pixels and sparse counts one common factor, and
        standardises other features.
    inner_folds : int
        The number of folds in the search.
    random_state : int, RandomState or None
        It seeds the inner folds and anything else that is random.

    Attributes
    ----------
    best_params_ : dict
        The values that the search chose.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> MInD().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    _GRID = ("power", "C")

    def __init__(
        self,
        *,
        power: Values = (2.0, 1.0),
        C: Values = (10.0, 1.0, 100.0),
        class_weight: str | None = None,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.power = power
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit_vectors(self, bags: Bags, positive: Array) -> None:
        powers = self.search_grid["power"]
        distances = dict(zip(powers, _bag_distances(bags, bags, powers), strict=True))

        def fitter(power: float, chosen: Array) -> Callable[[float], tuple[Array, float]]:
            """From `C` to the weights and the bias. All values share the costly kernel."""
            centre = distances[power][chosen][:, chosen].mean(0)
            features = distances[power][:, chosen] - centre
            variance = squared_lengths(features[chosen]).mean() or 1
            kernel = features @ features.T / variance

            def fit(C: float) -> tuple[Array, float]:
                of_bags, bias = self._kernel_svm(kernel, positive, chosen, C)
                weights = of_bags @ features / variance
                return weights, bias - weights @ centre

            return fit

        def prepare(power: float) -> Trial:
            of_fold = lru_cache(1)(lambda mask: fitter(power, np.frombuffer(mask, bool)))

            def trial(chosen: Array, C: float) -> Array:
                weights, bias = of_fold(chosen.tobytes())(C)
                return np.asarray(distances[power][:, chosen] @ weights + bias)

            return trial

        power, C = self._search(bags, positive, prepare)
        self.weights_, self.bias_ = fitter(power, np.ones(len(bags), bool))(C)
        self.support_ = bags.instances
        self.support_sizes_ = bags.sizes

    def _score_vectors(self, bags: Bags) -> Array:
        prototypes = Bags(self.support_, self.support_sizes_)
        (distances,) = _bag_distances(bags, prototypes, [self.best_params_["power"]])
        return np.asarray(distances @ self.weights_ + self.bias_)


def nearest_in_each_bag(bags: Bags, points: Array) -> Array:
    """`(bags, points)`: the squared distance from each point to the bag's nearest instance."""
    nearest = np.full((len(bags), len(points)), np.inf, np.float32)
    bag_of = np.repeat(np.arange(len(bags)), bags.sizes)
    for rows, distances in distance_blocks(bags.instances, points):
        for bag in range(bag_of[rows.start], bag_of[rows.stop - 1] + 1):
            start, stop = np.maximum(bags.offsets[bag : bag + 2] - rows.start, 0)
            np.minimum(nearest[bag], distances[start:stop].min(0), out=nearest[bag])
    return nearest


def _bag_distances(bags: Bags, prototypes: Bags, powers: list[float]) -> list[Array]:
    """`(bags, prototypes)` for each power. Only some bags' minima are in memory at a time."""
    piece_of = bags.offsets[:-1] // max(_LEAST_PIECE, _MOST_MINIMA // len(prototypes))
    rows: list[list[Array]] = [[] for _ in powers]
    for piece in (bags[piece_of == number] for number in np.unique(piece_of)):
        nearest = nearest_in_each_bag(prototypes, piece.instances)
        for own, power in zip(rows, powers, strict=True):
            own.append(mean_per_bag(nearest.T ** (power / 2), piece.offsets).astype(np.float64))
    return [np.concatenate(own) for own in rows]


def _root_histograms(bags: Bags, codebook: Array) -> Array:
    word = np.concatenate([d.argmin(1) for _, d in distance_blocks(bags.instances, codebook)])
    counts = np.zeros((len(bags), len(codebook)))
    np.add.at(counts, (np.repeat(np.arange(len(bags)), bags.sizes), word), 1)
    return np.asarray(np.sqrt(counts / bags.sizes[:, None]))


def _sparse_svm(
    features: Array, positive: Array, C: float, class_weight: str | None, seed: int
) -> tuple[Array, float]:
    """Fit a linear SVM with an L1 penalty.

    Most weights stay zero, so liblinear is given only the columns whose gradient shows that they
    may need a weight.
    """
    centre = features.mean(0)
    features = features - centre
    signs = np.where(positive, 1, -1).astype(np.float32)
    worth = compute_sample_weight(class_weight, positive).astype(np.float32)
    weights = np.zeros(features.shape[1])
    bias = float((worth * signs).mean())
    solver = LinearSVC(
        penalty="l1",
        dual=False,
        C=C,
        class_weight=class_weight,
        tol=1e-3,
        max_iter=200,
        intercept_scaling=10,
        random_state=seed,
    )
    margins = signs * bias
    for _ in range(6):
        pull = np.abs(
            2 * C * (worth * signs * np.maximum(0, 1 - margins)).astype(np.float32) @ features
        )
        asking = np.flatnonzero((pull > 1.1) & (weights == 0))
        if not len(asking):
            break
        columns = np.union1d(np.flatnonzero(weights), asking[np.argsort(-pull[asking])[:100]])
        with warnings.catch_warnings(), config_context(assume_finite=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            solver.fit(features[:, columns], positive)
        weights[columns], bias = solver.coef_[0], float(solver.intercept_[0])
        margins = signs * (features[:, columns] @ weights[columns] + bias)
    return weights, bias - float(weights @ centre)
