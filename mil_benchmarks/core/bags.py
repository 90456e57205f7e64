"""`Bags`: a sequence of bags over one store of instances, in memory or on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.utils.arrays import Array, offsets_of, ranges, read_only
from mil_benchmarks.utils.errors import BagIndexError, BagTooLargeError, InputError, whole_number

from .assumptions import Assumptions
from .bag_fields import (
    NOTES_PER_BAG,
    NOTES_PER_INSTANCE,
    PER_BAG,
    PER_INSTANCE,
    checked_coords,
    checked_field,
    checked_folds,
    checked_instances,
    checked_labels,
    checked_meta,
    checked_sizes,
    labels_of_kind,
)
from .bag_lists import checked_bags, joined_instance_labels, look_padded, without_padding
from .columns import described, has_words_or_gaps
from .folds import held_out
from .instances import InstanceStore
from .pools import ArrayPool, MappedPool

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_OF_ALL_BAGS = ("label_names", "feature_names", "description", "assumptions", "kind", "rule")
_PER_BAG = (*PER_BAG, *NOTES_PER_BAG)
_PER_INSTANCE = (*PER_INSTANCE, *NOTES_PER_INSTANCE)


class Bags:
    """Bags of instances, with what is known about them. Every array is read-only.

    Parameters
    ----------
    instances : array of shape (total, *instance_shape)
        All instances, in bag order. A read-only `numpy.memmap` stays on disk.
    sizes : array of shape (bags,)
        The number of instances in each bag.
    labels, ids, clean_labels, groups : arrays of shape (bags,), optional
        `clean_labels` are the labels before noise was added. Bags with equal `groups`
        (one patient's, say) are never split apart.
    instance_labels, instance_classes, source_index : arrays of shape (total,), optional
        An instance label is 1 for a key instance, 0 for any other, and -1 if unknown.
    label_names, feature_names : sequences of str, optional
        What the labels 0, 1, ... and the columns of `instances` stand for.
    description : optional
        Which columns are categories, times or lists, or have gaps. `read` makes it.
    coords : array of shape (total, 2), optional
        The x and y of each instance, such as a patch's place on its slide.
    folds : array of shape (bags,) or (bags, splits), optional
        Each bag's fold, or its part: train, val or test. `Benchmark.from_bags` follows it.
    patients : array of shape (bags,), optional
        Each bag's patient. `groups` may be larger, such as all patients of one scanner.
    assumptions : optional
        Where `read` found the groups, and what it was allowed. Results state both.
    kind : str
        The kind of label: classes, ordinal, regression, survival or multilabel.
    meta : DataFrame or dict, optional
        Anything else that is known of each bag, such as the patient's sex. Models never see it.
    rule : str, optional
        The rule over `instance_classes` that gave the labels. `evidence` follows from it.

    Examples
    --------
    >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
    >>> bags.sizes.tolist(), bags[1].tolist()
    ([2, 1], [[4, 5]])
    """

    def __init__(
        self,
        instances: ArrayLike | InstanceStore,
        sizes: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        clean_labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        instance_labels: ArrayLike | None = None,
        instance_classes: ArrayLike | None = None,
        source_index: ArrayLike | None = None,
        label_names: Sequence[str] | None = None,
        feature_names: Sequence[str] | None = None,
        description: Iterable[Sequence[Any]] | None = None,
        coords: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        patients: ArrayLike | None = None,
        assumptions: Assumptions | None = None,
        kind: str = CLASSES,
        meta: Any = None,
        rule: str = "",
    ) -> None:
        if not isinstance(instances, InstanceStore):
            instances = _store_of(instances)
        self.store = instances
        total = len(instances)
        self.sizes = checked_sizes(sizes, total)
        self.offsets = read_only(offsets_of(self.sizes))
        counts = len(self.sizes), total
        self.kind = kind
        self.labels = checked_labels(kind, labels, *counts)
        self.ids = checked_field("ids", ids, *counts)
        self.clean_labels = checked_labels(kind, clean_labels, *counts)
        self.groups = checked_field("groups", groups, *counts)
        self.instance_labels = checked_field("instance_labels", instance_labels, *counts)
        self.instance_classes = checked_field("instance_classes", instance_classes, *counts)
        self.source_index = checked_field("source_index", source_index, *counts)
        self.coords = checked_coords(coords, total)
        self.folds = checked_folds(folds, *counts)
        self.patients = checked_field("patients", patients, *counts)
        self.assumptions = assumptions or Assumptions()
        self.meta_records = checked_meta(meta, len(self.sizes))
        self.rule = rule
        self.label_names = None if label_names is None else tuple(label_names)
        self.feature_names = None if feature_names is None else tuple(feature_names)
        self.description = described(description)
        # A subset keeps these, so that it numbers its labels as the whole set does.
        self._labels_of_whole: Array | None = None

    @classmethod
    def from_arrays(
        cls,
        bags: Iterable[ArrayLike],
        labels: Any = None,
        *,
        ids: ArrayLike | None = None,
        instance_labels: Iterable[ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        label_names: Sequence[str] | None = None,
        feature_names: Sequence[str] | None = None,
        kind: str = CLASSES,
        classes: Sequence[object] | None = None,
        meta: Any = None,
        padding: bool | None = None,
    ) -> Bags:
        """Make bags from one array for each bag.

        Parameters
        ----------
        bags : list of arrays of shape (size, *instance_shape)
            A bag may also be a sparse matrix, a DataFrame or a PyTorch tensor.
        labels : array of shape (bags,), optional
            Numbers or words. For survival, `{"time": times, "event": events}`, or with
            `"censored"`. For several labels, an array of the shape `(bags, labels)`.
        ids : array of shape (bags,), optional
            By default 0, 1, ...
        instance_labels : list of arrays, optional
            One array for each bag: 1 for a key instance, 0 for any other, and -1 if unknown.
        groups : array of shape (bags,), optional
            Bags of one group, such as one patient's, are never split apart.
        label_names, feature_names : list of str, optional
            What the labels 0, 1, ... and the features stand for.
        kind : str
            The kind of label: classes, ordinal, regression, survival or multilabel.
        classes : list, optional
            For grades: all of them, from the lowest to the highest. Words need it.
        meta : DataFrame or dict, optional
            Anything else that is known of each bag. Models never see it. A column that is called
            like `patient_id` keeps each patient's bags together.
        padding : bool, optional
            Whether rows of zeros at a bag's end are padding, which is dropped, or instances. If
            it looks so and this is left out, you are asked.

        Returns
        -------
        Bags

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.sizes.tolist()
        [2, 1]
        """
        if isinstance(bags, Bags):
            check_are_numbers(bags)
        arrays, column_names = checked_bags(bags)
        given_sizes = [len(bag) for bag in arrays]
        arrays = without_padding(arrays, padding)
        keeps_zeros = padding is False and look_padded(arrays)
        sizes = [len(bag) for bag in arrays]
        if instance_labels is not None:
            kept = ranges(offsets_of(np.array(given_sizes))[:-1], np.array(sizes))
            every = joined_instance_labels(instance_labels, given_sizes)
            instance_labels = every[kept] if len(every) == sum(given_sizes) else every
        labels, names = labels_of_kind(kind, labels, classes)
        return cls(
            np.concatenate(arrays),
            sizes,
            labels,
            ids=np.arange(len(arrays)) if ids is None else ids,
            groups=groups,
            instance_labels=instance_labels,
            assumptions=Assumptions(allowed=("zero_rows",) if keeps_zeros else ()),
            kind=kind,
            meta=meta,
            label_names=names if label_names is None else label_names,
            feature_names=column_names if feature_names is None else feature_names,
        )

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, **columns: Any) -> Bags:
        """Make bags from a DataFrame with one row for each instance.

        Parameters
        ----------
        frame : pandas.DataFrame
        **columns
            Which column has which role, as in `mil_benchmarks.read`.

        Returns
        -------
        Bags

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"bag": ["a", "a", "b"], "label": [1, 1, 0], "x": [1, 2, 3]})
        >>> Bags.from_pandas(frame).sizes.tolist()
        [2, 1]
        """
        from mil_benchmarks.readers.files import read_frame

        return read_frame(frame, columns)

    @property
    def instances(self) -> Array:
        """All instances, contiguous and in bag order. Bags on disk are read, if they fit."""
        return self.store.all()

    @instances.setter
    def instances(self, values: ArrayLike) -> None:
        self.store = self.with_instances(values).store

    @property
    def meta(self) -> pd.DataFrame:
        """What else is known of each bag, such as a clinical table's other columns."""
        import pandas as pd

        index = pd.Index(range(len(self)) if self.ids is None else self.ids, name="bag_id")
        return pd.DataFrame(self.meta_records, index)

    @property
    def columns(self) -> pd.DataFrame:
        """The `name` and `type` of each column, its number of `words`, and its share of `gaps`."""
        from .described_bags import table_of_columns

        return table_of_columns(self)

    @property
    def has_words_or_gaps(self) -> bool:
        """Whether `instances` holds codes of words, or NaN for gaps. See `as_numbers`."""
        return has_words_or_gaps(self.description, self.feature_names)

    @property
    def left_out(self) -> pd.DataFrame:
        """The bags that `read` left out: the `id`, the `patient` and the `reason` of each."""
        import pandas as pd

        return pd.DataFrame(self.assumptions.left_out, columns=["id", "patient", "reason"])

    @cached_property
    def evidence(self) -> Array | None:
        """For each instance: 1 if it speaks for the positive label, -1 if against, and else 0.

        Under a rule, that is the sign of its Shapley value. Otherwise it is 1 for a key instance.
        It is None if the bags have neither a rule nor instance labels.
        """
        from .evidence import evidence_of

        return evidence_of(self.rule, self.instance_classes, self.instance_labels, self.sizes)

    @property
    def instance_shape(self) -> tuple[int, ...]:
        """The shape of one instance."""
        return self.store.instance_shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the instances' values."""
        return self.store.dtype

    @property
    def shape(self) -> tuple[int]:
        """`(len(self),)`. With it, scikit-learn's splitters keep `Bags` as `Bags`."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Array]:
        return (self._bag(position) for position in range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | Array) -> Bags: ...
    def __getitem__(self, key: Any) -> Array | Bags:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]  # scikit-learn indexes with [rows, ...]
        try:
            if isinstance(key, int | np.integer):
                return self._bag(range(len(self))[key])
            chosen = np.arange(len(self))[key]
            if chosen.ndim != 1:
                raise IndexError("use a number, a slice, a mask or a flat list of numbers")
        except IndexError as error:
            raise BagIndexError(f"Cannot index {len(self)} bags that way: {error}.") from None
        return self._select(chosen)

    def __repr__(self) -> str:
        if not len(self):
            return "Bags(0 bags)"
        parts = [
            f"{len(self):,} bags of {self.sizes.min()} to {self.sizes.max()} instances",
            f"each {self.instance_shape} {self.dtype}",
        ]
        if self.store.is_on_disk:
            parts.append("on disk")
        if self.labels is None:
            parts.append("no labels")
        elif self.kind != CLASSES:
            parts.append(kind_named(self.kind).describe(self.labels, names_of_labels(self)))
        elif np.isin(self.labels, (0, 1)).all():
            parts.append(f"{self.labels.mean():.1%} positive")
        else:
            parts.append(f"{len(np.unique(self.labels))} classes")
        return f"Bags({'; '.join([', '.join(parts), *self.assumptions.notes])})"

    def _repr_html_(self) -> str:
        from .display import first_bags, html_table

        return html_table(repr(self), first_bags(self, names_of_labels(self)))

    def __getstate__(self) -> dict[str, Any]:
        return _arguments_of(self) | {"_labels_of_whole": self._labels_of_whole}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Through the constructor, which makes the arrays read-only again.
        Bags.__init__(self, **{key: value for key, value in state.items() if key[0] != "_"})
        self._labels_of_whole = state.get("_labels_of_whole")

    def padded(self, length: int | None = None) -> tuple[Array, Array]:
        """Pad all bags with zeros to one length.

        Parameters
        ----------
        length : int, optional
            By default, the size of the largest bag.

        Returns
        -------
        x : array of shape (bags, length, *instance_shape)
        mask : array of shape (bags, length)
            True where an instance is real, and false on padding.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.padded()[1].tolist()
        [[True, True], [True, False]]
        """
        return self._pad(np.arange(len(self)), self._checked_length(length))

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool = False,
        seed: int = 0,
        epoch: int = 0,
        length: int | None = None,
    ) -> Iterator[tuple[tuple[Array, Array], Array | None]]:
        """Go through the bags once, in padded batches.

        Parameters
        ----------
        batch_size : int
            The number of bags in a batch.
        shuffle : bool
        seed, epoch : int
            Together they decide the shuffled order.
        length : int, optional
            The length to pad to. By default, that of each batch's largest bag.

        Returns
        -------
        iterator of ((x, mask), labels)
            `x` and `mask` are as in `padded`.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> [x.shape for (x, mask), labels in bags.batches(1)]
        [(1, 2, 2), (1, 1, 2)]
        """
        step = whole_number("batch_size", batch_size, 1)
        length = self._checked_length(length)
        order = np.arange(len(self))
        if shuffle:
            key = [whole_number("seed", seed, 0), whole_number("epoch", epoch, 0)]
            np.random.RandomState(key).shuffle(order)
        batches = (order[start : start + step] for start in range(0, len(order), step))
        return (
            (self._pad(batch, length), None if self.labels is None else self.labels[batch])
            for batch in batches
        )

    def split(self, fraction: float, *, seed: int = 0) -> tuple[Bags, Bags]:
        """Hold out a share of each class. Bags of one group stay together.

        Parameters
        ----------
        fraction : float
            The share to hold out, between 0 and 1.
        seed : int

        Returns
        -------
        remaining, held_out : Bags

        Examples
        --------
        >>> bags = Bags.from_arrays(np.ones((10, 2, 3)), labels=[0, 1] * 5)
        >>> [len(part) for part in bags.split(0.2)]
        [8, 2]
        """
        if not 0 < fraction < 1:
            raise InputError(f"fraction must lie between 0 and 1, not {fraction!r}.")
        mask = held_out(strata_of(self), fraction, whole_number("seed", seed, 0), self.groups)
        return self[~mask], self[mask]

    def with_instances(self, instances: ArrayLike) -> Bags:
        """Give the same bags other features.

        Parameters
        ----------
        instances : array of shape (total, *instance_shape)
            One row for each row of `self.instances`.

        Returns
        -------
        Bags
            With the same labels, ids and groups.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.with_instances(bags.instances[:, :1]).instance_shape
        (1,)
        """
        return self._derived(instances=instances, feature_names=None)

    def as_numbers(self, train: Bags) -> Bags:
        """Turn words and gaps into finite numbers, for a loop of your own. `evaluate` does so.

        Each of training's 100 commonest words gets an indicator. A gap gets training's median,
        and an indicator if training had gaps there.

        Parameters
        ----------
        train : Bags
            The training bags, from which alone those words and medians are learned.

        Returns
        -------
        Bags

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"bag": [1, 1, 2], "label": [1, 1, 0], "item": ["a", "b", "a"]})
        >>> bags = Bags.from_pandas(frame, allow="label_in_features")
        >>> bags.as_numbers(bags).feature_names
        ('item = a', 'item = b')
        """
        from .described_bags import encoded, encoding_for

        return encoded(self, encoding_for(train))

    def to_pandas(self) -> pd.DataFrame:
        """Convert to a DataFrame that `from_pandas` reads back.

        Returns
        -------
        pandas.DataFrame
            One row for each instance: what is known about it, and then its flattened features.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.to_pandas().columns.tolist()
        ['bag_id', 'label', 'x0', 'x1']
        """
        from mil_benchmarks.readers.frames import to_frame

        return to_frame(self)

    def to_arrow(self) -> pa.Table:
        """Convert to an Arrow table in the layout of an export.

        Returns
        -------
        pyarrow.Table
            One row for each bag, with its instances in a list column.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.to_arrow().num_rows
        2
        """
        from mil_benchmarks.storage.bag_rows import to_table

        return to_table(self)

    def to_tf(
        self,
        batch_size: int = 32,
        *,
        shuffle: bool = False,
        seed: int = 0,
        ragged: bool = False,
        length: int | None = None,
    ) -> Any:
        """Convert to a `tf.data.Dataset` of batches. Needs TensorFlow, from the `tf` extra.

        Parameters
        ----------
        batch_size : int
        shuffle : bool
            Whether each epoch has a new order.
        seed : int
            It decides those orders.
        ragged : bool
            Give ragged batches in place of padded ones.
        length : int, optional
            The length to pad to. By default, that of each batch's largest bag.

        Returns
        -------
        tf.data.Dataset
            Of `(x, mask), labels`, or with `ragged` of `x, labels`.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> len(bags.to_tf(batch_size=1))
        2
        """
        from mil_benchmarks.adapters.tensorflow import to_dataset

        return to_dataset(self, batch_size, shuffle, seed, ragged, self._checked_length(length))

    def to_torch(self) -> Any:
        """Convert to a PyTorch `Dataset`. Needs the `torch` extra.

        Returns
        -------
        torch.utils.data.Dataset
            Of `(bag, label)`. Give its `collate` to a `DataLoader` to get `(x, mask), labels`.

        Examples
        --------
        >>> bags = Bags.from_arrays([[[0, 1], [2, 3]], [[4, 5]]], labels=[1, 0])
        >>> bags.to_torch()[0][0].shape
        torch.Size([2, 2])
        """
        from mil_benchmarks.adapters.torch import BagDataset

        check_are_numbers(self)
        return BagDataset(self, self._labels_of_whole)

    def _derived(self, **changes: Any) -> Bags:
        whole = self.labels if self._labels_of_whole is None else self._labels_of_whole
        derived = Bags.__new__(Bags)
        derived.__setstate__(_arguments_of(self) | changes | {"_labels_of_whole": whole})
        return derived

    def _bag(self, position: int) -> Array:
        return self.store.span(*self.offsets[position : position + 2])

    def _select(self, chosen: Array) -> Bags:
        rows = ranges(self.offsets[chosen], self.sizes[chosen])
        changes = {
            name: values[index]
            for names, index in ((_PER_BAG, chosen), (_PER_INSTANCE, rows))
            for name in names
            if (values := getattr(self, name)) is not None
        }
        if self.meta_records is not None:
            changes["meta"] = self.meta_records[chosen]
        return self._derived(instances=self.store.select(rows), sizes=self.sizes[chosen], **changes)

    def _checked_length(self, length: int | None) -> int | None:
        check_are_numbers(self)
        largest = int(self.sizes.max(initial=0))
        if length is not None and whole_number("length", length, 1) < largest:
            raise InputError(f"length is {length}, but the largest bag has {largest} instances.")
        return length

    def _pad(self, chosen: Array, length: int | None) -> tuple[Array, Array]:
        sizes = self.sizes[chosen]
        slots = np.arange(length or sizes.max(initial=0))
        mask = slots < sizes[:, None]
        # Padding repeats the bag's first instance for now, so that no other bag is read.
        padded = self.store.take(self.offsets[chosen, None] + slots * mask)
        padded[~mask] = 0
        return padded, mask


BagsLike = Bags | Iterable[ArrayLike]


def as_bags(bags: BagsLike) -> Bags:
    return bags if isinstance(bags, Bags) else Bags.from_arrays(bags)


def check_are_numbers(bags: Bags) -> None:
    """For a route on which codes would pass for amounts."""
    if bags.has_words_or_gaps:
        raise InputError(
            "These bags hold words or gaps. Turn them into numbers by a split's training bags "
            "first, as in split.test.as_numbers(split.train)."
        )


def replaced(bags: Bags, **changes: Any) -> Bags:
    """New bags, with `changes` to the arguments of the constructor. All are checked again."""
    return Bags(**_arguments_of(bags) | changes)


@contextmanager
def large_bags_named(*parts: Bags | None) -> Iterator[None]:
    """If the block runs out of memory on one of these bags, the error gives its id."""
    try:
        yield
    except BagTooLargeError as error:
        known = [bags for bags in parts if bags is not None and bags.ids is not None]
        ids = [name for bags in known for name in np.asarray(bags.ids)[bags.sizes == error.size]]
        if not ids:
            raise
        raise error.named(" or ".join(map(str, ids[:3]))) from error


def strata_of(bags: Bags) -> Array:
    """A small number for each bag, of which each side of a split gets a like share."""
    if bags.labels is None:
        return np.zeros(len(bags), np.int64)
    return kind_named(bags.kind).strata(bags.labels)


def labels_for_networks(bags: Bags) -> Array:
    """In one plain array, with fractions in single precision. Survival has the event first."""
    numbers = kind_named(bags.kind).as_numbers(np.asarray(bags.labels))
    is_single = numbers.dtype.kind == "f" and bags.kind != CLASSES
    return numbers.astype(np.float32) if is_single else numbers


def names_of_labels(bags: Bags) -> tuple[str, ...]:
    """`label_names`, or else numbers for as many classes or labels as there seem to be."""
    if bags.label_names or bags.labels is None:
        return bags.label_names or ()
    if bags.labels.ndim > 1:
        return tuple(map(str, range(bags.labels.shape[1])))
    if bags.labels.dtype.kind == "i":
        return tuple(map(str, range(bags.labels.max(initial=0) + 1)))
    return ("label",)


def _store_of(instances: Any) -> InstanceStore:
    if MappedPool.can_hold(instances) and checked_instances(instances[:1]).dtype == instances.dtype:
        return InstanceStore(MappedPool(instances))
    return InstanceStore(ArrayPool(checked_instances(instances)))


def _arguments_of(bags: Bags) -> dict[str, Any]:
    fields = {name: getattr(bags, name) for name in (*_PER_BAG, *_PER_INSTANCE, *_OF_ALL_BAGS)}
    return {"instances": bags.store, "sizes": bags.sizes, "meta": bags.meta_records, **fields}
