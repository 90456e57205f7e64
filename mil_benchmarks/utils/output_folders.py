"""Writing several files into a folder that may also hold a user's own.

Only files that this package wrote are ever replaced or removed. They are written to a hidden
folder, which one rename makes the folder's content. Then they are moved out of it, one by one.
Wherever a writer is stopped, `FolderFormat.files` gives all the old files or all the new ones.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import FormatError, StorageError
from .files import read_json, write_json, writing

INCOMING = ".incoming"
# In there, it names the old files that no new one replaces.
_LISTING = "outdated.json"


@dataclass(frozen=True)
class FolderFormat:
    """The files of an export, a submission or a site.

    `names` lists every file that the format can have. The first one marks a folder as whole.
    `is_ours` tells from an existing file's content whether this package wrote it.
    """

    title: str
    names: Sequence[str]
    is_ours: Callable[[Path], bool]

    def files(self, folder: Path) -> dict[str, Path]:
        """Where each file of this format is that `folder` holds."""
        found = {path.name.lower(): path for path in _entries(folder)}
        if (outdated := _outdated(folder)) is not None:
            found = {name: path for name, path in found.items() if name not in outdated}
            found |= {path.name: path for path in _entries(folder / INCOMING)}
        return {name: path for name, path in found.items() if name in self.names}

    def finish_moving(self, folder: Path) -> None:
        """Put the files of the last writer in their places."""
        incoming = folder / INCOMING
        with writing(folder):
            if (outdated := _outdated(folder)) is not None:
                for name in reversed(self.names):
                    if (incoming / name).exists():
                        (incoming / name).replace(folder / name)
                    elif name in outdated:
                        (folder / name).unlink(missing_ok=True)
                (incoming / _LISTING).unlink()
            with suppress(OSError):
                incoming.rmdir()

    def refuse_other_files(self, folder: Path, needed: Collection[str] | None = None) -> None:
        """Fail if a file that is not ours has one of the `needed` names, by default any of ours."""
        self.finish_moving(folder)
        for path in self._present(folder):
            if path.name.lower() in (needed or self.names) and not self._owns(path):
                raise StorageError(
                    f"{path} was not written by mil-benchmarks, and {self.title} needs that name. "
                    "Nothing was changed. Choose another folder, or move the file away."
                )

    def check_may_write(
        self, folder: Path, *, overwrite: bool, needed: Collection[str] | None = None
    ) -> list[Path]:
        """Returns the files that would be replaced."""
        if folder.exists() and not folder.is_dir():
            raise StorageError(f"{folder} is a file, and {self.title} needs a folder.")
        self.refuse_other_files(folder, needed)
        earlier = [path for path in self._present(folder) if self._owns(path)]
        if earlier and not overwrite:
            raise StorageError(
                f"{earlier[0]} exists. Choose another folder, or replace it with "
                "--overwrite (overwrite=True in Python)."
            )
        return earlier

    @contextmanager
    def staged(
        self, folder: Path, *, overwrite: bool, needed: Collection[str] | None = None
    ) -> Iterator[Path]:
        """A temporary folder whose files move to `folder` if the block succeeds."""
        earlier = self.check_may_write(folder, overwrite=overwrite, needed=needed)
        with writing(folder):
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            staging = folder / f".{os.urandom(6).hex()}.partial"
            try:
                staging.mkdir()
                yield staging
                outdated = [path.name for path in earlier if not (staging / path.name).exists()]
                write_json(staging / _LISTING, {"outdated": " ".join(outdated)})
                staging.rename(folder / INCOMING)
                self.finish_moving(folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                if is_new and not any(folder.iterdir()):
                    folder.rmdir()

    def _present(self, folder: Path) -> list[Path]:
        # In any letter case, because macOS and Windows take those for one file.
        with writing(folder):
            paths = _entries(folder)
        return [path for path in paths if path.name.lower() in self.names]

    def _owns(self, path: Path) -> bool:
        try:
            return path.name in self.names and path.is_file() and self.is_ours(path)
        except (FormatError, OSError):
            return False


def _outdated(folder: Path) -> list[str] | None:
    """None unless a writer's files are still on their way."""
    try:
        return str(read_json(folder / INCOMING / _LISTING).get("outdated")).split()
    except FormatError:
        return None


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []


def json_has(path: Path, *keys: str) -> bool:
    """Whether `path` holds a JSON object with all of `keys`."""
    try:
        return read_json(path).keys() >= set(keys)
    except FormatError:
        return False


def starts_with(path: Path, *marks: str) -> bool:
    """Whether all of `marks` stand in the file's first few lines."""
    with path.open("rb") as file:
        head = file.read(4096)
    return all(mark.encode() in head for mark in marks)
