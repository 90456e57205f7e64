"""Find the files of a source, download them if need be, and check what they hold."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from mil_benchmarks.utils import settings
from mil_benchmarks.utils.digests import digest_file, digest_nested
from mil_benchmarks.utils.errors import DownloadError, MissingExtraError, SourceError, unknown_name
from mil_benchmarks.utils.files import locked

from .source import Source, archived_files, pinned_content, pinned_file

Content = TypeVar("Content")
# With more files missing, a source's archive is asked for. A host may allow 60 requests an hour.
MOST_SINGLE_FILES = 50


@dataclass(frozen=True)
class Layout(Generic[Content]):
    """One form that an item comes in: its files, and a function of their paths that decodes it."""

    files: tuple[str, ...]
    decode: Callable[..., Content]


class DownloadManager:
    """Gives a builder the files of its source, like the download manager of TFDS.

    It looks in `MIL_BENCHMARKS_SOURCES`, in the cache, and in the folders where other programs
    keep their data sets. Only then does it download.

    Parameters
    ----------
    source : Source
    cache_dir : path
        The cache folder, which keeps the downloads.

    Examples
    --------
    >>> DownloadManager(Source(name="shapes"), Path("cache")).downloads.as_posix()
    'cache/downloads/shapes'
    """

    def __init__(self, source: Source, cache_dir: Path) -> None:
        self.source = source
        self.downloads = cache_dir / "downloads" / source.name
        self.lock_path = cache_dir / "locks" / f"downloads-{source.name}.lock"
        # What was read, for the script that records the digests of a new source.
        self.used_files: dict[str, Path] = {}
        self.content_digests: dict[str, str] = {}

    def download(self, name: str) -> Path:
        """Find or download one file, and check its bytes.

        Parameters
        ----------
        name : str
            A key of the source's `urls`.

        Returns
        -------
        Path
            The local copy. Treat it as read-only.
        """
        return self._first_good_copy(self._file(name))

    def download_all(self, names: Sequence[str]) -> dict[str, Path]:
        """Do the same for many files. Those that are missing are downloaded together.

        Parameters
        ----------
        names : list of str
            Keys of the source's `urls`.

        Returns
        -------
        dict of str to Path
        """
        items = [self._file(name) for name in names]
        if not settings.offline():
            with locked(self.lock_path):
                self._fetch([item.name for item in items if not self._has_good_copy(item)])
        return {item.name: self._first_good_copy(item) for item in items}

    def read(
        self, item: str, layouts: Callable[[Path], Content] | list[Layout[Content]]
    ) -> Content:
        """Decode part of the source, and check the result and not the bytes.

        Any faithful copy then serves, such as one that was unpacked or has other line endings.

        Parameters
        ----------
        item : str
            The name of a file, or with several layouts any name for what they hold.
        layouts : function, or list of Layout
            The function turns the file's path into arrays, in any lists and dictionaries. It must
            give the same for every config.

        Returns
        -------
        object
            What the function returned.
        """
        listed = layouts if isinstance(layouts, list) else [Layout((item,), layouts)]
        wanted = _Item(item, listed, digest_nested, pinned_content(self.source, item))
        content = self._first_good_copy(wanted)
        if wanted.expected is None:
            self.content_digests[item] = digest_nested(content)
        return content

    def _file(self, name: str) -> "_Item[Path]":
        if name not in self.source.urls:
            raise unknown_name(f"file of {self.source.name}", name, self.source.urls)
        expected = pinned_file(self.source, name).sha256
        return _Item(name, [Layout((name,), Path)], digest_file, expected)

    def _has_good_copy(self, item: "_Item[Path]") -> bool:
        roots = [*settings.source_folders(), *settings.usual_data_folders()]
        folders = [self.downloads, *(folder for folder, _ in folders_below(self.source, roots))]
        return (
            local_copy(self.source, item.name, folders if item.expected else folders[:1])
            is not None
        )

    def _fetch(self, names: Sequence[str]) -> None:
        fetch_files(
            self.source, [name for name in names if urls_of(self.source, name)], self.downloads
        )

    def _first_good_copy(self, item: "_Item[Content]") -> Content:
        refusals = []
        is_meant_for_us = False
        for folder, is_named in folders_below(self.source, settings.source_folders()):
            for layout in _present_in_sources(item.layouts, folder):
                try:
                    return self._decode(item, layout, folder)
                except SourceError as refusal:
                    refusals.append(str(refusal))
                    is_meant_for_us |= is_named
        # A file of the same name in a general folder may well be another source's.
        if is_meant_for_us:
            raise SourceError("\n".join([*refusals, "Replace it, or move it away to download it."]))
        try:
            with locked(self.lock_path):
                content = self._from_elsewhere(item)
        except SourceError as error:
            raise type(error)("\n".join([*refusals, str(error)])) from error
        for message in refusals:
            warnings.warn(f"{message} Another copy was used instead.", stacklevel=2)
        return content

    def _decode(self, item: "_Item[Content]", layout: Layout[Content], folder: Path) -> Content:
        paths = [folder / name for name in layout.files]
        others = (
            [path.name for path in paths[1:]] if len(paths) < 10 else ["a file that goes with it"]
        )
        where = " or ".join([str(paths[0]), *others])
        try:
            content = layout.decode(*paths)
        except MissingExtraError:
            raise
        except Exception as error:  # Decoders of damaged files raise all kinds.
            cause = str(error).rstrip(".") or type(error).__name__
            raise SourceError(f"{where} is damaged or incomplete: {cause}.") from error
        if item.expected and (found := item.digest(content)) != item.expected:
            raise SourceError(
                f"{where} is altered or belongs to another data set: it does not hold "
                f"{self.source.title}'s {item.name} "
                f"(digest {found[:12]}, not {item.expected[:12]})."
            )
        self.used_files |= dict(zip(layout.files, paths, strict=True))
        return content

    def _from_elsewhere(self, item: "_Item[Content]") -> Content:
        """From an earlier download, from another program's data folder, or from a new download."""
        problems = []
        for layout in _present(item.layouts, self.downloads):
            try:
                return self._decode(item, layout, self.downloads)
            except SourceError as error:
                problems.append(str(error))
        # Nobody pointed us to these folders, so only a copy that can be checked is taken.
        for folder, _ in folders_below(
            self.source, settings.usual_data_folders() if item.expected else []
        ):
            for layout in item.layouts:
                with suppress(SourceError, OSError):
                    if _present([layout], folder):
                        return self._decode(item, layout, folder)
        if settings.offline():
            raise DownloadError("\n".join([*problems, self._offline_advice(item.layouts[0])]))
        problems = []
        for layout in item.layouts:
            if all(urls_of(self.source, name) for name in layout.files):
                try:
                    return self._download(item, layout)
                except SourceError as error:
                    problems.append(str(error))
        raise DownloadError("\n".join(problems) or self._missing_advice(item.layouts[0]))

    def _download(self, item: "_Item[Content]", layout: Layout[Content]) -> Content:
        self._fetch(
            [
                name
                for name in layout.files
                if not pinned_file(self.source, name).sha256
                or not local_copy(self.source, name, [self.downloads])
            ]
        )
        try:
            return self._decode(item, layout, self.downloads)
        except SourceError as error:
            for name in layout.files:
                (self.downloads / name).unlink()
            raise SourceError(
                f"{error} The download was discarded. Try again, or put a good copy in "
                f"{self.downloads}."
            ) from error

    def _missing_advice(self, layout: Layout[Any]) -> str:
        folders = ", ".join(map(str, settings.source_folders())) or "not set"
        name = f"{self.source.name}/{layout.files[0]}"
        return f"No good copy of {name} is in MIL_BENCHMARKS_SOURCES ({folders})."

    def _offline_advice(self, layout: Layout[Any]) -> str:
        address = next(iter(self.source.urls.get(layout.files[0], ())), "the file")
        return (
            f"{self._missing_advice(layout)} MIL_BENCHMARKS_OFFLINE forbids a download. Unset it, "
            f"or get {address} and put it in {self.downloads}."
        )


@dataclass(frozen=True)
class _Item(Generic[Content]):
    """Something to find: its layouts, and how to tell a good copy if that is known."""

    name: str
    layouts: list[Layout[Content]]
    digest: Callable[[Content], str]
    expected: str | None


def folders_below(source: Source, roots: list[Path]) -> Iterator[tuple[Path, bool]]:
    """Each folder to look in, and whether it is named for this source."""
    for root in roots:
        for base in (root / source.name, root):
            for subfolder in ("", *source.subfolders):
                yield base / subfolder, base.name == source.name


def urls_of(source: Source, name: str) -> Sequence[str]:
    """Where to download a file from. A mirror replaces the public hosts."""
    if name not in source.urls:
        return ()
    if mirror := settings.mirror():
        return [f"{mirror}/{source.name}/{name}"]
    return source.urls[name]


def local_copy(source: Source, name: str, folders: Sequence[Path]) -> Path | None:
    """The first file of this name that has the pinned bytes, or any if none are pinned."""
    expected = pinned_file(source, name).sha256
    for path in (folder / name for folder in folders):
        with suppress(OSError):
            if path.is_file() and expected in (None, digest_file(path)):
                return path
    return None


def fetch_files(source: Source, names: Sequence[str], folder: Path) -> None:
    """Download these files. The caller holds the source's lock."""
    if not names:
        return
    if settings.offline():
        raise DownloadError(f"MIL_BENCHMARKS_OFFLINE forbids a download of {names[0]}.")
    from .download import Wanted, download_all

    names, archive_failure = _left_by_archive(source, names, folder)
    files = [Wanted(pinned_file(source, n), urls_of(source, n), folder / n) for n in names]
    title = names[0] if len(names) == 1 else f"{len(names):,} files of {source.name}"
    try:
        download_all(files, title, source.pause_seconds)
    except DownloadError as error:
        if not archive_failure:
            raise
        raise DownloadError(f"Cannot download the archive:{archive_failure}\n{error}") from error


def _left_by_archive(source: Source, names: Sequence[str], folder: Path) -> tuple[list[str], str]:
    """Unpack the source's archive, if that is worthwhile. Returns what is still missing, and why.

    Its other pinned files are kept too, so that the next benchmark needs no download.
    """
    from .unpacking import unpack

    archived = archived_files(source)
    wanted = archived.keys() & names
    if source.archive is None or settings.mirror() or len(wanted) <= MOST_SINGLE_FILES:
        return list(names), ""
    missing = {
        name: pinned
        for name, pinned in archived.items()
        if name in wanted or not (folder / name).exists()
    }
    lacking, failure = unpack(source.archive, missing, folder)
    return [name for name in names if name in lacking or name not in wanted], failure


def _present(layouts: list[Layout[Content]], folder: Path) -> list[Layout[Content]]:
    return [each for each in layouts if all((folder / name).is_file() for name in each.files)]


def _present_in_sources(layouts: list[Layout[Content]], folder: Path) -> list[Layout[Content]]:
    try:
        return _present(layouts, folder)
    except OSError as error:
        raise SourceError(
            f"Cannot look for sources in {folder}: {error.strerror}. Make it readable, or name "
            "another folder in MIL_BENCHMARKS_SOURCES."
        ) from error
