"""Names without their spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .digests import digest_json

_SITE = re.compile(
    r"(tissuesource|source|study)?(site|hospital|cent(er|re)|institution|clinic)(id|code|name)?|tss"
)


@lru_cache(maxsize=2**17)
def plain_name(name: str) -> str:
    """A name without its letter case and punctuation, to compare it with others."""
    return re.sub(r"[\W_]+", "", name).casefold()


def slug(text: str) -> str:
    """Text as it stands in a benchmark's name."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower().replace("'", ""))


def key_of(name: str) -> str:
    """For a folder, BibTeX or a label. A name that is not Latin gets a digest, to be its own."""
    key = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
    return key if name.isascii() and key else f"{key or 'data'}_{digest_json(name)[:6]}"


def names_site(name: str) -> bool:
    """Whether a column of this name says where a bag is from."""
    return bool(_SITE.fullmatch(plain_name(name)))


def some_of(names: Iterable[object], most: int = 8) -> str:
    """For a message. Of more than `most`, it has some and says how many more there are."""
    listed = [str(name)[:80] for name in names]
    if len(listed) <= most:
        return ", ".join(listed)
    shown = (most - 1) // 2
    return f"{', '.join(listed[:shown])} and {len(listed) - shown:,} more"
