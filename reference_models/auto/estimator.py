"""`Auto`: one model for any bags, with nothing to set."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.columns import CATEGORY, Column
from mil_benchmarks.core.described_bags import encoded, in_terms_of
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.threads import in_threads

from ..base import BagModel
from ..common import readings
from ..common.inner_folds import inner_folds
from ..common.parameters import RANDOM_STATE, Constraints, seed_from
from . import targets
from .choice import blend_of
from .explaining import instance_scores
from .grades import Grades
from .learners.learner import Task
from .members import Member, joined
from .pieces import Piece, Reader, common_words
from .recipe import MEMBERS, VIEWS
from .views.view import Blocks, View

_MOST_WORDS = 1000
_MANY_BAGS = 5000
# While one member is fitted.
_BYTES_PER_BAG = 20_000


class Auto(BagModel):
    """One model for any bags and any kind of label, with nothing to set.

    It describes each bag in several ways, fits quick learners to each, and weights them by their
    answers for training bags that they had not seen. Its effort follows from the data's size.
    Training needs the `auto` extra.

    Parameters
    ----------
    random_state : int, RandomState or None

    Attributes
    ----------
    weights_ : dict of str to float
        The members that it chose, the heaviest first. They sum to 1.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> Auto().fit(digits.train[:60]).predict_proba(digits.test).shape
    (116, 2)
    """

    CONSTRAINTS: ClassVar[Constraints] = {"random_state": RANDOM_STATE}
    _READING = readings.LOGITS
    _STREAMS = True
    copies_its_input = True
    kinds = ("classes", "ordinal", "regression", "survival", "multilabel")
    multiclass = True
    extra = "auto"
    views_: list[View]

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _fit(self, bags: Bags) -> None:
        with threadpool_limits(1):  # Each core has a task, and their number changes no result.
            task, members, answers = self._candidates(bags)
            blend = blend_of(answers, task.target)
        chosen = [at for at in np.argsort(-blend.shares, kind="stable") if blend.shares[at]]
        names = list(members)
        self.weights_ = {names[at]: float(blend.shares[at]) for at in chosen}
        self.members_ = [members[name] for name in self.weights_]
        self.factors_ = blend.factors[chosen]
        self.bias_ = blend.bias + task.target.base
        read = {name for member in self.members_ for name in member.blocks}
        self.views_ = [view for view in self.views_ if read.intersection(view.BLOCKS)]
        self.grades_ = None
        if bags.kind == "ordinal":
            held = np.einsum("mbo,mo->b", answers, blend.factors) + self.bias_
            self.grades_ = Grades.fit(held, np.asarray(bags.labels))
        elif isinstance(task.target, targets.Numbers):
            self.factors_ *= task.target.spread
            self.bias_ = self.bias_ * task.target.spread + task.target.centre

    def _candidates(self, bags: Bags) -> tuple[Task, dict[str, Member], Array]:
        """Every member that applies, and their held-out scores."""
        seed = seed_from(self.random_state) % 2**31
        self.words_ = common_words(bags, _MOST_WORDS)
        bags = self._in_own_words(bags)
        words = {name: len(own) for name, own in self.words_.items()}
        self.reader_, sample = Reader.fit(bags, words, seed)
        self.views_ = in_threads(lambda view: view.fit(sample, bags.sizes, seed), VIEWS)
        blocks = joined(self.reader_.map(self._blocks_of, bags))
        task = self._task_of(bags, seed)
        fits = in_threads(
            lambda recipe: Member.fit(recipe, blocks, task, has_one_unit=self.reader_.has_one_unit),
            MEMBERS.values(),
            bytes_each=_BYTES_PER_BAG * len(bags),
            title="Fitting",
        )
        fitted = {name: each for name, each in zip(MEMBERS, fits, strict=True) if each}
        members = {name: member for name, (member, _) in fitted.items()}
        answers = np.array([held for _, held in fitted.values()], np.float64)
        return task, members, answers.reshape(len(members), *task.target.values.shape)

    def _task_of(self, bags: Bags, seed: int) -> Task:
        groups = np.arange(len(bags)) if bags.groups is None else bags.groups
        units = np.unique(groups, return_inverse=True)[1]
        folds = inner_folds(bags, 5 if len(bags) < _MANY_BAGS else 3, seed)
        return Task(
            self._target_of(bags), units if units.any() else np.arange(len(bags)), folds, seed
        )

    def _target_of(self, bags: Bags) -> targets.Target:
        labels = np.asarray(bags.labels)
        if bags.kind == "survival":
            return targets.Survival(labels)
        if bags.kind == "ordinal":  # A grade that no bag has still counts as a step.
            are_steps = self.classes_.dtype.kind in "iu"
            return targets.Numbers(self.classes_[labels] if are_steps else labels)
        if bags.kind == "regression":
            return targets.Numbers(labels.astype(np.float64))
        is_flag = bags.kind == "multilabel" or labels.max() == 1
        return targets.Flags(labels) if is_flag else targets.Classes(labels)

    def _blocks_of(self, piece: Piece) -> Blocks:
        return {name: block for view in self.views_ for name, block in view(piece).items()}

    def _blended(self, piece: Piece) -> Array:
        blocks = self._blocks_of(piece)
        answers = np.array([member(blocks) for member in self.members_], np.float64)
        answers = answers.reshape(len(self.members_), len(piece.sizes), len(self.bias_))
        return np.asarray(np.einsum("mbo,mo->bo", answers, self.factors_) + self.bias_)

    def _raw_scores(self, bags: Bags) -> Array:
        with threadpool_limits(1):
            return np.vstack(self.reader_.map(self._blended, bags))

    def _scores(self, bags: Bags) -> Array:
        scores = self._raw_scores(bags)
        if self.grades_ is not None:
            return np.asarray(np.log(self.grades_.probabilities(scores[:, 0])))
        if not self._kind.has_classes:
            return scores[:, 0] if self._kind.has_one_score else scores
        return scores if scores.shape[1] > 1 else np.hstack([np.zeros_like(scores), scores])

    def _answer(self, method: str, bags: Bags) -> Array:
        if method == "predict" and self.grades_ is not None:
            return self.grades_.answers(self._raw_scores(bags)[:, 0])
        return super()._answer(method, bags)

    def _instance_scores(self, bags: Bags) -> Array:
        with threadpool_limits(1):
            explain = partial(instance_scores, self._blended)
            return np.concatenate(self.reader_.map(explain, bags))

    def _like_training(self, bags: Bags) -> Bags:
        return super()._like_training(self._in_own_words(bags))

    def _in_own_words(self, bags: Bags) -> Bags:
        names = list(getattr(self, "feature_names_in_", ()))
        if not (names and (self.words_ or bags.has_words_or_gaps)):
            return encoded(bags, None)
        own = tuple(Column(name, CATEGORY, words) for name, words in self.words_.items())
        return in_terms_of(bags, names, own)

    @property
    def _passes_columns_on(self) -> bool:
        return True

    def _usable(self, bags: Bags) -> Bags:
        return bags if len(bags) and bags.has_words_or_gaps else super()._usable(bags)
