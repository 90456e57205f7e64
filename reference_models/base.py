"""The reference models that classify: two labels of any spelling, or more classes."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import RegressorTags

from mil_benchmarks.core.bags import Bags, BagsLike
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.class_checks import NO_REGRESSION
from mil_benchmarks.kinds.class_numbers import number_labels
from mil_benchmarks.utils.arrays import Array, as_array
from mil_benchmarks.utils.errors import InputError

from .bag_model import BagModel


class BagClassifier(ClassifierMixin, BagModel, ABC):  # type: ignore[misc]
    """A binary classifier of bags.

    As in scikit-learn, `classes_` is sorted, and bag scores rise with `classes_[1]`. The class
    whose instances the model looks for is `positive_class_`. The two are the same unless the
    labels are words like "musk" and "non-musk".
    """

    classes_: Array

    def score(self, X: BagsLike, y: Any, sample_weight: Any = None) -> float:
        """Score the model, as scikit-learn's searches do by default.

        Parameters
        ----------
        X : Bags, or a list of arrays
        y : array
        sample_weight : array, optional
            For classes only.

        Returns
        -------
        float
            The accuracy, or for another kind of label its headline metric.
        """
        if self._has_classes:
            return float(super().score(X, y, sample_weight))
        return self._headline(X, y)

    def _fit_classes(self, bags: Bags, y: Any, validation: Bags | None) -> None:
        labels = _one_label_each(y, len(bags))
        if labels is None:
            raise InputError(f"fit needs one label for each of the {len(bags)} bags.")
        classes, positive_class = self._classes_of(labels)
        if validation is not None:
            if validation.labels is None or not np.isin(validation.labels, classes).all():
                raise InputError(f"validation must be Bags with labels from {classes.tolist()}.")
            targets = _targets(validation.labels, classes, positive_class)
            validation = Bags(validation.store, validation.sizes, targets, coords=validation.coords)
        self._learn(bags, _targets(labels, classes, positive_class), validation)
        self.classes_ = classes
        self.positive_class_ = positive_class

    def _classes_of(self, labels: Array) -> tuple[Array, Any]:
        """The sorted classes, and the positive one."""
        title = type(self).__name__
        classes = np.unique(labels)
        is_continuous = classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1).any()
        is_multiclass = getattr(self, "multiclass", False)
        if is_multiclass and len(classes) > 2 and not is_continuous:
            return classes, classes[-1]
        if len(classes) != 2 or (classes != classes).any():
            advice = "With more, `evaluate` runs it one against the rest." * (not is_multiclass)
            raise InputError(
                f"{title} needs bags of {'at least' if is_multiclass else 'exactly'} two classes, "
                f"not {classes[:10].tolist()}. {NO_REGRESSION if is_continuous else advice}".strip()
            )
        advice = f"Give {title} the labels 0 and 1, as in y == {classes.tolist()[1]!r}."
        numbering = number_labels(labels.tolist(), None, "y", ["odd_labels"], advice)
        if len(numbering.names) == 1:
            raise InputError(f"{classes.tolist()} spell one label. {title} needs two classes.")
        return classes, classes[numbering.apply(classes).argmax()]

    def _labels(self, is_positive: Array) -> Array:
        labels: Array = self.classes_[(is_positive != self._is_reversed).astype(int)]
        return labels

    @property
    def _is_reversed(self) -> bool:
        """Whether the positive class sorts first, so that scores must be turned round."""
        return bool(self.positive_class_ == self.classes_[0])

    def _learn(self, bags: Bags, targets: Array, validation: Bags | None) -> None:
        """`targets` number the classes from 0. Only a network has a use for `validation`."""
        self._fit(bags, targets == 1)

    def _fit(self, bags: Bags, positive: Array) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = bool(getattr(self, "multiclass", False))
        if not self._has_classes:
            tags.estimator_type = kind_named(self.kind_).estimator_type
        if tags.estimator_type != "classifier":
            tags.classifier_tags = None
        if tags.estimator_type == "regressor":
            tags.regressor_tags = RegressorTags()
        return tags


class JointClassifier(BagClassifier):
    """A model that gives a column for each class."""

    def _in_order_of_classes(self, columns: Array) -> Array:
        """From a column for each target."""
        return columns[:, ::-1] if self._is_reversed else columns

    def _labels_of(self, columns: Array) -> Array:
        targets = columns.argmax(1)
        return self._labels(targets == 1) if len(self.classes_) == 2 else self.classes_[targets]


class LogitClassifier(JointClassifier):
    """A model that gives a logit for each class, or a value for another kind of label."""

    def predict_proba(self, bags: BagsLike) -> Array:
        """Estimate the probability of each class, or of each of several labels.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags, classes)
            In the order of `classes_`.
        """
        outputs = self._outputs(self._checked(bags))
        if not self._has_classes:
            return np.asarray(expit(outputs))
        return self._in_order_of_classes(softmax(outputs, axis=1))

    def decision_function(self, bags: BagsLike) -> Array:
        """Score each bag. Unlike probabilities, these scores do not tie when the model is sure.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags,) or (bags, classes)
            The log-odds of `classes_[1]`, or with more than two classes the log of each one's
            probability.
        """
        outputs = self._outputs(self._checked(bags))
        if not self._has_classes:
            return outputs.astype(np.float32)
        if len(self.classes_) > 2:
            return np.asarray(log_softmax(outputs, axis=1))
        return np.diff(self._in_order_of_classes(outputs))[:, 0].astype(np.float32)

    def predict(self, bags: BagsLike) -> Array:
        """Predict the label of each bag.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags,)
            Labels from `classes_`. For other kinds of label: values, risks, or for several labels
            a column of 0 and 1 for each.
        """
        if self._has_classes:
            return self._labels_of(self._outputs(self._checked(bags)))
        values = self._values(self._checked(bags))
        return values if values.ndim == 1 else (values > 0).astype(np.int64)

    def _values(self, bags: Bags) -> Array:
        return self._outputs(bags).astype(np.float32)

    @abstractmethod
    def _outputs(self, bags: Bags) -> Array:
        """A column of logits for each target, or else the values."""


class NetworkClassifier(JointClassifier):
    """A model that is trained in epochs, one of which can be chosen on validation bags."""

    _STREAMS = True

    def fit(self, bags: BagsLike, y: Any = None, validation: Bags | None = None) -> Self:
        """Learn from labelled bags.

        Parameters
        ----------
        bags : Bags, or a list of arrays
            If they have `groups`, `validation_fraction` keeps each group together.
        y : array of shape (bags,), optional
            Labels of any kind. By default, `bags.labels`.
        validation : Bags, optional
            Labelled bags to choose the epoch on, in place of `validation_fraction`.

        Returns
        -------
        self
        """
        return self._fit_labelled(bags, y, validation)


class MarginClassifier(BagClassifier):
    """Calls a bag positive when its score is above zero."""

    def decision_function(self, bags: BagsLike) -> Array:
        """Score each bag.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags,)
            Above zero for `classes_[1]`.
        """
        # Most kernels are in single precision, so doubles would only add size to a submission.
        scores = self._bag_scores(self._checked(bags)).astype(np.float32)
        return -scores if self._is_reversed else scores

    def predict(self, bags: BagsLike) -> Array:
        """Predict the label of each bag.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags,)
            Labels from `classes_`.
        """
        return self._labels(self._bag_scores(self._checked(bags)).astype(np.float32) > 0)

    @abstractmethod
    def _bag_scores(self, bags: Bags) -> Array: ...


class ProbabilityClassifier(BagClassifier):
    """Calls a bag positive when that is the likelier class."""

    def predict_proba(self, bags: BagsLike) -> Array:
        """Estimate the probability of each class.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags, 2)
            In the order of `classes_`.
        """
        positive = self._probabilities(self._checked(bags))
        columns = [1 - positive, positive]
        return np.column_stack(columns[::-1] if self._is_reversed else columns)

    def predict(self, bags: BagsLike) -> Array:
        """Predict the label of each bag.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (bags,)
            Labels from `classes_`, or for another kind of label, values or risks.
        """
        if not self._has_classes:
            return self._values(self._checked(bags))
        return self._labels(self._probabilities(self._checked(bags)) > 0.5)

    @abstractmethod
    def _probabilities(self, bags: Bags) -> Array:
        """Of the positive class."""


class InstanceClassifier(MarginClassifier):
    """Scores each instance, and a bag by its highest."""

    def instance_scores(self, bags: BagsLike) -> Array:
        """Score each instance.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array of shape (total,)
            One score for each row of `bags.instances`. It rises with the positive class.
        """
        return self._instance_scores(self._checked(bags)).astype(np.float32)

    def _bag_scores(self, bags: Bags) -> Array:
        return np.maximum.reduceat(self._instance_scores(bags), bags.offsets[:-1])

    @abstractmethod
    def _instance_scores(self, bags: Bags) -> Array: ...


def _targets(labels: Array, classes: Array, positive_class: Any) -> Array:
    if len(classes) == 2:
        return np.asarray(labels == positive_class, np.int64)
    return np.searchsorted(classes, labels)


def _one_label_each(y: Any, count: int) -> Array | None:
    try:
        labels = as_array(y)
    except ValueError:  # Lists of unequal lengths, such as each bag's instance labels.
        return None
    return labels.reshape(count) if labels.shape in ((count,), (count, 1)) else None
