"""Each bag's file of features, from its id or from a path in the table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from mil_benchmarks.core.name_endings import NameIndex
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.settings import PathLike

from .feature_files import OPENERS

# The files that could be a bag's, with the preferred one first. Or what is wrong.
Found = list[Path] | str


def is_feature_file(name: str) -> bool:
    return Path(name.strip()).suffix.lower() in OPENERS


def at_paths(names: Sequence[str], table: Path) -> list[Found]:
    """All relative paths start from the table's folder, or all from the working folder."""
    beside, here = ([_at_path(name, start) for name in names] for start in (table.parent, Path()))
    return here if _count(here) > _count(beside) else beside


def folder_called(files: PathLike, table: Path) -> Path | None:
    """The folder beside the table, or else in the working folder."""
    given = Path(files).expanduser()
    found = [path for path in (table.parent / given, given) if path.is_dir()]
    if len(found) == 2 and given.name not in ("", "..") and not found[0].samefile(found[1]):
        raise InputError(
            f"Both {found[0].absolute()} and {found[1].absolute()} could be the folder {files}. "
            "Give its whole path."
        )
    return next(iter(found), None)


class FeatureFolder:
    """The feature files in a folder and below it, by name."""

    def __init__(self, files: PathLike, table: Path) -> None:
        if (path := folder_called(files, table)) is None:
            raise InputError(
                f"{files} is neither a folder nor a column of {table}. Give the folder that "
                "holds a file of features for each bag."
            )
        self.path = path
        found = [f for f in _files_below(path) if not (table.exists() and f.samefile(table))]
        self._files = NameIndex((name, file) for file in found for name in (file.name, file.stem))
        self._padded: dict[str, list[Path]] = defaultdict(list)
        self._starting: dict[str, set[str]] = defaultdict(set)
        for file in found:
            for mark in re.finditer(r"[-_. ]", file.stem):
                self._starting[file.stem[: mark.start()]].add(file.stem)
            if file.stem.isdecimal():  # A workbook only shows the zeros in front of a number.
                self._padded[file.stem.lstrip("0") or "0"].append(file)

    def names_for_patient(self, patient: str) -> list[str]:
        """That of the patient's own file, or else of all that start with the patient."""
        is_own = not isinstance(self._candidates(patient), str)
        return [patient] if is_own else sorted(self._starting.get(patient, [patient]))

    def files_of(self, names: Sequence[str]) -> list[Found]:
        """For ids or paths. A file in the folder itself goes before any in a subfolder."""
        found = [self._candidates(name) for name in names]
        passed_over: set[Path] = set()
        for files in (each for each in found if not isinstance(each, str)):
            if any(file.parent == self.path for file in files):
                passed_over.update(file.parent for file in files if file.parent != self.path)
        return [self._without(each, passed_over) for each in found]

    def _candidates(self, given: str) -> Found:
        exact = _at_path(given, self.path)
        if not isinstance(exact, str) and self.path in exact[0].parents:
            return exact
        written = PureWindowsPath(given)
        name = written.name
        files = self._files.find(name) or self._files.find(name.removesuffix(".0"))
        files = [*dict.fromkeys(files)] or self._padded.get(name, [])
        files = [file for file in files if self._may_be_in(file, written.parent.parts)]
        if not files:
            example = given if is_feature_file(given) else f"{name}.h5"
            return f"{self.path} has no file for it, such as {example}."
        return sorted(files, key=lambda file: ([*OPENERS].index(file.suffix.lower()), file))

    def _may_be_in(self, file: Path, folders: Sequence[str]) -> bool:
        """Whether the table's folders fit the file's. They may be those of another machine."""
        own = file.parent.relative_to(self.path).parts
        if not folders:
            return True
        if not own:
            return folders[-1] == self.path.name or not (self.path / folders[-1]).is_dir()
        return all(a == b for a, b in zip(reversed(own), reversed(folders), strict=False))

    def _without(self, found: Found, passed_over: set[Path]) -> Found:
        """A folder of older copies never stands in for a file that is missing."""
        if isinstance(found, str):
            return found
        kept = [file for file in found if file.parent not in passed_over]
        return kept or (
            f"{self.path} has no file for it. {found[0]} is not taken, because its folder holds "
            "other versions of the bags' files."
        )


def _files_below(folder: Path) -> Iterator[Path]:
    """Linked folders are entered once. Hidden ones hold other programs' copies."""
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = (Path(parent, name) for name in names if is_feature_file(name))
        yield from filter(Path.is_file, files)


def _at_path(name: str, start: Path) -> Found:
    if not is_feature_file(name):
        return f"{name} does not end in one of {', '.join(OPENERS)}."
    path = start / os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111  It cannot fail.
    return [path] if os.path.isfile(path) else f"{path} is missing."  # noqa: PTH113


def _count(found: Sequence[Found]) -> int:
    return sum(not isinstance(each, str) for each in found)
