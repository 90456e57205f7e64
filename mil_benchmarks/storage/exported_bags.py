"""One file of an export, read in pieces. A large one stays on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.instances import InstanceStore, fits_in_memory
from mil_benchmarks.core.pools import ArrayPool, FilePool, Pool
from mil_benchmarks.kinds import CLASSES
from mil_benchmarks.utils.arrays import Array, offsets_of

from .arrow import to_numpy
from .bag_rows import ROW_GROUP_VALUES, read_annotations, rows_over_bags
from .parquet import header_of, open_parquet
from .stamps import FileMemory, Stamp

# Version 2 adds validation bags, 3 other kinds than classes, and 4 a description of the columns.
# The least that will do is written.
NEWEST_VERSION = 4
MAX_LOADED_BYTES = 2**30


class ExportedBags(NamedTuple):
    bags: Bags
    folds: Array | None
    roles: Array | None


@dataclass(frozen=True)
class _RowGroup:
    stamp: Stamp
    number: int
    size: int
    instance_shape: tuple[int, ...]

    def read(self) -> Array:
        self.stamp.check()
        with open_parquet(Path(self.stamp.path)) as file:
            column = file.read_row_group(self.number, ["instances"], use_threads=False)[0]
            return to_numpy(column).reshape(self.size, *self.instance_shape).copy()


def read_exported(path: Path) -> ExportedBags:
    with open_parquet(path) as file:
        header = header_of(file.schema_arrow, NEWEST_VERSION, path)
        table = file.read([name for name in file.schema_arrow.names if name != "instances"])
        fields, folds = read_annotations(table, header.get("kind", CLASSES))
        pool = _pool_of(file, path, fields["sizes"], tuple(header["instance_shape"]))
        keys = ("label_names", "feature_names", "description")
        names: dict[str, Any] = {key: header.get(key) for key in keys}
        bags = Bags(InstanceStore(pool), **fields, **names)
        return ExportedBags(bags, folds, rows_over_bags(table, "roles"))


def _pool_of(file: Any, path: Path, sizes: Array, shape: tuple[int, ...]) -> Pool:
    dtype = to_numpy(file.schema_arrow.empty_table()["instances"]).dtype
    total = int(sizes.sum())
    values = total * int(np.prod(shape))
    if (size := values * dtype.itemsize) > MAX_LOADED_BYTES or not fits_in_memory(size):
        stamp = Stamp.of(path)
        bags = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        rows = np.diff(offsets_of(sizes)[offsets_of(np.array(bags))]).tolist()
        groups = [_RowGroup(stamp, number, count, shape) for number, count in enumerate(rows)]
        return FilePool(groups, shape, dtype, FileMemory([stamp]).digest)
    instances = np.empty(values, dtype)
    filled = 0
    bags_at_once = max(1, ROW_GROUP_VALUES * len(sizes) // max(1, values))
    # Asked for all row groups at once, pyarrow would keep those that it has read.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(bags_at_once, [group], ["instances"], use_threads=False):
            piece = to_numpy(batch[0])
            instances[filled : filled + len(piece)] = piece
            filled += len(piece)
    return ArrayPool(instances[:filled].reshape(total, *shape))
