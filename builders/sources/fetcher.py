"""Find an item of a source, decode it, and check what came out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mil_benchmarks.core import settings
from mil_benchmarks.core.arrays import Array
from mil_benchmarks.core.digests import digest_arrays
from mil_benchmarks.core.errors import MissingExtraError, SourceError
from mil_benchmarks.core.failed_downloads import failed_downloads

from .registry import Source

Content = dict[str, Array]


@dataclass(frozen=True)
class Layout:
    """One form that an item comes in: its files, and a function of their paths that decodes it."""

    files: tuple[str, ...]
    decode: Callable[..., Content]


class Fetcher:
    """The counterpart of TFDS's download manager.

    `subfolders` are where other programs keep this source, below a source folder.
    """

    def __init__(self, source: Source, cache: Path, subfolders: Sequence[str] = ()) -> None:
        self.source = source
        self.downloads = cache / "downloads" / source.name
        self.subfolders = subfolders

    def read_file(self, name: str, decode: Callable[[Path], Content]) -> Content:
        """`read` for an item that is one file."""
        return self.read(name, [Layout((name,), decode)])

    def read(self, item: str, layouts: Sequence[Layout]) -> Content:
        """The content of `item`, from the first faithful copy in any of `layouts`."""
        refusals, meant_for_us = [], False
        for folder, named in self._local_folders():
            for layout in _present_in_sources(layouts, folder):
                try:
                    return self._decode(item, layout, folder)
                except SourceError as refusal:
                    refusals.append(str(refusal))
                    meant_for_us |= named
        # A file of the same name in a general folder may well be another source's.
        if meant_for_us:
            raise SourceError("\n".join([*refusals, "Replace it, or move it away to download it."]))
        try:
            content = self._read_download(item, layouts)
        except SourceError as error:
            raise SourceError("\n".join([*refusals, str(error)])) from error
        for message in refusals:
            warnings.warn(f"{message} A download was used instead.", stacklevel=2)
        return content

    def _local_folders(self) -> Iterator[tuple[Path, bool]]:
        """Each folder to look in, and whether it is named for this source."""
        for root in settings.source_folders():
            for base in (root / self.source.name, root):
                for subfolder in ("", *self.subfolders):
                    yield base / subfolder, base.name == self.source.name

    def _decode(self, item: str, layout: Layout, folder: Path) -> Content:
        paths = [folder / name for name in layout.files]
        where = str(paths[0]) + "".join(f" or {path.name}" for path in paths[1:])
        try:
            content = layout.decode(*paths)
        except MissingExtraError:
            raise
        except Exception as error:  # Decoders of damaged files raise all kinds.
            cause = str(error).rstrip(".") or type(error).__name__
            raise SourceError(f"{where} is damaged or incomplete: {cause}.") from error
        self._check(item, content, where)
        return content

    def _check(self, item: str, content: Content, where: str) -> None:
        found, expected = digest_arrays(content), self.source.contents[item]
        if found != expected:
            raise SourceError(
                f"{where} is altered or belongs to another data set: it does not hold "
                f"{self.source.title}'s {item} (content digest {found[:12]}, not {expected[:12]})."
            )

    def _read_download(self, item: str, layouts: Sequence[Layout]) -> Content:
        problems = []
        for layout in _present(layouts, self.downloads):
            try:
                return self._decode(item, layout, self.downloads)
            except SourceError as error:
                problems.append(str(error))
        if settings.offline():
            raise SourceError("\n".join([*problems, self._offline_advice(layouts[0])]))
        problems, failed = [], failed_downloads()
        for layout in layouts:
            if all(map(self._urls, layout.files)):
                paths = tuple(self.downloads / name for name in layout.files)
                if paths not in failed:
                    try:
                        return self._download(item, layout)
                    except SourceError as error:
                        failed[paths] = str(error)
                problems.append(failed[paths])
        raise SourceError("\n".join(problems))

    def _download(self, item: str, layout: Layout) -> Content:
        from .download import download

        for name in layout.files:
            download(self.source.files[name], self._urls(name), self.downloads / name)
        try:
            return self._decode(item, layout, self.downloads)
        except SourceError as error:
            for name in layout.files:
                (self.downloads / name).unlink()
            raise SourceError(
                f"{error} The download was discarded. Try again, or put a good copy in "
                f"{self.downloads}."
            ) from error

    def _urls(self, name: str) -> Sequence[str]:
        if name not in self.source.files:
            return ()
        if mirror := settings.mirror():
            return [f"{mirror}/{self.source.name}/{name}"]
        return self.source.files[name].urls

    def _offline_advice(self, layout: Layout) -> str:
        name = layout.files[0]
        folders = ", ".join(map(str, settings.source_folders())) or "not set"
        return (
            f"No good copy of {self.source.name}/{name} is in MIL_BENCHMARKS_SOURCES ({folders}) "
            f"and MIL_BENCHMARKS_OFFLINE forbids a download. Unset it, or get "
            f"{self.source.files[name].urls[0]} and put it in {self.downloads}."
        )


def _present(layouts: Sequence[Layout], folder: Path) -> list[Layout]:
    return [each for each in layouts if all((folder / name).is_file() for name in each.files)]


def _present_in_sources(layouts: Sequence[Layout], folder: Path) -> list[Layout]:
    try:
        return _present(layouts, folder)
    except OSError as error:
        raise SourceError(
            f"Cannot look for sources in {folder}: {error.strerror}. Make it readable, or name "
            "another folder in MIL_BENCHMARKS_SOURCES."
        ) from error
