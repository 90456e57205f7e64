"""The classes of ours that a saved model may name. A file has only the name, and not the path."""

from importlib import import_module
from typing import cast

# Beside the estimators that `reference_models` exports, and the views and learners of `Auto`.
_MODULES = {
    "ColumnEncoding": "core.column_encoding",
    "FeatureScaling": "reference_models.common.scaling",
    "Forest": "reference_models.common.forests",
    "Grades": "reference_models.auto.grades",
    "GroupedSplitter": "reference_models.meta.grouped_searches",
    "InstanceTransformer": "adapters.sklearn",
    "Landmarks": "reference_models.auto.landmarks",
    "Machine": "reference_models.svms.gram",
    "Member": "reference_models.auto.members",
    "OnePerLabel": "reference_models.meta.one_per_label",
    "Reader": "reference_models.auto.pieces",
    "Scale": "reference_models.meta.held_out",
    "Scaler": "reference_models.auto.scaler",
    "Scaling": "reference_models.common.features",
    "Scorer": "reference_models.meta.scorers",
    "Unvaried": "reference_models.meta.one_per_label",
    "Vectoriser": "reference_models.auto.vectors",
}


def class_named(name: str) -> type | None:
    recipe = import_module("mil_benchmarks.reference_models.auto.recipe")
    for cls in (*recipe.VIEWS, *(each.learner for each in recipe.MEMBERS.values())):
        if cls.__name__ == name:
            return cast(type, cls)
    module = import_module(f"mil_benchmarks.{_MODULES.get(name, 'reference_models')}")
    found = vars(module).get(name) if name in _MODULES or name in module.__all__ else None
    return found if isinstance(found, type) else None
