"""Sirinukunwattana and colleagues' colon histology, as bags of patches around the nuclei."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import InstancesBySplit
from mil_benchmarks.utils.arrays import Array

from ..base import Builder, BuilderConfig
from ..protocols import TEN_FOLD, draw_folds
from ..shuffling import bags_of, shuffled_table
from ..sources import Source, github_archive, in_folders
from ..sources.archives import read_plain_or_gzip, tar_members
from ..sources.manager import Layout

NUCLEI = ("epithelial", "fibroblast", "inflammatory", "others")
PATCH = 27
_SIDE = 500
_BMP_HEADER_BYTES = 54
_MAX_BYTES = 2**20
_IMAGES = [f"img{number}" for number in range(1, 101)]
_FILES = tuple(
    f"Classification/{image}/{image}{ending}"
    for image in _IMAGES
    for ending in (".bmp", *(f"_{kind}.mat" for kind in NUCLEI))
)
_ARCHIVE = "Classification.tar.xz"
_AUTHORS_FOLDER = "CRCHistoPhenotypes_2016_04_28"
# The files come first in a far larger repository, whose rest is not downloaded.
_REPOSITORY = github_archive(
    "mgwoozdz/Neural-Trees-for-Multiple-Instance-Learning",
    "c4abcde15cdc1afa69c11c56b5775ff0343b54b5",
    f"abmil/datasets/colon_cancer/{_AUTHORS_FOLDER}",
    size=65_000_000,
)
COLON = Source(
    name="colon",
    title="Colon histology (CRCHistoPhenotypes)",
    domain="histopathology",
    citation=(
        "Sirinukunwattana, Raza, Tsang, Snead, Cree and Rajpoot (2016). Locality sensitive deep "
        "learning for detection and classification of nuclei in routine colon cancer histology "
        "images. IEEE Transactions on Medical Imaging. Ilse, Tomczak and Welling (2018). "
        "Attention-based deep multiple instance learning. ICML 2018."
    ),
    licence="For RESEARCH only. The authors ask that their paper is cited.",
    homepage="https://warwick.ac.uk/fac/sci/dcs/research/tia/data/crchistolabelednucleihe/",
    note=(
        f"The authors' folder {_AUTHORS_FOLDER} serves. Otherwise its 500 files are downloaded "
        "from a third party's copy on GitHub, pinned to a commit. Every image is of an "
        "adenocarcinoma, so the label is not cancer against health. The images come from a few "
        "patients, who are not named, so folds cannot keep them apart."
    ),
    urls=in_folders(_FILES, _REPOSITORY.files_url) | in_folders([_ARCHIVE]),
    editions=[_FILES, [_ARCHIVE]],
    subfolders=[_AUTHORS_FOLDER],
    pause_seconds=0.2,
    archive=_REPOSITORY,
)


def read_folder(*paths: Path) -> dict[str, Array]:
    return _patches({path.name: read_plain_or_gzip(path, _MAX_BYTES) for path in paths})


def read_archive(path: Path) -> dict[str, Array]:
    return _patches(tar_members(path, lambda name: name.startswith("img"), _MAX_BYTES))


def _patches(files: Mapping[str, bytes]) -> dict[str, Array]:
    """Each nucleus's patch, class and top left corner, and the number of nuclei in each image."""
    patches = []
    classes = []
    corners = []
    for image in _IMAGES:
        kinds, centres = _nuclei(files, image)
        # A bitmap's rows run from the bottom up, and its colours are blue, green, red.
        pixels = np.frombuffer(files[f"{image}.bmp"], np.uint8, offset=_BMP_HEADER_BYTES)
        margin = [(PATCH // 2, PATCH // 2)] * 2 + [(0, 0)]
        padded = np.pad(pixels.reshape(_SIDE, _SIDE, 3)[::-1, :, ::-1], margin, "reflect")
        patches += [padded[y : y + PATCH, x : x + PATCH] for x, y in centres]
        classes.append(kinds)
        corners.append(centres - PATCH // 2)
    return {
        "instances": np.array(patches),
        "instance_classes": np.concatenate(classes).astype(np.int8),
        "coords": np.concatenate(corners).astype(np.int32),
        "sizes": np.array([len(kinds) for kinds in classes], np.int64),
    }


def _nuclei(files: Mapping[str, bytes], image: str) -> tuple[Array, Array]:
    """Their classes, and their nearest pixels from 0. From the top down, so not by class."""
    from mil_benchmarks.readers.formats.matlab import decode_variables

    names = [f"{image}_{kind}.mat" for kind in NUCLEI]
    marked = [decode_variables(files[name], name)["detection"].reshape(-1, 2) for name in names]
    kinds = np.repeat(np.arange(len(NUCLEI)), [len(each) for each in marked])
    centres = (np.floor(np.concatenate(marked).astype(np.float64) + 0.5) - 1).clip(0, _SIDE - 1)
    order = np.lexsort(centres.T)
    return kinds[order], centres[order].astype(np.int64)


class Colon(Builder[BuilderConfig]):
    """Histology images as bags of 27 x 27 patches, one around each marked nucleus.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Colon("colon_cancer").info.protocol
    '10 x 10-fold'
    """

    SOURCES = (COLON,)
    PROTOCOL = TEN_FOLD
    SPLITS = ("all",)
    BUILDER_CONFIGS = (
        BuilderConfig(
            name="colon_cancer",
            description="Histology images as bags of nuclei. Positive when one is epithelial.",
            suites=("colon", "explain"),
        ),
    )

    def _info(self) -> BenchmarkInfo:
        return self.info_from_config(class_names=NUCLEI)

    def _generate_instances(self) -> InstancesBySplit:
        warnings.warn(f"{COLON.title}: {COLON.licence}", stacklevel=2)
        layouts = [Layout(_FILES, read_folder), Layout((_ARCHIVE,), read_archive)]
        columns = self.download_manager.read("patches", layouts)
        return {"all": shuffled_table("colon", columns.pop("sizes"), columns, {})}

    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        table = tables["all"]
        is_key = table["instance_classes"] == NUCLEI.index("epithelial")
        bags = bags_of(table, np.bincount(table["bag"], is_key) > 0, is_key)
        return Benchmark(self.info, {"all": bags}, draw_folds(self.info, bags))
