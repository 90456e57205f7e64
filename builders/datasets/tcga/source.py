"""Where TCGA's slide features and clinical tables come from, and how a slide's file is read."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from mil_benchmarks.utils.arrays import Array

from ...sources import DownloadManager, Source, github_archive, github_folder, in_folders
from ...sources.archives import zip_members
from ...sources.source import recorded_files

BREAST_TABLE = "tcga_brca_subset.csv.zip"
KIDNEY_TABLE = "tcga_kidney_subset.csv.zip"
LUNG_TABLE = "tcga_lung_subset.csv.zip"
GUT_TABLE = "liu.xlsx"
SITE_TABLE = "tcga-institution-sites.csv"
OUTCOME_TABLE = "outcome.xlsx"
ATLAS_TABLE = "combined_study_clinical_data.xlsx"
MUTATION_TABLES = ("tcga-mutations-part1.txt", "tcga-mutations-part2.txt")
FEATURES = 192
_MAX_SLIDE_BYTES = 2**20

_HIPT_TABLES = github_folder(
    "mahmoodlab/HIPT",
    "780fafaed2e5b112bc1ed6e78852af1fe6714342",
    "2-Weakly-Supervised-Subtyping/dataset_csv",
)
_KATHER = github_folder("KatherLab/cancer-metadata", "d77b1bae2549a8a312681c7e3e41c0fd954481cd", "")
_TABLE_URLS = {
    **in_folders([BREAST_TABLE, KIDNEY_TABLE, LUNG_TABLE], _HIPT_TABLES),
    **in_folders([GUT_TABLE, SITE_TABLE, OUTCOME_TABLE, *MUTATION_TABLES], f"{_KATHER}/tcga"),
    **in_folders([ATLAS_TABLE], f"{_KATHER}/old"),
}
# Later commits hold only pointers to these files.
_SLIDES = github_archive(
    "mahmoodlab/HIPT",
    "c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8",
    "3-Self-Supervised-Eval/embeddings_slide_lib/vit256mean_tcga_slide_embeddings",
    size=330_000_000,
)


class _Urls(Mapping[str, list[str]]):
    """The thousands of slides are listed only when they are asked for, so loading stays quick."""

    def __getitem__(self, name: str) -> list[str]:
        if name not in recorded_files("tcga"):
            raise KeyError(name)
        return _TABLE_URLS.get(name, [f"{_SLIDES.files_url}/{name}"])

    def __iter__(self) -> Iterator[str]:
        return iter(recorded_files("tcga"))

    def __len__(self) -> int:
        return len(recorded_files("tcga"))


TCGA = Source(
    name="tcga",
    title="TCGA",
    domain="histopathology",
    citation=(
        "Chen, Chen, Li, Chen, Trister, Krishnan and Mahmood (2022). Scaling vision transformers "
        "to gigapixel images via hierarchical self-supervised learning. CVPR 2022, 16144-16155. "
        "The data is the TCGA Research Network's."
    ),
    licence=(
        "For NON-COMMERCIAL academic use: the features and their tables are under Apache 2.0 with "
        "the Commons Clause. The other tables are from a repository under the MIT licence, which "
        "mirrors two journals' supplements and GDC's table of codes. `pancancer`'s molecular "
        "subtypes, mutations and scores are from cBioPortal's PanCancer Atlas. They, and the "
        "copies that ship with this package, are under the Open Database License (ODbL): give "
        "credit, and share what you derive on the same terms."
    ),
    homepage="https://github.com/mahmoodlab/HIPT",
    note=(
        "Downloaded from the repositories of HIPT's authors and of the Kather lab, pinned to "
        "commits. An instance is a region of 4096 x 4096 pixels, so a slide has tens and not "
        "thousands. Its 192 features are pretrained: their encoder saw TCGA's slides, without "
        "labels. We draw our own folds, because HIPT's splits put some patients in both training "
        "and test. So its published figures are context, and not like for like. The two MSI "
        "cohorts and `pancancer` need the `excel` extra, and `cite` gives their labels' papers. "
        "`pancancer`'s tasks were chosen from 173, with ridge regression on each patient's mean "
        "instance. Its subtypes, mutations, grades and scores are those that showed a signal, "
        "which flatters that model slightly. A mutation needed 300 patients, 70 on each side, and "
        "an AUROC of 0.63. Survival was chosen by counts alone: every cohort with 90 deaths."
    ),
    urls=_Urls(),
    archive=_SLIDES,
)
MSI_CITATION = (
    "Liu, Sethi, Hinoue et al. (2018). Comparative molecular analysis of gastrointestinal "
    "adenocarcinomas. Cancer Cell 33(4), 721-735."
)
OUTCOME_CITATION = (
    "Liu, Lichtenberg, Hoadley et al. (2018). An integrated TCGA pan-cancer clinical data resource "
    "to drive high-quality survival outcome analytics. Cell 173(2), 400-416."
)
ATLAS_CITATION = (
    "Cerami, Gao, Dogrusoz et al. (2012). The cBio cancer genomics portal: an open platform for "
    "exploring multidimensional cancer genomics data. Cancer Discovery 2(5), 401-404."
)


def read_patients(files: Collection[list[str]], manager: DownloadManager) -> list[Array]:
    """For each patient's list of slides, the regions of them all."""
    paths = manager.download_all([name for own in files for name in own])
    return [np.concatenate([read_slide(paths[name]) for name in own]) for own in files]


def read_slide(path: Path) -> Array:
    """The regions in a file whose digest has been checked.

    Each pinned file is a zip with one plain tensor. Only its numbers are read, and not its pickle.
    """
    ((_, numbers),) = zip_members(path, lambda name: "/data/" in name, _MAX_SLIDE_BYTES)
    return np.frombuffer(numbers, "<f4").reshape(-1, FEATURES)
