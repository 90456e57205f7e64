"""`MiSim`: the paper's six steps in order."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

from ..base import BagModel
from ..common.features import SCALINGS, training_vectors
from ..common.inner_folds import inner_folds
from ..common.parameters import (
    FLAG,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    Constraints,
    either,
    one_of,
    seed_from,
    whole,
)
from ..svms.gram import Gram, Machine
from ..svms.search import best_threshold
from . import exemplars, ranking, similarity

# Beyond this many exemplars, "auto" means whitening and a graph of limited rank.
MAX_EXACT_EXEMPLARS = 5000
_LIMITED_RANK = 100


class MiSim(BagModel):
    """Discovers the positive instances of the training bags, and fits one SVM to them.

    Only the threshold is fitted by cross-validation. Needs the `numba` extra.

    Parameters
    ----------
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled. "auto" gives pixels and sparse counts one common factor, and
        standardises other features.
    solver : "auto", "svm" or "whitening"
        How the exemplars are fitted. "auto" takes whitening beyond 5,000 exemplars.
    bias : bool
        Whether an exemplar's confidence includes its bias.
    normalise : bool
        Scale each exemplar SVM to unit length, so that its confidence is a distance. The ranks
        stay the same, but the walk then restarts most at exemplars far from the negatives.
    max_rank : int, "auto" or None
        Keep only edges on which both ranks are at most this.
    similarity : "discriminative", "euclidean" or "gaussian"
        The last two are ablations: mutual ranks by distance, and an epsilon-graph.
    consistency : bool
        False is the ablation without quasi-cliques.
    ranking : "walk" or "degree"
        Degree is an ablation.
    rescale : "global" or "bag"
        Over which instances the scores are stretched to 0..1.
    cutoff : float
        Instances that score above it are positive, as is each bag's highest.
    kernel : "rbf" or "linear"
        The kernel of the final SVM.
    gamma, C : float
        How narrow that kernel is, and the cost of a training error.
    inner_folds : int
        The number of folds that set the threshold.
    random_state : int, RandomState or None
        It seeds those folds.

    Attributes
    ----------
    discovered_ : array of int
        The rows of the training `bags.instances` that were taken as positive.
    training_scores_ : array
        Each training instance's score in 0..1; NaN in negative bags.
    graph_ : sparse array
        The edge weights between the instances of the positive bags.
    graph_rows_ : array of int
        The row of `bags.instances` that each node of `graph_` is.
    threshold_ : float

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> MiSim().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    CONSTRAINTS: ClassVar[Constraints] = {
        "scaling": one_of(*SCALINGS),
        "solver": one_of("auto", "svm", "whitening"),
        "bias": FLAG,
        "normalise": FLAG,
        "max_rank": either(whole(1), one_of("auto", None)),
        "similarity": one_of("discriminative", "euclidean", "gaussian"),
        "consistency": FLAG,
        "ranking": one_of("walk", "degree"),
        "rescale": one_of("global", "bag"),
        "cutoff": SHARE,
        "kernel": one_of("rbf", "linear"),
        "gamma": POSITIVE,
        "C": POSITIVE,
        "inner_folds": whole(2, 100),
        "random_state": RANDOM_STATE,
    }
    extra = "numba"

    def __init__(
        self,
        *,
        scaling: str = "auto",
        solver: str = "auto",
        bias: bool = False,
        normalise: bool = True,
        max_rank: int | str | None = "auto",
        similarity: str = "discriminative",
        consistency: bool = True,
        ranking: str = "walk",
        rescale: str = "global",
        cutoff: float = 0.9,
        kernel: str = "rbf",
        gamma: float = 1.0,
        C: float = 1.0,
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.scaling = scaling
        self.solver = solver
        self.bias = bias
        self.normalise = normalise
        self.max_rank = max_rank
        self.similarity = similarity
        self.consistency = consistency
        self.ranking = ranking
        self.rescale = rescale
        self.cutoff = cutoff
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit(self, bags: Bags) -> None:
        positive = np.asarray(bags.labels) == 1
        self.scaling_, bags, given_row = training_vectors(bags, self.scaling)
        scores, self.graph_ = discover(self, bags, positive)
        nodes = np.flatnonzero(np.repeat(positive, bags.sizes))
        chosen = nodes[ranking.select(scores, bags[positive].offsets, self.cutoff)]
        self.graph_rows_ = given_row[nodes]
        self.discovered_ = np.sort(given_row[chosen])
        self.training_scores_ = np.full(len(given_row), np.nan)
        self.training_scores_[self.graph_rows_] = scores

        gram = Gram(bags.instances, self.gamma if self.kernel == "rbf" else None)
        out_of_fold = np.zeros(len(bags))
        folds = inner_folds(bags, self.inner_folds, seed_from(self.random_state))
        for held in folds:
            out_of_fold[held] = final_svm(gram, bags, positive, chosen, ~held, self.C)[1][held]
        self.threshold_ = best_threshold(out_of_fold, positive) if folds else 0.0
        self.machine_ = final_svm(gram, bags, positive, chosen, np.ones(len(bags), bool), self.C)[0]

    def _scores(self, bags: Bags) -> Array:
        return np.maximum.reduceat(self._instance_scores(bags), bags.offsets[:-1])

    def _instance_scores(self, bags: Bags) -> Array:
        return self.machine_.scores(self.scaling_.apply(bags.instances)) - self.threshold_


def discover(model: MiSim, bags: Bags, positive: Array) -> tuple[Array, csr_array]:
    """Steps 1 to 5: a score in 0..1 for each instance of the positive bags, and their graph."""
    from .cliques import consistency

    positives = bags[positive].instances
    negatives = bags[~positive].instances
    is_large = len(positives) > MAX_EXACT_EXEMPLARS
    if model.solver == "whitening" or (model.solver == "auto" and is_large):
        classifiers = exemplars.whitened_exemplars(positives, negatives)
    else:
        classifiers = exemplars.exemplar_svms(positives, negatives)
        if model.normalise:
            classifiers /= np.linalg.norm(classifiers[:, :-1], axis=1)[:, None].clip(1e-6)
    if not model.bias:
        classifiers[:, -1] = 0

    by_size = _LIMITED_RANK if is_large else None
    max_rank = by_size if isinstance(model.max_rank, str) else model.max_rank
    if model.similarity == "discriminative":
        graph = similarity.discriminative_similarity(classifiers, positives, negatives, max_rank)
    else:
        graph = similarity.gaussian_similarity(
            positives, max_rank or _LIMITED_RANK, epsilon_graph=model.similarity == "gaussian"
        )
    if model.consistency:
        graph = ranking.edge_weights(graph, consistency(graph))
    if model.ranking == "walk":
        scores = ranking.random_walk(graph, similarity.self_confidences(classifiers, positives))
    else:
        scores = graph.sum(0)
    offsets = bags[positive].offsets if model.rescale == "bag" else None
    return ranking.rescaled(scores, offsets), graph


def final_svm(
    gram: Gram, bags: Bags, positive: Array, chosen: Array, train: Array, C: float
) -> tuple[Machine, Array]:
    """Step 6, on the bags in the mask `train`: the SVM, and its score for every bag."""
    chosen = chosen[np.repeat(train, bags.sizes)[chosen]]
    negatives = np.flatnonzero(np.repeat(train & ~positive, bags.sizes))
    labels = np.repeat([False, True], [len(negatives), len(chosen)])
    machine, scores = gram.fit(np.append(negatives, chosen), labels, C, class_weight="balanced")
    return machine, np.maximum.reduceat(scores, bags.offsets[:-1])
