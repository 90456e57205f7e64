"""The patients of each cohort: their slides, their hospital and their outcomes."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mil_benchmarks.utils.errors import needs_extra

from ...sources import DownloadManager
from .source import BREAST_TABLE, GUT_TABLE, KIDNEY_TABLE, LUNG_TABLE, SITE_TABLE, TCGA

if TYPE_CHECKING:
    import pandas as pd


class Cohort(NamedTuple):
    """The patients of `table` with one of `diagnoses`, or all of them."""

    table: str
    diagnoses: tuple[str, ...] = ()


COHORTS = {
    "breast": Cohort(BREAST_TABLE),
    "ductal-lobular": Cohort(BREAST_TABLE, ("IDC", "ILC")),
    "lung": Cohort(LUNG_TABLE),
    "luad": Cohort(LUNG_TABLE, ("LUAD",)),
    "kidney": Cohort(KIDNEY_TABLE),
    "kirc": Cohort(KIDNEY_TABLE, ("CCRCC",)),
    "kirp": Cohort(KIDNEY_TABLE, ("PRCC",)),
    "colorectal": Cohort(GUT_TABLE, ("COAD", "READ")),
    "stomach": Cohort(GUT_TABLE, ("STAD",)),
}
# The table of sites spells some hospitals in several ways.
_SAME_HOSPITAL = {
    "Fox Chase": "Fox Chase Cancer Center",
    "Gundersen Lutheran": "Gundersen Lutheran Health System",
    "Hartford": "Hartford Hospital",
    "MD Anderson": "MD Anderson Cancer Center",
    "Mayo": "Mayo Clinic - Rochester",
    "Ontario Institute for Cancer Research (OICR)": "Ontario Institute for Cancer Research",
    "Ontario Institute for Cancer Research (OICR)/Ottawa": "Ontario Institute for Cancer Research",
    "St Joseph's Medical Center (MD)": "St. Joseph's Medical Center (MD)",
    "St. Joseph's Medical Center-(MD)": "St. Joseph's Medical Center (MD)",
    "UCSF": "University of California San Francisco",
    "UNC": "University of North Carolina",
    "University of Kansas": "University of Kansas Medical Center",
}
# The parts of a barcode such as TCGA-3C-AALI-01Z.
_SITE = slice(5, 7)
PATIENT = slice(12)
_SAMPLE = slice(13, 15)
_PRIMARY_TUMOUR = "01"
_NORMAL_TISSUE = "11"


def patients_of(cohort: Cohort, manager: DownloadManager) -> "pd.DataFrame":
    """A row for each patient, in the order of the barcodes in its index.

    It has `files`, `hospital`, `age`, `sex` and `diagnosis`, and the table's outcomes.
    """
    is_gut = cohort.table == GUT_TABLE
    slides = _gut_slides(manager) if is_gut else _hipt_slides(cohort.table, manager)
    if cohort.diagnoses:
        slides = slides[slides["diagnosis"].isin(cohort.diagnoses)]
    slides = slides[slides["file"].str[_SAMPLE] != _NORMAL_TISSUE].sort_values("file")
    patients = slides.drop_duplicates("patient").set_index("patient")
    return patients.assign(
        files=slides.groupby("patient")["file"].agg(list),
        hospital=hospitals_of(patients.index, manager),
    )


def _hipt_slides(table: str, manager: DownloadManager) -> "pd.DataFrame":
    import pandas as pd

    # The copy joins the table's thousands of columns into a few blocks, which pandas needs.
    slides = pd.read_csv(manager.download(table)).copy()
    ours = {
        "file": slides["slide_id"].str.removesuffix(".svs") + ".pt",
        "patient": slides["case_id"],
        "diagnosis": slides["oncotree_code"],
        "sex": slides["is_female"].map({0: "male", 1: "female"}),
    }
    return pd.concat([slides, pd.DataFrame(ours)], axis=1)


def _gut_slides(manager: DownloadManager) -> "pd.DataFrame":
    import pandas as pd

    table = read_sheet(manager.download(GUT_TABLE), "Master Patient Table")
    table = table[table["MSI Status"].isin(["MSS", "MSI-L", "MSI-H"])]
    patients = {
        "patient": table["TCGA Participant Barcode"],
        "diagnosis": table["TCGA Project Code"],
        "age": pd.to_numeric(table["Age at initial pathologic diagnosis"], errors="coerce"),
        "sex": table["Gender"].str.lower(),
        "is_msi_high": table["MSI Status"] == "MSI-H",
    }
    slides = tumour_slides()
    return slides[slides["file"].str[_SAMPLE] == _PRIMARY_TUMOUR].merge(pd.DataFrame(patients))


def tumour_slides() -> "pd.DataFrame":
    """The `file` and the `patient` of each pinned slide, in order. None is of normal tissue."""
    import pandas as pd

    files = sorted(name for name in TCGA.urls if name.endswith(".pt"))
    slides = [(name, name[PATIENT]) for name in files if name[_SAMPLE] != _NORMAL_TISSUE]
    return pd.DataFrame(slides, columns=pd.Index(["file", "patient"]))


def read_sheet(path: Path, name: str = "") -> "pd.DataFrame":
    """By default, the first sheet. An empty cell is an empty text."""
    import pandas as pd

    with needs_extra("excel"):
        from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        sheet = book.get_sheet_by_name(name or book.sheet_names[0], load_merged_cells=False)
        header, *rows = sheet.to_python()
    return pd.DataFrame(rows, columns=pd.Index(header))


def hospitals_of(barcodes: "pd.Index[str]", manager: DownloadManager) -> "pd.Series[str]":
    """A barcode's site is one hospital in one study, so it could give the diagnosis away."""
    import pandas as pd

    # One code is NA.
    sites = pd.read_csv(manager.download(SITE_TABLE), sep=";", dtype=str, keep_default_na=False)
    names = sites.set_index("TSS Code")["Source Site"].str.strip().replace(_SAME_HOSPITAL)
    return barcodes.to_series().str[_SITE].map(names.to_dict())
