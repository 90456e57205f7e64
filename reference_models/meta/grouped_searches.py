"""Gives a model's own cross-validation the groups, so that it keeps each patient whole too."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.utils.multiclass import type_of_target

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

_USUAL_FOLDS = 5


class GroupedSplitter:
    """Stands in for the `cv` of a scikit-learn search.

    `groups` are those of all training bags. They serve once a pipeline has turned bags into rows.
    """

    def __init__(self, cv: Any, groups: Array) -> None:
        self.cv = cv
        self.groups = groups

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        rows = np.zeros(np.shape(X)[0] if hasattr(X, "shape") else len(X))
        if isinstance(X, Bags) and X.groups is not None:
            groups = X.groups
        elif len(rows) == len(self.groups):
            groups = self.groups
        else:  # The rows are not the bags.
            groups = np.arange(len(rows))
        yield from self._splitter(y, len(np.unique(groups))).split(rows, y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if X is None:
            return int(
                self._splitter(y, len(np.unique(self.groups))).get_n_splits(X, y, self.groups)
            )
        return sum(1 for _ in self.split(X, y))

    def _splitter(self, y: Any, group_count: int) -> Any:
        cv = self.cv
        if "Group" in type(cv).__name__:
            return cv
        if isinstance(cv, model_selection.LeaveOneOut):
            return model_selection.LeaveOneGroupOut()
        seed = getattr(cv, "random_state", None)
        if isinstance(cv, model_selection.ShuffleSplit | model_selection.StratifiedShuffleSplit):
            sizes = {"test_size": cv.test_size, "train_size": cv.train_size}
            return model_selection.GroupShuffleSplit(cv.n_splits, random_state=seed or 0, **sizes)
        folds = cv if isinstance(cv, int) else getattr(cv, "n_splits", _USUAL_FOLDS)
        has_classes = y is not None and np.asarray(y).dtype.kind in "biu"
        if has_classes and type_of_target(y) in ("binary", "multiclass"):
            return model_selection.StratifiedGroupKFold(min(folds, group_count))
        return model_selection.GroupKFold(min(folds, group_count))


def group_inner_folds(model: Any, groups: Array) -> None:
    """Replace the `cv` of each search, calibration or stack in `model`."""
    if not hasattr(model, "get_params"):
        return
    are_shared = len(np.unique(groups)) < len(groups)
    for part in filter(_cross_validates, [model, *model.get_params().values()]):
        needs_groups = are_shared or "Group" in type(part.cv).__name__
        if needs_groups and not isinstance(part.cv, GroupedSplitter):
            part.cv = GroupedSplitter(part.cv, groups)


def _cross_validates(part: Any) -> bool:
    """Whether `part.cv` means what it does in scikit-learn, and is no fixed list of splits."""
    if isinstance(part, type) or not (hasattr(part, "get_params") and hasattr(part, "cv")):
        return False
    if hasattr(part.cv, "split"):
        return not isinstance(part.cv, str | model_selection.PredefinedSplit)
    is_known = type(part).__module__.startswith("sklearn.") or type(part).__name__.endswith("CV")
    return is_known and isinstance(part.cv, int | None)
