"""Musk1 and Musk2, and Andrews's Elephant, Fox and Tiger."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mil_benchmarks.utils.arrays import Array

from ..base import BuilderConfig
from ..generator_based import Bag, GeneratorBasedBuilder
from ..shuffling import run_starts
from ..sources import NO_LICENCE, DownloadManager, Source, github_folder, in_folders
from ..sources.archives import read_plain_or_gzip
from ..sources.matlab import read_variables

MUSK_FILES = {"musk1": "clean1.data", "musk2": "clean2.data"}
_ANIMAL_FILES = {name: f"{name}_100x100_matlab.mat" for name in ("elephant", "fox", "tiger")}
_MAX_MUSK_BYTES = 8 * 2**20
MUSK = Source(
    name="musk",
    title="Musk",
    domain="molecules",
    citation=(
        "Dietterich, Lathrop and Lozano-Perez (1997). Solving the multiple instance problem "
        "with axis-parallel rectangles. Artificial Intelligence 89(1-2), 31-71."
    ),
    licence=(
        "From the UCI Machine Learning Repository. Musk2 is CC BY 4.0 (doi:10.24432/C51608). "
        "For Musk1, see its record (doi:10.24432/C5ZK5B)."
    ),
    homepage="https://archive.ics.uci.edu/dataset/74/musk+version+1",
    note=(
        "Downloaded from a third party's copy on GitHub, pinned to a commit. It has not been "
        "compared with UCI's own file. Musk1 and Musk2 share 72 molecules, so they are not "
        "independent."
    ),
    urls=in_folders(
        MUSK_FILES.values(),
        github_folder(
            "macarbonneau/MILSurvey", "c612d614d945f9f442d7454e288b34369e294e58", "Datasets/Musk"
        ),
    ),
)
ANDREWS = Source(
    name="andrews",
    title="Elephant, Fox and Tiger",
    domain="image regions",
    citation=(
        "Andrews, Tsochantaridis and Hofmann (2002). Support vector machines for "
        "multiple-instance learning. Advances in Neural Information Processing Systems 15."
    ),
    licence=NO_LICENCE,
    homepage="http://www.cs.columbia.edu/~andrews/mil/datasets.html",
    note=(
        "Downloaded from a third party's copy on GitHub, pinned to a commit. About half of the "
        "230 features are constant."
    ),
    urls=in_folders(
        _ANIMAL_FILES.values(),
        github_folder(
            "aaasss0636/em-dd", "80a588490ebe8ca6af2437c46cf6bab232947fe1", "training-data"
        ),
    ),
)


def read_musk(path: Path) -> list[tuple[Array, int]]:
    """The names of molecules and conformations give the class away, so neither is kept."""
    return list(read_molecules(path).values())


def read_molecules(path: Path) -> dict[str, tuple[Array, int]]:
    """Each line has a molecule's name, a conformation's name, the features and the class."""
    lines = read_plain_or_gzip(path, _MAX_MUSK_BYTES).decode("utf-8-sig").split()
    molecules, _, numbers = zip(*(line.split(",", 2) for line in lines), strict=True)
    values = np.loadtxt(numbers, delimiter=",", ndmin=2)
    bags = _labelled_bags(np.array(molecules), values[:, :-1], values[:, -1])
    return dict(zip(dict.fromkeys(molecules), bags, strict=True))


def read_andrews(path: Path) -> list[tuple[Array, int]]:
    from mil_benchmarks.readers.formats.matlab import andrews_instances

    features, bag_of_row, labels = andrews_instances(read_variables(path))
    return _labelled_bags(bag_of_row, features.toarray().astype(np.float64), labels)


def _labelled_bags(bag_of_row: Array, features: Array, labels: Array) -> list[tuple[Array, int]]:
    starts = run_starts(bag_of_row)
    bags = np.split(features, starts[1:])
    return [(bag, int(label > 0)) for bag, label in zip(bags, labels[starts], strict=True)]


class Classic(GeneratorBasedBuilder[BuilderConfig]):
    """Musk1, Musk2, Elephant, Fox and Tiger, which nearly every MIL paper reports.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Classic("musk1").info.protocol
    '10 x 10-fold'
    """

    SOURCES = (MUSK, ANDREWS)
    BUILDER_CONFIGS = (
        *(
            BuilderConfig(
                name=name,
                source="musk",
                description="Molecules as bags of conformations. Positive when it smells of musk.",
                suites=("classic", "panel"),
            )
            for name in MUSK_FILES
        ),
        *(
            BuilderConfig(
                name=name,
                source="andrews",
                description=f"Photographs as bags of segments. Positive when it shows the {name}.",
                suites=("classic", "panel"),
            )
            for name in _ANIMAL_FILES
        ),
    )

    def _split_generators(self, download_manager: DownloadManager) -> dict[str, Iterator[Bag]]:
        if self.source is MUSK:
            bags = download_manager.read(MUSK_FILES[self.config.name], read_musk)
        else:
            bags = download_manager.read(_ANIMAL_FILES[self.config.name], read_andrews)
        return {"all": (Bag(instances, label) for instances, label in bags)}
