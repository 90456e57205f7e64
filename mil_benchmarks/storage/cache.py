"""The cache: a Parquet file of instances for each split, and a small one of bags beside it.

Benchmarks that label the same instances share the first kind. Reading never writes or locks, so
a finished cache may be read-only.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mil_benchmarks.core.bags import Bags, replaced
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import INHERITED_COLUMNS, InstancesBySplit, InstanceTable
from mil_benchmarks.core.pools import ArrayPool
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import FormatError, SourceError
from mil_benchmarks.utils.files import locked, partial_files, writing

from .array_file import read_arrays, write_arrays
from .arrow import to_arrow, to_lists, to_numpy
from .bag_rows import FORMAT_VERSION, annotation_columns, read_annotations, table_of
from .parquet import header_of, open_parquet, write_parquet

_ADVICE = "Make room there, or set MIL_BENCHMARKS_CACHE to a folder that you can write to."
_OF_COLUMNS = ("feature_names", "description")
Cached = tuple[Benchmark, InstancesBySplit]


@dataclass(frozen=True, kw_only=True)
class CacheEntry:
    """One benchmark's files in the cache at `root`, and the builder's functions that make them.

    Entries with the same `instances_key` share their files of instances. `extras` names further
    tables that `generate_instances` returns. They are kept, but not read with the benchmark. With
    `pieces`, it returns those tables, and the one split is all of them in a row.
    """

    root: Path
    info: BenchmarkInfo
    splits: tuple[str, ...]
    instances_key: str
    generate_instances: Callable[[], InstancesBySplit]
    generate_benchmark: Callable[[InstancesBySplit], Benchmark]
    extras: tuple[str, ...] = ()
    pieces: tuple[str, ...] = ()
    compress: bool = False

    @property
    def instances_name(self) -> str:
        """Entries that agree in this have the same instances."""
        return "-".join([self.instances_key, *self.pieces])

    def prepare(self, shared: InstancesBySplit | None = None) -> Cached:
        """The benchmark and its instances. They are built if they are missing or damaged.

        `shared` are the instances, if an entry with the same `instances_name` has just read them.
        """
        if self.is_built():
            try:
                return self.read(shared)
            except FormatError as damage:
                warnings.warn(f"{damage} Building it again.", stacklevel=4)
        with writing(self.root, _ADVICE), locked(self._lock_path):
            # Another process may have built it while we waited. Windows could not replace
            # those files, because that process may still be reading them.
            with suppress(FormatError):
                return self.read(shared)
            return self._build(shared)

    def read(self, shared: InstancesBySplit | None = None) -> Cached:
        """Like `prepare`, but a missing or damaged file is a `FormatError`."""
        tables = shared or self._read_instances()
        parts = {}
        folds = None
        recorded = set()
        for split, table in tables.items():
            parts[split], folds, fingerprint = self._read_bags(split, table)
            recorded.add(fingerprint)
        benchmark = Benchmark(self.info, parts, folds)
        if {benchmark.info.fingerprint} != recorded | ({self.info.fingerprint} - {""}):
            raise FormatError(
                f"The cached copy of {self.info.name} does not match its fingerprint."
            )
        return benchmark, tables

    def read_extra(self, name: str) -> InstanceTable:
        """One of `extras`. It is built again if it is missing or damaged."""
        try:
            return InstanceTable(read_arrays(self._instances_path(name)))
        except FormatError as damage:
            warnings.warn(f"{damage} Building it again.", stacklevel=3)
        with writing(self.root, _ADVICE), locked(self._lock_path):
            table = self.generate_instances()[name]
            self._write_instances({name: table})
        return table

    def is_built(self) -> bool:
        try:
            return all(path.is_file() for path in self._split_files())
        except OSError:
            return False

    def files(self) -> list[Path]:
        """Every file that building this entry may have written."""
        return [*self._split_files(), *map(self._instances_path, self.extras), self._lock_path]

    @property
    def _lock_path(self) -> Path:
        return self.root / "locks" / f"{self.instances_key}.lock"

    def _instances_path(self, split: str) -> Path:
        return self.root / "instances" / f"{self.instances_key}-{split}.parquet"

    def _bags_path(self, split: str) -> Path:
        return self.root / "bags" / f"{self.info.name}-{self.info.version}-{split}.parquet"

    def _split_files(self) -> list[Path]:
        return [
            *map(self._instances_path, self.pieces or self.splits),
            *map(self._bags_path, self.splits),
        ]

    def _read_instances(self) -> InstancesBySplit:
        names = self.pieces or self.splits
        return self._by_split(
            {n: InstanceTable(read_arrays(self._instances_path(n))) for n in names}
        )

    def _by_split(self, tables: InstancesBySplit) -> InstancesBySplit:
        if not self.pieces:
            return {split: tables[split] for split in self.splits}
        pieces = [tables[name] for name in self.pieces]
        if len(pieces) == 1:
            return {self.splits[0]: pieces[0]}
        columns = {n: np.concatenate([each[n] for each in pieces]) for n in pieces[0].columns}
        return {self.splits[0]: InstanceTable(columns)}

    def _read_bags(self, split: str, table: InstanceTable) -> tuple[Bags, Array | None, str]:
        """The bags, their folds, and the fingerprint that the file records."""
        path = self._bags_path(split)
        with open_parquet(path) as file:
            header = header_of(file.schema_arrow, FORMAT_VERSION, path)
            fingerprint = header["fingerprint"]
            stored = file.read(use_threads=False)
            fields, folds = read_annotations(stored, self.info.kind)
            fields |= {key: header.get(key) for key in _OF_COLUMNS}
            rows = to_numpy(stored["rows"]) if "rows" in stored.column_names else None
            names = self.info.label_names
            bags = table.bags(rows=rows, label_names=names, rule=self.info.rule, **fields)
        if bags.labels is None or bags.ids is None or (folds is None) == (split == "all"):
            raise FormatError(f"{path} is damaged: a column is missing.")
        return bags, folds, fingerprint

    def _build(self, shared: InstancesBySplit | None) -> Cached:
        try:
            # Another benchmark with the same key may have stored the instances.
            tables = shared or self._read_instances()
            benchmark = self._checked_benchmark(tables)
        except (FormatError, SourceError, KeyError):
            generated = {name: _hashed(table) for name, table in self.generate_instances().items()}
            tables = self._by_split(generated)
            benchmark = self._checked_benchmark(tables)
            self._write_instances(generated)
        self._write_bags(benchmark)
        return benchmark, tables

    def _checked_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        made = self.generate_benchmark(tables)
        info = self.info
        parts = {
            s: replaced(bags, label_names=info.label_names, rule=info.rule)
            for s, bags in made.parts.items()
        }
        benchmark = Benchmark(info, parts, made.folds)
        if info.fingerprint not in ("", benchmark.info.fingerprint):
            raise SourceError(
                f"{info.name} was built with the fingerprint {benchmark.info.fingerprint}, "
                f"not the pinned {info.fingerprint}, and was discarded. Please report this "
                "with your platform and the output of `pip list`."
            )
        return benchmark

    def _write_instances(self, tables: InstancesBySplit) -> None:
        for name, table in tables.items():
            path = _without_leftovers(self._instances_path(name))
            write_arrays(path, table.columns, compress=self.compress or name in self.extras)

    def _write_bags(self, benchmark: Benchmark) -> None:
        for split, bags in benchmark.parts.items():
            header = {key: getattr(bags, key) for key in _OF_COLUMNS if bags.description}
            header["fingerprint"] = benchmark.info.fingerprint
            columns = annotation_columns(bags, benchmark.folds, without=INHERITED_COLUMNS)
            if (rows := bags.store.origin[1]) is not None:
                columns["rows"] = to_lists(to_arrow(rows), bags.sizes)
            write_parquet(
                _without_leftovers(self._bags_path(split)),
                [table_of(columns, header)],
                compression="zstd",
                use_dictionary=[name for name in columns if name != "bag_id"],
                write_statistics=False,
            )


def _hashed(table: InstanceTable) -> InstanceTable:
    """The same table, hashed once now and not at each later use."""
    return InstanceTable(
        {n: ArrayPool(pool.values, pool.digest()) for n, pool in table.columns.items()}
    )


def _without_leftovers(path: Path) -> Path:
    """Remove what killed writers of `path` left behind. The caller holds the lock."""
    for leftover in partial_files(path):
        leftover.unlink()
    return path
