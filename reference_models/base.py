"""What every reference model shares: checks on its input, and two labels of any kind."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from mil_benchmarks.core.arrays import Array, flattened
from mil_benchmarks.core.bags import Bags, BagsLike, as_bags
from mil_benchmarks.core.errors import InputError

_HASH_CHUNK_BYTES = 2**18


class _NotFitted(InputError, NotFittedError):  # type: ignore[misc]
    pass


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A binary classifier of bags. `classes_[1]`, the larger label, is the positive class."""

    _parameter_constraints: Any = {}  # noqa: RUF012
    classes_: Array

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Learn from `Bags` or a list of arrays. `y` defaults to `bags.labels`."""
        self._check_parameters()
        bags = _finite(as_bags(bags))
        labels = bags.labels if y is None else np.asarray(y)
        if labels is None or labels.shape != (len(bags),):
            raise InputError(f"fit needs one label for each of the {len(bags)} bags.")
        classes, positive = np.unique(labels, return_inverse=True)
        if len(classes) != 2 or (classes != classes).any():
            raise InputError(
                f"{type(self).__name__} needs bags of exactly two classes, not "
                f"{classes[:10].tolist()}. With more, `evaluate` runs it one against the rest."
            )
        if self.__sklearn_is_fitted__():
            del self.classes_  # A fit that fails must not leave a mixed model usable.
        self.instance_shape_ = bags.instance_shape
        self.n_features_in_ = int(np.prod(bags.instance_shape))
        self._fit(Bags(bags._pool, bags.sizes, _rows=bags._rows), positive == 1)
        self.classes_ = classes
        return self

    @abstractmethod
    def _fit(self, bags: Bags, positive: Array) -> None: ...

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.two_d_array = False
        return tags

    def _check_parameters(self) -> None:
        try:
            self._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from None

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _NotFitted(f"This {type(self).__name__} is not fitted. Call fit first.")

    def _checked(self, bags: BagsLike) -> Bags:
        self._check_fitted()
        bags = as_bags(bags)
        if np.prod(bags.instance_shape) != self.n_features_in_:
            raise InputError(
                f"These instances have the shape {bags.instance_shape}, but "
                f"{type(self).__name__} was fitted on {self.instance_shape_}."
            )
        return _finite(bags)


class MarginClassifier(BagClassifier):
    """Calls a bag positive when its score is above zero."""

    def decision_function(self, bags: BagsLike) -> Array:
        # Most kernels are in single precision, so doubles would only add size to a submission.
        return self._bag_scores(self._checked(bags)).astype(np.float32)

    def predict(self, bags: BagsLike) -> Array:
        is_positive = self.decision_function(bags) > 0
        labels: Array = self.classes_[is_positive.astype(int)]
        return labels

    @abstractmethod
    def _bag_scores(self, bags: Bags) -> Array: ...


class InstanceClassifier(MarginClassifier):
    """Scores each instance, and a bag by its highest."""

    def instance_scores(self, bags: BagsLike) -> Array:
        """One score for each row of `bags.instances`."""
        return self._instance_scores(self._checked(bags)).astype(np.float32)

    def _bag_scores(self, bags: Bags) -> Array:
        return np.maximum.reduceat(self._instance_scores(bags), bags.offsets[:-1])

    @abstractmethod
    def _instance_scores(self, bags: Bags) -> Array: ...


def canonical_order(bags: Bags) -> Array:
    """Rows that put each bag's instances in an order that depends on their values alone.

    Solvers stop at a tolerance, so without this a model would depend a little on the order given.
    """
    content = flattened(bags.instances).view(np.uint8)
    weights = np.random.PCG64(0).random_raw(content.shape[1])
    pieces = np.array_split(content, 1 + content.nbytes // _HASH_CHUNK_BYTES)
    keys = np.concatenate([piece @ weights for piece in pieces])
    return np.lexsort((keys, np.repeat(np.arange(len(bags)), bags.sizes)))


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int((random_state or np.random.RandomState()).randint(2**31))


def _finite(bags: Bags) -> Bags:
    if not len(bags):
        raise InputError("There are no bags.")
    if bags.dtype.kind == "f" and not np.isfinite(bags.instances).all():
        row = np.isfinite(flattened(bags.instances)).all(1).argmin()
        bag = np.searchsorted(bags.offsets, row, "right") - 1
        raise InputError(f"Bag {bag} holds NaN or infinity. Fill in or drop those values.")
    return bags
