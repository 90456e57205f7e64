"""`Builder`: the base class that turns a source into benchmarks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import InstancesBySplit
from mil_benchmarks.storage.cache import CacheEntry
from mil_benchmarks.utils.errors import unknown_name
from mil_benchmarks.utils.settings import PathLike, cache_folder

from .pins import pinned
from .protocols import TRAIN_TEST
from .sources import DownloadManager, Source

_EXPLAINED_SUITES = ("newsgroups", "birds", "msrc", "colon")


@dataclass(frozen=True, kw_only=True)
class BuilderConfig:
    """One benchmark of a builder. Subclass it to add whatever tells your benchmarks apart.

    Parameters
    ----------
    name : str
    source : str, optional
        The name of one of the builder's `SOURCES`. By default, the first.
    description : str
    suites : tuple of str, optional
        The suites that this version of the benchmark belongs to.
    version : str, optional
        By default, the builder's `VERSION`. To correct a benchmark, keep its config and add one
        with the same name and a higher version.
    assumption : str, optional
        The kind of rule that labels the bags, such as "presence". The leaderboard groups by it.
    headline : str, optional
        The metric that ranks the models, for a benchmark in no suite. By default, its kind's.
    scores_training : bool, optional
        Whether models are scored on the training bags too, as a diagnostic test needs.
    shows_groups : bool, optional
        Whether `evaluate` passes the training bags' groups to the model, for its inner splits.

    Examples
    --------
    >>> BuilderConfig(name="shapes_round", description="Positive when a shape is round.").name
    'shapes_round'
    """

    name: str
    source: str = ""
    description: str
    suites: tuple[str, ...] = ()
    version: str = ""
    assumption: str = ""
    headline: str = ""
    scores_training: bool = False
    shows_groups: bool = True


def in_suite(suite: str, *, is_first: bool) -> tuple[str, ...]:
    """`panel` and `explain` take the first benchmark of a source, so that no result chose them."""
    if not is_first:
        return (suite,)
    return (suite, "panel", "explain") if suite in _EXPLAINED_SUITES else (suite, "panel")


Config = TypeVar("Config", bound=BuilderConfig)


class Builder(ABC, Generic[Config]):
    """Builds the benchmarks of one family, in the style of a TFDS `DatasetBuilder`.

    Most data sets need only the simpler `GeneratorBasedBuilder`. Subclass this one when several
    benchmarks label the same instances. List them in `BUILDER_CONFIGS`, read the instances in
    `_generate_instances`, and label them in `_generate_benchmark`.

    Parameters
    ----------
    config : str or BuilderConfig
        One of `BUILDER_CONFIGS`, or its name, optionally with `:version`.
    cache_dir : path, optional
        Replaces `MIL_BENCHMARKS_CACHE` and the platform's cache folder.

    Attributes
    ----------
    SOURCES : list of Source
    BUILDER_CONFIGS : list of BuilderConfig
    VERSION : str
        The version of the shared instances, and of each config that does not give its own.
    PROTOCOL : str
        "train/test", "10 x 10-fold", "5 x 5-fold" or "5 random halves".
    SPLITS : tuple of str
        `("train", "test")`, or `("all",)` for cross-validation.
    SHARES_INSTANCES : bool
        Set it if `_generate_instances` gives the same for all configs of one source. The
        instances are then read once and stored once.
    IS_SPARSE : bool
        Set it if the features are mostly zeros. They are then compressed in the cache.

    Examples
    --------
    >>> from mil_benchmarks.builders import ImageBags
    >>> builder = ImageBags("digits_standard_3")
    >>> builder.download_and_prepare()
    >>> len(builder.as_benchmark().test)
    116
    """

    SOURCES: ClassVar[Sequence[Source]] = ()
    BUILDER_CONFIGS: ClassVar[Sequence[Any]] = ()
    VERSION: ClassVar[str] = "1.0.0"
    PROTOCOL: ClassVar[str] = TRAIN_TEST
    SPLITS: ClassVar[tuple[str, ...]] = ("train", "test")
    SHARES_INSTANCES: ClassVar[bool] = False
    IS_SPARSE: ClassVar[bool] = False

    def __init__(self, config: str | Config, *, cache_dir: PathLike | None = None) -> None:
        if isinstance(config, str):
            configs = configs_by_name(type(self))
            if config not in configs:
                raise unknown_name(f"{type(self).__name__} config", config, configs)
            self.config: Config = configs[config]
        else:
            self.config = config
        self.version = self.config.version or self.VERSION
        self.source = _source_named(self.config.source, type(self))
        self.cache_dir = cache_folder(cache_dir)
        self.download_manager = DownloadManager(self.source, self.cache_dir)

    @cached_property
    def info(self) -> BenchmarkInfo:
        """The description and the pinned fingerprint. Nothing is built."""
        described = self._info()
        pin = pinned(self.config.name, self.version)
        return replace(described, fingerprint=pin.get("fingerprint", described.fingerprint))

    def info_from_config(self, **fields: Any) -> BenchmarkInfo:
        """Describe the benchmark from its config and its source, for use in `_info`.

        Parameters
        ----------
        **fields
            Fields of `BenchmarkInfo` to add or replace, such as `protocol` or `label_names`.

        Returns
        -------
        BenchmarkInfo
        """
        info = BenchmarkInfo(
            name=self.config.name,
            version=self.version,
            description=self.config.description,
            protocol=self.PROTOCOL,
            source=self.source.name,
            citation=self.source.citation,
            licence=self.source.licence,
            homepage=self.source.homepage,
        )
        return replace(info, **fields)

    def download_and_prepare(self) -> None:
        """Fetch the source and write the benchmark to the cache, unless it is there and whole."""
        self.cache_entry.prepare()

    def as_benchmark(self) -> Benchmark:
        """Read the benchmark from the cache, and prepare it first if need be.

        Returns
        -------
        Benchmark
            Checked against its fingerprint.
        """
        return self.cache_entry.prepare()[0]

    @property
    def cache_entry(self) -> CacheEntry:
        """The benchmark's files in the cache. It is for this package's own use."""
        owner = self._shared_instances_name() if self.SHARES_INSTANCES else self.config.name
        if not type(self).__module__.startswith("mil_benchmarks."):
            owner = f"{type(self).__name__}-{owner}"  # Never a built-in builder's instances.
        return CacheEntry(
            root=self.cache_dir,
            info=self.info,
            splits=self._splits(),
            instances_key=f"{owner}-{self.VERSION if self.SHARES_INSTANCES else self.version}",
            generate_instances=self._generate_instances,
            generate_benchmark=self._generate_benchmark,
            compress=self.IS_SPARSE,
        )

    def _info(self) -> BenchmarkInfo:
        return self.info_from_config()

    def _shared_instances_name(self) -> str:
        """With `SHARES_INSTANCES`, the configs that agree in this have the same instances."""
        return self.source.name

    def _splits(self) -> tuple[str, ...]:
        return self.SPLITS

    @abstractmethod
    def _generate_instances(self) -> InstancesBySplit:
        """An `InstanceTable` for each split. Get the source's files from `download_manager`."""

    @abstractmethod
    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        """This config's benchmark, whose bags are made with `InstanceTable.bags`."""


def configs_by_name(family: type[Builder[Any]]) -> dict[str, Any]:
    """Each config under `name:version`, and the newest version of each under its name alone."""
    versioned = [(config.version or family.VERSION, config) for config in family.BUILDER_CONFIGS]
    configs = dict.fromkeys(config.name for _, config in versioned)
    for version, config in sorted(versioned, key=lambda pair: [*map(int, pair[0].split("."))]):
        configs[config.name] = configs[f"{config.name}:{version}"] = config
    return configs


def _source_named(name: str, family: type[Builder[Any]]) -> Source:
    """One of the family's own sources, or else any other builder's."""
    if not name:
        return next(iter(family.SOURCES), Source(name=family.__name__.lower()))
    sources = (source for each in (family, *_subclasses(Builder)) for source in each.SOURCES)
    return next((source for source in sources if source.name == name), Source(name=name))


def _subclasses(cls: Any) -> Iterator[type[Builder[Any]]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
