"""Endings such as .svs or .wav, which one table or file has in its names and another leaves out."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

# A single letter, as in S1.A, and a number, as in 12.5, are part of the name.
ENDING = r"\.[A-Za-z][A-Za-z0-9]{1,8}"
_AT_THE_END = re.compile(f"(?<=.){ENDING}$")
_Item = TypeVar("_Item")


def shortened(name: str) -> list[str]:
    """`s1.ome` and `s1` for `s1.ome.tiff`."""
    ending = _AT_THE_END.search(name)
    if ending is None:
        return []
    rest = name[: ending.start()]
    return [rest, *shortened(rest)]


def without_endings(names: Sequence[str]) -> list[str]:
    """What tells two names apart is no ending, as in P1.left and P1.right."""
    count = len(set(names))
    shorter = [_AT_THE_END.sub("", name) for name in names]
    if shorter == list(names) or len(set(shorter)) < count:
        return list(names)
    return without_endings(shorter)


class NameIndex(Generic[_Item]):
    """Two names match if they are equal, or else if one is the other with endings.

    `key` says which spellings are equal.
    """

    def __init__(self, items: Iterable[tuple[str, _Item]], key: Callable[[str], str] = str) -> None:
        self._key = key
        self._whole: dict[str, list[_Item]] = defaultdict(list)
        self._longer: dict[str, list[_Item]] = defaultdict(list)
        for name, item in items:
            self._whole[key(name)].append(item)
            for shorter in shortened(name):
                self._longer[key(shorter)].append(item)

    def find(self, name: str) -> list[_Item]:
        for spelling in map(self._key, (name, *shortened(name))):
            if spelling in self._whole:
                return self._whole[spelling]
        return self._longer.get(self._key(name), [])
