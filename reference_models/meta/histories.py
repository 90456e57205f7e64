"""The learning curves of a fitted model, wherever it keeps them."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .one_per_label import OnePerLabel


def history_of(model: Any) -> list[dict[str, Any]]:
    """A row for each epoch, from a `history_` that has a list of numbers for each name."""
    if isinstance(model, OnePerLabel):
        parts = enumerate(model.estimators_)
        return [{"label": label, **row} for label, each in parts for row in history_of(each)]
    if isinstance(model, Pipeline):
        return history_of(model[-1])
    if hasattr(model, "best_estimator_"):
        return history_of(model.best_estimator_)
    try:
        history = {str(name): np.array(each, float) for name, each in model.history_.items()}
        epochs = list(
            zip(*(each.tolist() for each in history.values() if each.ndim == 1), strict=True)
        )
    except (AttributeError, TypeError, ValueError):  # A user's model may keep anything there.
        return []
    kept = getattr(model, "best_epoch_", len(epochs))
    return [
        {"epoch": epoch, **dict(zip(history, values, strict=False)), "is_kept": bool(epoch == kept)}
        for epoch, values in enumerate(epochs, 1)
    ]
