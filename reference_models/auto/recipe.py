"""The views and the members of `Auto`. benchmarks/auto_search.py measures what each one adds."""

from typing import NamedTuple

from .learners.boosting import Boosting
from .learners.forest import RandomTrees
from .learners.learner import Learner
from .learners.network import Network
from .learners.ridge import GaussianRidge, Ridge
from .learners.witness import GaussianWitness, Witness
from .scaler import COMMON, MILD, SOFT, STANDARD, Way
from .views.instances import Instances
from .views.likeness import Densities, Nearness
from .views.summaries import PooledVectors, RowSums, Summaries
from .views.view import View
from .views.words import WithinWords, WordCounts


class Recipe(NamedTuple):
    """A learner, the blocks that it is shown side by side, and how those are scaled.

    It is left out if the first block does not apply to the data.
    """

    learner: type[Learner]
    blocks: tuple[str, ...]
    way: Way = COMMON


VIEWS: tuple[type[View], ...] = (
    *(Summaries, RowSums, PooledVectors, WordCounts, WithinWords),
    *(Nearness, Densities, Instances),
)
_WORDS = ("word shares", "variety", "within words")
_SUMMARIES = ("size", "means", "totals", "shapes", "row sums", *_WORDS)
_PLACES = ("nearness", "mean vector", "extreme vectors", "row sums")
# The dearest come first, so that no core is left waiting for one of them.
MEMBERS = {
    "network on instances": Recipe(Network, ("instances",)),
    "boosting on summaries": Recipe(Boosting, (*_SUMMARIES, "word counts"), SOFT),
    "trees on summaries": Recipe(RandomTrees, _SUMMARIES, SOFT),
    "trees on nearness": Recipe(RandomTrees, _PLACES),
    "Gaussian witness": Recipe(GaussianWitness, ("instances",)),
    "linear witness": Recipe(Witness, ("instances",)),
    "Gaussian ridge on summaries": Recipe(GaussianRidge, _SUMMARIES, SOFT),
    "Gaussian ridge on density": Recipe(GaussianRidge, ("wide density",)),
    "Gaussian ridge on nearness": Recipe(GaussianRidge, ("nearness",)),
    "Gaussian ridge on row sums": Recipe(GaussianRidge, ("row sums", "size"), SOFT),
    "Gaussian ridge on word shares": Recipe(GaussianRidge, ("word shares",), MILD),
    "ridge on summaries": Recipe(Ridge, _SUMMARIES, SOFT),
    "ridge on means": Recipe(Ridge, ("means", "totals", "size"), STANDARD),
    "ridge on the mean vector": Recipe(Ridge, ("mean vector",)),
    "ridge on nearness": Recipe(Ridge, ("nearness",)),
    "ridge on peaks": Recipe(Ridge, ("peaks",)),
    "ridge on wide density": Recipe(Ridge, ("wide density",)),
    "ridge on narrow density": Recipe(Ridge, ("narrow density",)),
    "ridge on word counts": Recipe(Ridge, ("word counts",), MILD),
}
