"""Tao and colleagues' thioredoxin-fold proteins."""

from collections.abc import Iterator
from pathlib import Path

from mil_benchmarks.utils.arrays import Array

from ..base import BuilderConfig, in_suite
from ..generator_based import Bag, GeneratorBasedBuilder
from ..sources import NO_LICENCE, DownloadManager, Source, github_folder, in_folders
from ..sources.archives import read_plain_or_gzip

_FILE = "trx.arff"
_MAX_BYTES = 8 * 2**20
PROTEIN = Source(
    name="protein",
    title="Protein (Trx)",
    domain="sequences",
    citation=(
        "Tao, Scott, Vinodchandran and Osugi (2004). SVM-based generalized multiple-instance "
        "learning via approximate box counting. ICML 2004."
    ),
    licence=NO_LICENCE,
    homepage="http://cse.unl.edu/~qtao/datasets/mil_dataset__Trx_protein.html",
    note=(
        "Downloaded from a third party's copy on GitHub, pinned to a commit. The first feature is "
        "the position in the aligned sequence. A CSV with nine features is also in circulation: "
        "its extra one is a row number. Always saying negative is right 87 times in 100."
    ),
    urls=in_folders(
        [_FILE],
        github_folder(
            "melkiga/MultiInstanceLearning",
            "fb6d759816646296b3cf679625d235e3cb0151aa",
            "WekaTesting/data",
        ),
    ),
)


def read_protein(path: Path) -> list[tuple[Array, Array]]:
    from mil_benchmarks.readers.formats.arff import read_arff
    from mil_benchmarks.readers.instance_rows import bags_from_rows
    from mil_benchmarks.readers.roles import Columns

    text = read_plain_or_gzip(path, _MAX_BYTES).decode("utf-8-sig")
    bags, _ = bags_from_rows(read_arff(text, path.name), Columns())
    assert bags.labels is not None
    return list(zip(bags, bags.labels, strict=True))


class Protein(GeneratorBasedBuilder[BuilderConfig]):
    """Proteins as bags of windows along their sequence.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Protein("protein_trx").info.protocol
    '10 x 10-fold'
    """

    SOURCES = (PROTEIN,)
    BUILDER_CONFIGS = (
        BuilderConfig(
            name="protein_trx",
            description="Proteins as bags of windows. Positive when it has the thioredoxin fold.",
            suites=in_suite("protein", is_first=True),
        ),
    )

    def _split_generators(self, download_manager: DownloadManager) -> dict[str, Iterator[Bag]]:
        bags = download_manager.read(_FILE, read_protein)
        return {"all": (Bag(instances, int(label)) for instances, label in bags)}
