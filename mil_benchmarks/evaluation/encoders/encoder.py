"""`Encoder`: a frozen function from instances to embeddings, which runs once for each instance."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from mil_benchmarks.catalog.loading import open_target
from mil_benchmarks.catalog.targets import Named, resolve_one
from mil_benchmarks.core.bags import Bags, check_are_numbers, replaced
from mil_benchmarks.core.benchmark import Benchmark, Encoding
from mil_benchmarks.core.instances import InstanceStore
from mil_benchmarks.core.pools import ArrayPool, Pool
from mil_benchmarks.core.snapshot import rebuilt
from mil_benchmarks.storage.embeddings import FOLDER, EmbeddingCache, keys_of
from mil_benchmarks.utils.arrays import Array, as_array
from mil_benchmarks.utils.digests import digest_array, digest_json
from mil_benchmarks.utils.errors import InputError, whole_number
from mil_benchmarks.utils.files import writing
from mil_benchmarks.utils.names import slug
from mil_benchmarks.utils.progress import progress
from mil_benchmarks.utils.settings import PathLike, cache_folder

from .encoder_identity import EncoderIdentity

_PROBED_INSTANCES = 8
# Of an embedding's length. Rounding on another device stays below it, even in bfloat16.
_TOLERANCE = 0.04
_SHARD_BYTES = 16 * 2**20
_SHARD_SECONDS = 30
# Each keeps its temporary folder for as long as some bags use it.
_FOLDERS_IN_USE: WeakKeyDictionary[Pool, Any] = WeakKeyDictionary()


class Encoder:
    """Turns instances into embeddings, and keeps those in the cache.

    An instance is encoded once, whichever benchmarks hold it, and a stopped run goes on where it
    was. The cache belongs to the name, the function's code and what the function holds, such as its
    weights. A few cached instances are also encoded again on each use, to see that they agree.

    A function that may read its weights from elsewhere needs `files` or `version`. Without them,
    its embeddings are not kept, and each use encodes them anew.

    Parameters
    ----------
    function : function
        Takes a NumPy array of instances, as they are stored, and returns an array or a tensor of
        the shape `(instances, width)`. It must treat each instance alone, and the same every time.
    name : str
        What submissions call the encoder.
    batch_size : int
        The most instances in one call.
    pretrained : bool
        Whether it has weights that were learned elsewhere. The leaderboard ranks those apart.
    files : path or list of paths, optional
        The files or folders that the function reads. If one changes, all is encoded anew.
    version : str, optional
        Any text that you change whenever the embeddings change.

    Examples
    --------
    >>> rows = Encoder(lambda images: images.mean(axis=(2, 3)), name="row means", pretrained=False)
    >>> rows.apply("digits_standard_3").train.instance_shape
    (8,)
    """

    def __init__(
        self,
        function: Callable[[Array], Any],
        name: str,
        *,
        batch_size: int = 256,
        pretrained: bool = True,
        files: PathLike | Iterable[PathLike] = (),
        version: str | None = None,
    ) -> None:
        if not callable(function):
            raise InputError("An Encoder needs a function from instances to embeddings.")
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= 100):
            raise InputError(f"An encoder's name must be a short line of text, not {name!r}.")
        self.function = function
        self.name = name.strip()
        self.pretrained = bool(pretrained)
        self.batch_size = whole_number("batch_size", batch_size, 1)
        self._identity = EncoderIdentity(function, self.name, files, version)
        self._loaded: WeakValueDictionary[str, ArrayPool] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"Encoder({self.name!r})"

    def apply(self, benchmark: Named | Bags, *, cache_dir: PathLike | None = None) -> Any:
        """Encode all instances of a benchmark.

        Parameters
        ----------
        benchmark : Benchmark, str, path or Bags
        cache_dir : path, optional
            Replaces `MIL_BENCHMARKS_CACHE` and the platform's cache folder.

        Returns
        -------
        Benchmark or Bags
            The same bags and splits, over embeddings. Results on it count as results on
            `benchmark`, and name the encoder. The embeddings of bags on disk stay on disk.
        """
        if isinstance(benchmark, Bags):
            return self._encoded([benchmark], self._root(cache_dir))[0][0]
        return next(self.apply_each([open_target(resolve_one(benchmark), cache_dir)], cache_dir))

    def apply_each(
        self, benchmarks: Iterable[Benchmark], cache_dir: PathLike | None = None
    ) -> Iterator[Benchmark]:
        """Encode several benchmarks. An instance that they share is encoded once.

        Parameters
        ----------
        benchmarks : list of Benchmark
        cache_dir : path, optional

        Returns
        -------
        iterator of Benchmark
            As from `apply`.
        """
        root = self._root(cache_dir)
        return (self._encoded_benchmark(each, root) for each in benchmarks)

    def _root(self, cache_dir: PathLike | None) -> Path | TemporaryDirectory[str]:
        """The cache's folder, or one that lasts only as long as its bags."""
        root = cache_folder(cache_dir) / FOLDER
        if self._identity.is_vouched_for:
            return root
        with writing(root):
            root.mkdir(parents=True, exist_ok=True)
            return TemporaryDirectory(prefix="unkept-", dir=root, ignore_cleanup_errors=True)

    def _encoded_benchmark(
        self, original: Benchmark, root: Path | TemporaryDirectory[str]
    ) -> Benchmark:
        if original.encoding is not None:
            raise InputError("These bags are encoded already. Put both steps in one function.")
        parts, folder, cpu_seconds = self._encoded(list(original.parts.values()), root)
        encoded = rebuilt(
            original, original.declared_info, dict(zip(original.parts, parts, strict=True))
        )
        described: dict[str, Any] = {
            "name": self.name,
            "pretrained": self.pretrained,
            "digest": folder.name.partition(".")[2],
        }
        if not self._identity.is_vouched_for:
            described["unchecked"] = True
        # A copy, so that later changes to `benchmark` do not reach the labels that are scored.
        kept = rebuilt(original, original.declared_info, original.parts)
        encoded.encoding = Encoding(kept, described, encoded.info.fingerprint, cpu_seconds)
        return encoded

    def _encoded(
        self, parts: list[Bags], root: Path | TemporaryDirectory[str]
    ) -> tuple[list[Bags], Path, float]:
        """The encoded bags, the folder of their embeddings, and the CPU seconds that those took."""
        keys = [np.concatenate([keys_of(chunk) for chunk in bags.store.chunks()]) for bags in parts]
        folder = root if isinstance(root, Path) else Path(root.name)
        cache = self._cache_that_agrees(folder, parts, keys)
        for bags, own in zip(parts, keys, strict=True):
            self._encode_missing(cache, bags.store, own)
        pool = cache.pool()
        _FOLDERS_IN_USE[pool] = root
        encoded = []
        for bags, own in zip(parts, keys, strict=True):
            check_are_numbers(bags)
            store = InstanceStore(pool, cache.rows_of(own))
            if not bags.store.is_on_disk:
                store = self._in_memory(store, own, cache.folder)
            encoded.append(
                replaced(
                    bags,
                    instances=store,
                    feature_names=None,
                    assumptions=replace(bags.assumptions, encoder=self.name),
                )
            )
        return encoded, cache.folder, cache.cpu_seconds_of(np.concatenate(keys))

    def _in_memory(self, store: InstanceStore, keys: Array, folder: Path) -> InstanceStore:
        """Benchmarks over the same instances share one array."""
        _, firsts, rows = np.unique(np.asarray(store.rows), return_index=True, return_inverse=True)
        key = digest_json([str(folder), digest_array(keys[firsts].view(np.uint8))])
        if (pool := self._loaded.get(key)) is None:
            pool = self._loaded[key] = ArrayPool(store.take(firsts))
        return InstanceStore(pool, rows)

    def _cache_that_agrees(
        self, root: Path, parts: list[Bags], keys: list[Array]
    ) -> EmbeddingCache:
        """The first folder whose embeddings are still what the function gives."""
        digest = self._identity.digest()
        for generation in itertools.count():
            cache = EmbeddingCache(root / f"{slug(self.name)[:40]}.{digest}-{generation}")
            if all(self._agrees(cache, bags, own) for bags, own in zip(parts, keys, strict=True)):
                break
        return cache

    def _agrees(self, cache: EmbeddingCache, bags: Bags, keys: Array) -> bool:
        rows = cache.rows_of(keys)
        if not len(cached := np.flatnonzero(rows >= 0)):
            return True
        probed = np.unique(cached[np.linspace(0, len(cached) - 1, _PROBED_INSTANCES, dtype=int)])
        now = np.concatenate([*self._batches(bags.store.take(probed))])
        return _are_close(now, cache.pool().take(rows[probed]))

    def _encode_missing(self, cache: EmbeddingCache, store: InstanceStore, keys: Array) -> None:
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        missing = firsts[cache.rows_of(keys[firsts]) < 0]
        waiting: list[Array] = []
        saved = 0
        saved_at = time.monotonic()
        cpu_at = time.process_time()

        def save() -> None:
            nonlocal saved, saved_at, cpu_at
            embeddings = np.concatenate(waiting)
            waiting.clear()
            own_keys = keys[missing[saved : saved + len(embeddings)]]
            cache.add(own_keys, embeddings, time.process_time() - cpu_at)
            saved += len(embeddings)
            saved_at = time.monotonic()
            cpu_at = time.process_time()

        with progress(None, f"Encoding with {self.name}", total=len(missing)) as bar:
            try:
                for embeddings in self._checked_batches(store.select(missing)):
                    waiting.append(embeddings)
                    bar.update(len(embeddings))
                    is_large = len(waiting) * embeddings.nbytes > _SHARD_BYTES
                    if is_large or time.monotonic() - saved_at > _SHARD_SECONDS:
                        save()
            finally:
                if waiting:
                    save()

    def _checked_batches(self, store: InstanceStore) -> Iterator[Array]:
        """`_batches` of all instances. The first is encoded again alone, and must not change."""
        width = None
        for chunk in store.chunks() if len(store) else ():
            for embeddings in self._batches(chunk):
                if width is None and not _are_close(self._call(chunk[:1]), embeddings[:1]):
                    raise InputError(
                        f"{self.name} gives one instance different embeddings on two calls. Turn "
                        "off dropout and batch statistics with model.eval(), and any augmentation."
                    )
                if embeddings.shape[1] != (width := width or embeddings.shape[1]):
                    raise InputError(
                        f"{self.name} gave the widths {width} and {embeddings.shape[1]}."
                    )
                yield embeddings

    def _batches(self, instances: Array) -> Iterator[Array]:
        for start in range(0, len(instances), self.batch_size):
            yield self._call(instances[start : start + self.batch_size])

    def _call(self, instances: Array) -> Array:
        embeddings = as_array(self.function(instances.copy()))
        if embeddings.ndim != 2 or len(embeddings) != len(instances) or not embeddings.size:
            raise InputError(
                f"For {len(instances)} instances, {self.name} must return an array of the shape "
                f"({len(instances)}, width), not {embeddings.shape}."
            )
        if (
            embeddings.dtype.kind not in "biuf"
            or not np.isfinite(embeddings.astype(np.float32)).all()
        ):
            raise InputError(f"{self.name} must return finite numbers.")
        return embeddings.astype(np.float32)


def _are_close(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    # Large features are scaled down to the usual size, so that they cannot hide the others.
    sizes = np.abs(first).max(0)
    scale = np.maximum(sizes, np.median(sizes[sizes > 0]) if sizes.any() else 1)
    gaps = np.linalg.norm((first - second) / scale, axis=1)
    lengths = np.linalg.norm(first / scale, axis=1)
    return bool((gaps <= _TOLERANCE * lengths).all())
