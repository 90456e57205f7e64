"""Rows of zeros that only fill bags up to one size."""

import numpy as np

from mil_benchmarks.core.bag_lists import look_padded
from mil_benchmarks.utils.allowances import refuse_unless

from .subject import Subject

_MOST_BAGS = 50
_MOST_BAGS_ON_DISK = 8


def check_no_padding(subject: Subject) -> None:
    bags = subject.bags
    if np.ptp(bags.sizes) or bags.sizes[0] == 1 or bags.has_words_or_gaps:
        return
    most = _MOST_BAGS_ON_DISK if bags.store.is_on_disk else _MOST_BAGS
    chosen = np.unique(np.linspace(0, len(bags) - 1, most, dtype=int))
    if look_padded([bags[at] for at in chosen]):
        refuse_unless(
            "zero_rows",
            subject.allowed,
            f"{subject.where}: all bags have {bags.sizes[0]:,} rows, and some end in rows of "
            "zeros. If those are padding, save the bags without them.",
        )
