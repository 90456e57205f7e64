"""`GeneratorBasedBuilder`: a benchmark from an info, a download step and a generator of bags."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.instance_table import InstancesBySplit, InstanceTable
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from .base import Builder, Config
from .protocols import TEN_FOLD, TRAIN_TEST, draw_folds
from .shuffling import bags_of, per_bag, shuffled_table
from .sources import DownloadManager


@dataclass(frozen=True)
class Bag:
    """One bag, as a builder's generator yields it.

    Parameters
    ----------
    instances : array of shape (size, *instance_shape)
    label : int
        From 0. `label_names` in the builder's info says what each number stands for.
    instance_labels : array of shape (size,), optional
        1 for a key instance, 0 for any other, and -1 if unknown.
    group : int or str, optional
        Bags of one group, such as one patient's, always share a fold.

    Examples
    --------
    >>> Bag([[0.1, 0.2], [0.9, 0.8]], label=1, instance_labels=[0, 1]).label
    1
    """

    instances: ArrayLike
    label: int
    instance_labels: ArrayLike | None = None
    group: int | str | None = None


class GeneratorBasedBuilder(Builder[Config]):
    """A builder with the three parts of TFDS's class of this name.

    `_info` describes the benchmark. `_split_generators` gets the source's files, and returns a
    generator of `Bag` for each split. The bags are then shuffled, because their order in a source
    often gives their labels away, and the folds are drawn from the benchmark's name.

    `PROTOCOL` is "10 x 10-fold" by default, and may be "5 random halves". Both take
    the one split `all`. The protocol "train/test" takes the splits `train` and `test`.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> from mil_benchmarks.builders import BuilderConfig
    >>> class Parity(GeneratorBasedBuilder):
    ...     BUILDER_CONFIGS = [BuilderConfig(name="parity", description="Positive when odd.")]
    ...
    ...     def _split_generators(self, download_manager):
    ...         return {"all": (Bag([[n], [n + 2]], label=n % 2) for n in range(40))}
    >>> Parity("parity").as_benchmark().bags
    Bags(40 bags of 2 to 2 instances, each (1,) int64, 50.0% positive)
    """

    PROTOCOL = TEN_FOLD

    @abstractmethod
    def _split_generators(self, download_manager: DownloadManager) -> Mapping[str, Iterable[Bag]]:
        """The bags of each split, from the files that `download_manager` gives."""

    def _order_name(self) -> str:
        """What seeds the bags' order. Benchmarks of the same bags should share it."""
        return self.config.name

    def _splits(self) -> tuple[str, ...]:
        return ("train", "test") if self.info.protocol == TRAIN_TEST else ("all",)

    def _generate_instances(self) -> InstancesBySplit:
        if self.SHARES_INSTANCES:
            raise InputError("A generator's bags carry their labels, so configs cannot share them.")
        generators = self._split_generators(self.download_manager)
        if set(generators) != set(self._splits()):
            raise InputError(
                f"The protocol {self.info.protocol} needs the splits {', '.join(self._splits())}, "
                f"but _split_generators gave {', '.join(generators)}."
            )
        yielded = {split: list(generators[split]) for split in self._splits()}
        # Numbered together, so that one number means one group in every split.
        groups = [bag.group for bags in yielded.values() for bag in bags if bag.group is not None]
        known = np.unique(groups)
        return {split: self._table_of(bags, known) for split, bags in yielded.items()}

    def _table_of(self, yielded: list[Bag], known_groups: Array) -> InstanceTable:
        keys = [bag.instance_labels for bag in yielded if bag.instance_labels is not None]
        groups = [bag.group for bag in yielded if bag.group is not None]
        bags = Bags.from_arrays(
            [bag.instances for bag in yielded],
            [bag.label for bag in yielded],
            instance_labels=keys or None,
            groups=np.searchsorted(known_groups, groups) if groups else None,
            padding=False,
        )
        classes = len(self.info.label_names)
        if not np.isin(np.asarray(bags.labels), range(classes)).all():
            raise InputError(f"Labels must be 0 to {classes - 1}, one for each of label_names.")
        return shuffled_table(
            self._order_name(),
            bags.sizes,
            per_instance={"instances": bags.instances, "instance_labels": bags.instance_labels},
            per_bag={"label": bags.labels, "group": bags.groups},
        )

    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        parts: dict[str, Bags] = {}
        for split, table in tables.items():
            keys = table["instance_labels"] if "instance_labels" in table.columns else None
            first_id = sum(map(len, parts.values()))
            parts[split] = bags_of(table, per_bag(table, "label"), keys, first_id=first_id)
        if "all" not in parts:
            return Benchmark(self.info, parts)
        return Benchmark(self.info, parts, draw_folds(self.info, parts["all"]))
