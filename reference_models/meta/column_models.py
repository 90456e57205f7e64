"""Linear models of a few columns that are known of each bag, for any kind of label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.words import is_missing, is_number, word_of

from ..common.linear_heads import linear_head
from .model_outputs import ModelOnBags

# Not a column of `meta`, which has no empty names.
SIZE = ""


def column_of(bags: Bags, name: str) -> Array:
    """Numbers with NaN for a gap, or words with "" for one."""
    if name == SIZE:
        return np.log(bags.sizes)
    records = bags.meta_records
    known = () if records is None else records.dtype.names or ()
    if records is None or name not in known:
        raise unknown_name("column of bags.meta", name, known)
    if records[name].dtype.kind != "U":
        return np.where(np.isfinite(records[name]), records[name], np.nan)
    distinct, position = np.unique(records[name], return_inverse=True)
    words = ["" if is_missing(word) else word for word in map(word_of, distinct.tolist())]
    return np.array(words)[position]


@dataclass(frozen=True)
class Design:
    """Turns columns into numbers, by what the training bags showed.

    `fillings` has the median of each column of numbers, and the words of any other. A gap or a new
    word gets the words' shares.
    """

    fillings: dict[str, Any]

    @classmethod
    def of(cls, bags: Bags, names: Sequence[str], *, as_words: bool = False) -> "Design":
        fillings: dict[str, Any] = {}
        for name in names:
            values = column_of(bags, name)
            words = _as_words(values)
            known = words[words != ""]
            if as_words or not (values.dtype.kind == "f" or all(map(is_number, set(known)))):
                levels, counts = np.unique(known, return_counts=True)
                fillings[name] = dict(
                    zip(levels.tolist(), (counts / len(known)).tolist(), strict=True)
                )
            else:
                fillings[name] = (
                    float(np.nanmedian(_as_numbers(values, name))) if len(known) else 0.0
                )
        return cls(fillings)

    def rows_for(self, bags: Bags) -> Array:
        blocks = []
        for name, filling in self.fillings.items():
            values = column_of(bags, name)
            if isinstance(filling, dict):
                is_level = _as_words(values)[:, None] == np.array(list(filling), str)
                blocks.append(np.where(is_level.any(1)[:, None], is_level, list(filling.values())))
            else:
                blocks.append(np.nan_to_num(_as_numbers(values, name), nan=filling))
        return np.column_stack(blocks)

    def check_fits(self, bags: Bags) -> None:
        """A cohort that spells a column otherwise would get only its fillings."""
        for name, filling in self.fillings.items():
            words = set(_as_words(column_of(bags, name))) - {""}
            if isinstance(filling, dict) and words and words.isdisjoint(filling):
                raise InputError(
                    f"These bags have {', '.join(sorted(words)[:5])} as their {name}, but the "
                    f"models learned {', '.join(list(filling)[:5])}. Spell them the same."
                )


@dataclass(frozen=True)
class LinearAnswers:
    """A fitted linear model of rows. Classes and several labels have a column each."""

    coef: Array
    intercept: Array
    has_classes: bool

    @classmethod
    def of(
        cls, rows: Array, bags: Bags, kind: Kind, penalty: float | str, free: int = 0
    ) -> "LinearAnswers":
        """The first `free` columns are hardly penalised."""
        return cls(*linear_head(rows, bags, penalty, free), kind.has_classes)

    def output(self, rows: Array, kind: Kind, width: int) -> ModelOutput:
        return kind.ask(ModelOnBags(self, rows), width)

    @property
    def classes_(self) -> Array | None:
        return np.arange(self.coef.shape[1]) if self.has_classes else None

    def predict_proba(self, rows: Array) -> Array:
        values = rows @ self.coef + self.intercept
        return np.asarray(softmax(values, axis=1) if self.has_classes else expit(values))

    def predict(self, rows: Array) -> Array:
        values = np.asarray(rows @ self.coef + self.intercept)
        if values.ndim == 1:
            return values
        return np.asarray(values.argmax(1) if self.has_classes else values > 0)


def _as_words(values: Array) -> Array:
    if values.dtype.kind == "U":
        return values
    distinct, position = np.unique(values, return_inverse=True)
    return np.array(["" if np.isnan(each) else word_of(each) for each in distinct])[position]


def _as_numbers(values: Array, name: str) -> Array:
    try:
        return (
            values
            if values.dtype.kind == "f"
            else np.array([float(v.replace(",", ".") or "nan") for v in values])
        )
    except ValueError as error:
        raise InputError(f"{name} held numbers in training, but here: {error}.") from None
