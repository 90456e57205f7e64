"""The columns of some bags: as values, as finite numbers, and in another description's terms."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mil_benchmarks.utils.arrays import Array, flattened
from mil_benchmarks.utils.errors import InputError

from .bags import Bags, replaced
from .column_encoding import ColumnEncoding, Values
from .columns import CATEGORY, Column, Description, all_columns, coded, has_words_or_gaps, looked_up
from .instances import InstanceStore
from .pools import ArrayPool, Pool

if TYPE_CHECKING:
    import pandas as pd

MOST_WORDS = 100
_MOST_BYTES_AT_ONCE = 2**26


def values_in(
    instances: Array, names: Sequence[str], description: Description
) -> dict[str, Values]:
    words = {each.name: each.words for each in description if each.type == CATEGORY}
    return {name: Values(instances[:, at], words.get(name)) for at, name in enumerate(names)}


def values_of(bags: Bags) -> dict[str, Values]:
    return values_in(bags.store.copy(), bags.feature_names or (), bags.description)


def encoding_for(bags: Bags) -> ColumnEncoding | None:
    """None if they are finite numbers already."""
    return ColumnEncoding.of(values_of(bags), MOST_WORDS) if bags.has_words_or_gaps else None


def encoded(bags: Bags, encoding: ColumnEncoding | None) -> Bags:
    """Large bags get their indicators only as they are read, a few at a time."""
    if encoding is None:
        for column in bags.description:
            if has_words_or_gaps((column,), bags.feature_names):
                raise InputError(
                    f"{column.name} has words or gaps in these bags, but only numbers in training. "
                    "Give it a number in every row."
                )
        return bags
    names = list(encoding.fillings)
    kinds = encoding.fillings.items()
    description = tuple(Column(name, CATEGORY) for name, each in kinds if isinstance(each, dict))
    ready = in_terms_of(bags, names, description, keeps_words=True)
    pool: Pool = _EncodedPool(ready, encoding)
    if pool.dtype.itemsize * np.prod(pool.shape) <= _MOST_BYTES_AT_ONCE:
        pool = ArrayPool(pool.take(np.arange(len(pool))))
    store = InstanceStore(pool)
    of_meta = [each for each in bags.description if each.type == CATEGORY and not each.words]
    of_meta = [each for each in of_meta if each.name not in names]
    return replaced(ready, instances=store, feature_names=[*encoding.sources], description=of_meta)


class _EncodedPool(Pool):
    def __init__(self, bags: Bags, encoding: ColumnEncoding) -> None:
        self._bags = bags
        self._encoding = encoding
        self.shape = (len(bags.store), len(encoding.sources))
        self.dtype = np.result_type(bags.dtype, np.float32)

    def take(self, rows: Array) -> Array:
        bags = self._bags
        columns = values_in(
            bags.store.take(rows.ravel()), bags.feature_names or (), bags.description
        )
        return self._encoding.rows_for(columns, self.dtype).reshape(*rows.shape, self.shape[1])


def in_terms_of(
    bags: Bags, names: Sequence[str], description: Description, *, keeps_words: bool = False
) -> Bags:
    """With these features in this order, and these words' codes. New words come after them.

    A feature that had one value in each of these bags is taken back from `meta`. With
    `keeps_words`, bags that differ only in their codes stay as they are.
    """
    own = {each.name: each for each in bags.description}
    wanted = {each.name: each for each in description if each.type == CATEGORY}
    have = {name: each for name, each in own.items() if each.type == CATEGORY}
    are_alike = all(
        name in have and name in wanted and (keeps_words or have[name] == wanted[name])
        for name in (have.keys() | wanted.keys()) & set(names)
    )
    if are_alike and tuple(names) == bags.feature_names:
        return bags
    given = values_of(bags)
    columns = []
    for name in names:
        values = given[name] if name in given else _from_meta(bags, name)
        if name in wanted:
            words, numbers = _recoded(values, wanted[name].words)
            own[name] = wanted[name]._replace(words=words, has_gaps=bool(np.isnan(numbers).any()))
        elif values.words is not None:
            raise InputError(
                f"{name} has words in these bags, such as {', '.join(values.words[:3])}, but "
                "numbers in training. Correct those cells."
            )
        else:
            numbers = values.numbers
            if name not in given and np.isnan(numbers).any():
                own[name] = Column(name, has_gaps=True)
        columns.append(numbers)
    instances = np.column_stack(columns)
    return replaced(bags, instances=instances, feature_names=names, description=own.values())


def gaps_in(parts: Iterable[Bags]) -> list[Column]:
    columns = (column for bags in parts for column in bags.description)
    return [each for each in dict.fromkeys(columns) if each.has_gaps and each.type != CATEGORY]


def _recoded(values: Values, known: Sequence[str]) -> tuple[tuple[str, ...], Array]:
    if values.words is None:
        distinct, position = np.unique(values.numbers, return_inverse=True)
        words, codes = coded(distinct.tolist(), known)
        return words, codes[position]
    words, codes = coded(values.words, known)
    return words, looked_up(codes, values.numbers, np.nan).astype(np.float32)


def _from_meta(bags: Bags, name: str) -> Values:
    records = bags.meta_records
    if records is None or name not in (records.dtype.names or ()):
        raise InputError(
            f"These bags lack the feature {name!r}, which training had. If their table has that "
            "column, read it as training's was: give read like=, or use Predictor.read."
        )
    if records[name].dtype.kind != "U":
        return Values(np.repeat(records[name], bags.sizes))
    distinct, position = np.unique(records[name], return_inverse=True)
    words, codes = coded(distinct.tolist())
    return Values(np.repeat(codes[position], bags.sizes), words or None)


def table_of_columns(bags: Bags) -> "pd.DataFrame":
    import pandas as pd

    width = int(np.prod(bags.instance_shape))
    names = bags.feature_names or [f"feature_{at}" for at in range(width)]
    gaps = np.zeros(width)
    if bags.has_words_or_gaps:
        gaps += sum(np.isnan(flattened(chunk)).sum(0) for chunk in bags.store.chunks())
    share = dict(zip(names, gaps / max(len(bags.store), 1), strict=True))
    rows = [
        (each.name, each.type, len(each.words), share[each.features[0]])
        for each in all_columns(bags.description, names)
    ]
    return pd.DataFrame(rows, columns=["name", "type", "words", "gaps"])
