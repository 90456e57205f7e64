"""Fit a new model on one split, showing it nothing that gives the labels away."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds import CLASSES, KIND_NAMES, kind_named
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.kinds.metrics import metrics_of
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import BagTooLargeError, InputError
from mil_benchmarks.utils.fit_context import fitting
from mil_benchmarks.utils.seeding import seeded

from ..common.inner_folds import inner_groups, share_to_hold_out
from .grouped_searches import group_inner_folds
from .model_outputs import ModelOnBags, anonymous, traits_of
from .one_per_label import OnePerLabel, Unvaried
from .searches import check_searches_scored, prepare_searches

# What a model for two classes raises when it is given more.
_BINARY_ONLY = (AssertionError, IndexError, InputError, RuntimeError, TypeError, ValueError)


def kinds_learned_by(model: Any) -> list[str]:
    return [name for name in KIND_NAMES if _can_learn(model, kind_named(name), 2)]


def _can_learn(model: Any, kind: Kind, width: int) -> bool:
    traits = traits_of(model)
    return kind.is_learned_by(traits, width) or (traits.is_classifier and kind.takes_binary_models)


def check_can_learn(model: Any, kind: Kind, width: int, benchmark: str) -> None:
    if _can_learn(model, kind, width):
        return
    traits = traits_of(model)
    known = f" It is for {', '.join(traits.kinds)}." if traits.kinds else ""
    raise InputError(
        f"{type(model).__name__} cannot learn the labels of {benchmark}, whose kind is "
        f"{kind.name}.{known} A model for that needs {kind.what_a_model_needs}. "
        "`mil-benchmarks list --models` shows what each of ours can do."
    )


def seeded_copy(model: Any, seed: int, setting: Mapping[str, Any] | None = None) -> Any:
    """An unfitted copy with copies of these parameters. Every other `random_state` is `seed`."""
    given = {name: clone(each, safe=False) for name, each in (setting or {}).items()}
    copy = clone(model).set_params(**given) if given else clone(model)
    seeds = dict.fromkeys(_named_parameters(copy, "random_state") - given.keys(), seed)
    return copy.set_params(**seeds) if seeds else copy


def _named_parameters(model: Any, name: str) -> set[str]:
    """Of the model and of those inside it."""
    known = model.get_params() if hasattr(model, "get_params") else ()
    return {path for path in known if path.rpartition("__")[2] == name}


@dataclass(frozen=True)
class Fitter:
    """Fits the models that `new_model` makes. `guard` is entered around the fit of each."""

    new_model: Callable[[], Any]
    kind: Kind
    width: int
    headline: str
    seed: int
    guard: Callable[[Any], AbstractContextManager[None]] = lambda _: nullcontext()

    def fit(self, train: Bags, validation: Bags | None) -> Any:
        """A new model, or one for each class or label. The caller holds the random generators."""
        with seeded(self.seed):
            model = self.new_model()
            traits = traits_of(model)
            if self.kind.is_learned_by(traits, self.width):
                is_tried = self.kind.has_classes and self.width > 2 and traits.is_multiclass is None
                with self.guard(model):
                    if not is_tried:
                        return self._fitted(model, train, validation, self.kind, self.width)
                    if self._learns_all_classes(model, train, validation):
                        return model
        models = [self._binary_model(train, validation, column) for column in range(self.width)]
        return OnePerLabel(models, self.kind.name)

    def for_parts_of(self, bags: Bags) -> "Fitter":
        """For trials and inner folds, whose networks stop early if one on all `bags` would."""

        def new_model() -> Any:
            model = self.new_model()
            for path in _named_parameters(model, "validation_fraction"):
                if model.get_params()[path] == "auto":
                    model.set_params(**{path: share_to_hold_out(bags)})
            return model

        return replace(self, new_model=new_model)

    def _learns_all_classes(self, model: Any, train: Bags, validation: Bags | None) -> bool:
        """For a model that does not say. Any other fault shows again in the binary fits."""
        classes, examples = np.unique(np.asarray(train.labels), return_index=True)
        try:
            self._fitted(model, train, validation, self.kind, self.width)
            # More bags than classes, so that a score for each bag cannot pass for their columns.
            asked = ModelOnBags(model, train[np.append(examples, 0)])
            self.kind.ask_scores(asked, self.width)
        except _BINARY_ONLY as error:
            if isinstance(error, BagTooLargeError) or "out of memory" in str(error):
                raise
            return False
        return asked.classes is None or len(asked.classes) >= len(classes)

    def _binary_model(self, train: Bags, validation: Bags | None, column: int) -> Any:
        train = self._binary(train, column)
        labels = np.asarray(train.labels)
        if not np.ptp(labels):
            return Unvaried(int(labels[0]))
        validation = None if validation is None else self._binary(validation, column)
        with seeded(self.seed):
            model = self.new_model()
            with self.guard(model), fitting(label=column):
                return self._fitted(model, train, validation, kind_named(CLASSES), 2)

    def _binary(self, bags: Bags, column: int) -> Bags:
        labels = self.kind.binary_labels(np.asarray(bags.labels), self.width)[:, column]
        names = ("groups", "patients", "feature_names", "description", "coords")
        known: dict[str, Any] = {name: getattr(bags, name) for name in names}
        return Bags(bags.store, bags.sizes, labels, **known)

    def _fitted(
        self, model: Any, train: Bags, validation: Bags | None, kind: Kind, width: int
    ) -> Any:
        headline = self.headline if self.headline in metrics_of(kind.name) else "auroc"
        prepare_searches(model, headline, kind, width)
        groups = _numbered_by_first_use(inner_groups(train))
        taken = inspect.signature(model.fit).parameters
        options: dict[str, Any] = {}
        if groups is not None:
            group_inner_folds(model, groups)
            if "groups" in taken:
                options["groups"] = groups.copy()
        if validation is not None and "validation" in taken:
            labels = np.array(validation.labels)
            options["validation"] = anonymous(validation, model, labels=labels, kind=kind.name)
        if "headline" in taken:
            options["headline"] = headline
        if "label_count" in taken:
            options["label_count"] = width
        # A search inside the model may be left with too few groups in turn.
        patients = None if groups is None else _numbered_by_first_use(train.patients)
        labels = np.array(train.labels)
        shown = anonymous(
            train, model, labels=labels, groups=groups, patients=patients, kind=kind.name
        )
        model.fit(shown, np.array(train.labels), **options)
        check_searches_scored(model)
        return model


def _numbered_by_first_use(groups: Array | None) -> Array | None:
    """Number the groups anew, because a group's own name may give its label away."""
    if groups is None:
        return None
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[group])
