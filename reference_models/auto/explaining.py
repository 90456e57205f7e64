"""An instance's score: what it does alone, and what its bag loses without it.

These are the first and the last term of its Shapley value. The first finds every witness, even
beside another. The second finds those that count only together.
"""

from collections.abc import Callable

import numpy as np

from mil_benchmarks.utils.arrays import Array, ranges

from ..common.features import blocks
from .pieces import LEAST_WIDTH, Piece

# A larger bag hardly changes without one instance, and would cost the square of its size.
_MOST_LEFT_OUT = 64
_WEIGHT_OF_LOSS = 3


def instance_scores(scores_of: Callable[[Piece], Array], piece: Piece) -> Array:
    """In the order in which the instances were given. With many classes, for the bag's own."""
    count = len(piece.numbers)
    width = max(LEAST_WIDTH, piece.numbers.shape[1])
    bag = np.repeat(np.arange(len(piece.sizes)), piece.sizes)
    sizes = piece.sizes[bag]
    whole = scores_of(piece)
    singles = (np.arange(count)[some] for some in blocks(count, width))
    scores = np.vstack([scores_of(piece.of_rows(rows, np.ones_like(rows))) for rows in singles])
    removable = np.flatnonzero((sizes > 1) & (sizes <= _MOST_LEFT_OUT))
    for some in blocks(len(removable), width * sizes[removable].max(initial=1)):
        removed = removable[some]
        rows = ranges(piece.offsets[bag[removed]], sizes[removed])
        others = piece.of_rows(rows[rows != np.repeat(removed, sizes[removed])], sizes[removed] - 1)
        scores[removed] += _WEIGHT_OF_LOSS * (whole[bag[removed]] - scores_of(others))
    if scores.shape[1] > 1:
        scores -= scores.mean(1, keepdims=True)
    return np.asarray(scores[np.arange(count), whole.argmax(1)[bag]][np.argsort(piece.places)])
