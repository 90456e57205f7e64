"""`Kind`: all that differs between classes, grades, numbers, survival and several labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from mil_benchmarks.utils.arrays import Array, as_array

from . import arrived, kind_named

if TYPE_CHECKING:
    from .answers import Columns, ModelOutput, Questioned

Names = tuple[str, ...]


class LabelColumn(NamedTuple):
    """One value for each bag. `role` is label, time, event or censored."""

    role: str
    name: str
    values: Array


@dataclass(frozen=True)
class LabelOptions:
    """What the user said about some labels. `where` starts any message."""

    where: str
    classes: Sequence[object] | None = None
    positive: object = None
    allowed: Collection[str] = ()
    event_is: Sequence[object] = ()


@dataclass(frozen=True)
class ModelTraits:
    """`kinds` are those that a model names. `is_multiclass` is None if it does not say."""

    kinds: Collection[str] | None
    gives_scores: bool
    is_regressor: bool
    is_multiclass: bool | None

    @property
    def is_classifier(self) -> bool:
        return self.gives_scores and (self.kinds is None or "classes" in self.kinds)


class Kind(ABC):
    """A kind of label. Below, `width` is the number of its names: of classes, or of labels.

    Attributes
    ----------
    parent : str or None
        The kind whose metrics, models and plots serve this one too.
    estimator_type : str or None
        What scikit-learn calls a model of it.
    has_classes : bool
        Whether each bag has one of a few classes, which are numbered from 0.
    has_numbers : bool
        Whether a table's column of labels or times holds measurements.
    has_one_score : bool
        Whether a bag has one answer, which instance scores can explain.
    is_of_patient : bool
        Whether a label is the fate of a patient, who must count once however many bags they have.
    takes_binary_models : bool
        Whether a binary classifier can learn it, with a fit for each class or label.
    column_names : tuple of str
        What tables call the labels.
    """

    name: ClassVar[str]
    parent: ClassVar[str | None] = None
    is_of_patient: ClassVar[bool] = False
    estimator_type: ClassVar[str | None] = "classifier"
    has_classes: ClassVar[bool] = False
    has_numbers: ClassVar[bool] = False
    has_one_score: ClassVar[bool] = True
    takes_binary_models: ClassVar[bool] = False
    column_names: ClassVar[Names] = ("label",)
    what_a_model_needs: ClassVar[str]
    why_folds_are_pooled: ClassVar[str] = "lack a class, so AUROC"

    @property
    def lineage(self) -> Names:
        """Its name, then its parent's, and so on."""
        return (self.name, *(kind_named(self.parent).lineage if self.parent else ()))

    def nearest_among(self, names: Collection[str]) -> str | None:
        """The first of its lineage that is in `names`."""
        return next((name for name in self.lineage if name in names), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return arrived, (type(self),)

    # Reading and storing labels

    @abstractmethod
    def read(self, columns: Sequence[LabelColumn], options: LabelOptions) -> tuple[Array, Names]:
        """The labels as `Bags` stores them, and their names."""

    def columns_in(self, given: Any) -> list[LabelColumn]:
        """From the labels that `Bags.from_arrays` is given."""
        values = as_array(given)
        return [LabelColumn("label", "label", values[:, 0] if values.shape[1:] == (1,) else values)]

    def options_for(self, names: Names) -> dict[str, Any]:
        """The `LabelOptions` with which other labels are numbered as these were."""
        return {}

    def in_terms_of(self, labels: Array, own: Names, names: Names) -> Array | None:
        """For labels that are no classes: as they are under other `names`. None if they differ."""
        return labels if len(names) < 2 or own == names else None

    def stored(self, labels: Any) -> Array:
        """Labels that were read before, checked again."""
        return self.read(self.columns_in(labels), LabelOptions("labels"))[0]

    def as_numbers(self, labels: Array) -> Array:
        """In one plain array, for files and for other libraries."""
        return labels

    def from_numbers(self, numbers: Array, count: int) -> Array:
        """From `as_numbers`, which may have been flattened."""
        return self.stored(numbers.reshape(count))

    def as_columns(self, labels: Array) -> dict[str, Array]:
        """An array for each of `column_names`."""
        return {"label": labels}

    # Splitting

    @abstractmethod
    def strata(self, labels: Array) -> Array:
        """A small number for each bag. Folds get a like share of each."""

    @abstractmethod
    def can_rank(self, labels: Array, of_all: Array) -> bool:
        """Whether a metric of ranks can be taken within one fold that has these labels."""

    @abstractmethod
    def untestable(self, labels: Array, names: Names) -> str:
        """Why test bags with these labels can give no figure, or nothing."""

    def telltales(self, labels: Array) -> list[Array]:
        """What no feature may copy. Integers count as classes, and floats as measurements."""
        return [labels]

    # Saying what they are

    @abstractmethod
    def describe(self, labels: Array, names: Names) -> str:
        """Such as "positive: MUT (41 bags)"."""

    @abstractmethod
    def in_words(self, labels: Array, names: Names) -> list[str]:
        """Each bag's label."""

    @abstractmethod
    def headline(self, width: int) -> str:
        """The metric that ranks the models."""

    # A model's answers

    @abstractmethod
    def is_learned_by(self, model: ModelTraits, width: int) -> bool:
        """Whether one fit of the model can learn these labels."""

    def binary_labels(self, labels: Array, width: int) -> Array:
        """A column of 0 and 1 for each fit of a binary classifier."""
        raise NotImplementedError

    def of_binary_answers(self, outputs: Sequence["ModelOutput"]) -> "ModelOutput":
        raise NotImplementedError

    @abstractmethod
    def ask(self, model: "Questioned", width: int) -> "ModelOutput": ...

    def ask_scores(self, model: "Questioned", width: int) -> tuple[Array, Array | None]:
        """The `score` and the `class_scores` of `ask`, which may cost less alone."""
        output = self.ask(model, width)
        return output.score, output.class_scores

    def support(self, scores: Array, columns: Array | None, predicted: Array) -> Array:
        """What instance scores explain: a bag's score, or that of the class that it was given."""
        return scores

    def confidence(self, scores: Array, columns: Array | None, predicted: Array) -> Array:
        """The score of the answer `predicted`, as a probability where there is one."""
        return scores

    def direction(self, predicted: Array, width: int) -> Array:
        """-1 for a bag whose answer is supported by its lowest instance scores, and else 1."""
        return np.ones(len(predicted))

    @abstractmethod
    def answers_in_arrays(
        self, scores: Any, predictions: Any, count: int, width: int
    ) -> "ModelOutput":
        """From what a `Recorder` is given."""

    @abstractmethod
    def answers_in_table(self, columns: "Columns", count: int, width: int) -> "ModelOutput": ...

    @abstractmethod
    def answer_columns(self, output: "ModelOutput") -> dict[str, Array]:
        """What `answers_in_table` reads."""

    def named_answers(self, output: "ModelOutput", names: Names) -> dict[str, Array]:
        """Like `answer_columns`, for people."""
        return self.answer_columns(output)

    def check_agreement(self, output: "ModelOutput", where: str, allowed: Collection[str]) -> None:  # noqa: B027
        """Refuse scores that contradict the predictions."""

    def check_against_training(  # noqa: B027
        self, labels: Array, ask: Callable[[], "ModelOutput"], where: str, allowed: Collection[str]
    ) -> None:
        """Refuse answers about some training bags that show a misunderstanding."""

    def blank_predictions(self, count: int, width: int) -> Array:
        return np.zeros(count)

    @abstractmethod
    def averaged(self, output: "ModelOutput", groups: Array) -> "ModelOutput":
        """One answer for each of the groups 0, 1, ..."""


def mean_by_group(values: Array, groups: Array) -> Array:
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return np.asarray((sums.T / np.bincount(groups)).T)


def quantile_bins(values: Array, count: int) -> Array:
    """Equal values share a bin."""
    ordered = np.sort(values)
    edges = ordered[np.arange(1, count) * len(values) // count]
    return np.searchsorted(edges, values, "right")
