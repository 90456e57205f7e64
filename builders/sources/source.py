"""The record of a source: where it comes from, its terms, and the digests of its files."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

DIGESTS_PATH = Path(__file__).with_name("digests.json")
NO_LICENCE = "No licence statement was found. Cite the paper."
_LARGEST_UNPINNED_FILE = 4 * 2**30


@dataclass(frozen=True)
class PinnedFile:
    """What a download must be. Without `sha256`, `size` is only an upper limit."""

    size: int = _LARGEST_UNPINNED_FILE
    sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class Archive:
    """A tar file at `url`, whose `folder` holds the files that `files_url` serves one by one.

    Parameters
    ----------
    url, folder, files_url : str
    size : int
        About how many bytes arrive until the last of the files has come.

    Examples
    --------
    >>> site = "https://example.org"
    >>> Archive(url=f"{site}/all.tar.gz", folder="shapes", files_url=site, size=10**6).folder
    'shapes'
    """

    url: str
    folder: str
    files_url: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Source:
    """A data set that benchmarks are built from.

    Parameters
    ----------
    name : str
        Also the name of its folder in `MIL_BENCHMARKS_SOURCES` and on a mirror.
    title, citation, licence, homepage, note : str, optional
        What `info` and the catalog say about it. The note describes the copy that is downloaded.
    domain : str, optional
        What the bags are, in a word or two, such as "molecules".
    urls : dict of str to list of str, optional
        The addresses of each file, tried in order. A file without any is only on a mirror.
    editions : list of lists of str, optional
        If the data comes in several forms, the files of each. By default all files are needed.
    subfolders : list of str, optional
        Where other programs keep this source, below their own data folders.
    pause_seconds : float, optional
        Download one file at a time, and wait so long after each, to spare a host.
    archive : Archive, optional
        Where many of the files come in one request. It is tried first if over 50 are missing.
    digests : dict, optional
        The digests of the files, and of what they decode to. `scripts/add_benchmark.py` records
        them for the built-in sources. A source without any is read unchecked.

    Examples
    --------
    >>> Source(name="shapes", urls={"shapes.csv": ["https://example.org/shapes.csv"]}).name
    'shapes'
    """

    name: str
    title: str = ""
    domain: str = ""
    citation: str = ""
    licence: str = ""
    homepage: str = ""
    note: str = ""
    urls: Mapping[str, Sequence[str]] = field(default_factory=dict)
    editions: Sequence[Sequence[str]] = ()
    subfolders: Sequence[str] = ()
    digests: Mapping[str, Any] | None = None
    pause_seconds: float = 0.0
    archive: Archive | None = None


def pinned_file(source: Source, name: str) -> PinnedFile:
    return PinnedFile(**_digests_of(source).get("files", {}).get(name, {}))


def pinned_content(source: Source, item: str) -> str | None:
    """The digest of what `item` decodes to, whichever file it comes from."""
    digest: str | None = _digests_of(source).get("contents", {}).get(item)
    return digest


def recorded_files(source_name: str) -> Mapping[str, Any]:
    """The files of a built-in source whose digests are pinned, by name."""
    files: Mapping[str, Any] = _recorded()[source_name]["files"]
    return files


def archived_files(source: Source) -> dict[str, PinnedFile]:
    """The pinned files that the source's archive holds."""
    if source.archive is None:
        return {}
    folder = source.archive.files_url
    pins = {name: pinned_file(source, name) for name in source.urls}
    return {
        name: pinned
        for name, pinned in pins.items()
        if pinned.sha256 and f"{folder}/{name}" in source.urls[name]
    }


def in_folders(names: Iterable[str], *folders: str) -> dict[str, list[str]]:
    """The `urls` of files that each of `folders` serves under their own names."""
    return {name: [f"{folder}/{name}" for folder in folders] for name in names}


def github_folder(repository: str, commit: str, folder: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{folder}".rstrip("/")


def github_archive(repository: str, commit: str, folder: str, *, size: int) -> Archive:
    return Archive(
        url=f"https://github.com/{repository}/archive/{commit}.tar.gz",
        folder=folder,
        files_url=github_folder(repository, commit, folder),
        size=size,
    )


def _digests_of(source: Source) -> Mapping[str, Any]:
    return _recorded().get(source.name, {}) if source.digests is None else source.digests


@cache
def _recorded() -> dict[str, dict[str, Any]]:
    recorded: dict[str, dict[str, Any]] = json.loads(DIGESTS_PATH.read_bytes())
    return recorded
