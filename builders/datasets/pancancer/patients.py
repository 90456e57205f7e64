"""Every patient who has a slide, and their labels."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...partition import shuffled_order
from ...shuffling import seed_of
from ...sources import DownloadManager
from ..tcga.patients import PATIENT, hospitals_of, read_sheet, tumour_slides
from ..tcga.source import ATLAS_TABLE, OUTCOME_TABLE
from .tasks import MUTATED, WILD_TYPE, Task

if TYPE_CHECKING:
    import pandas as pd

_NOT_SEQUENCED = ("NS", "NP")
# Spellings that only these cohorts bring together. The older benchmarks' folds do not join them.
_SAME_HOSPITAL = {
    "ABS IUPUI": "ABS - IUPUI",
    "BLN - Baylor": "Baylor College of Medicine",
    "BLN - Cleveland Clinic": "Cleveland Clinic",
    "BLN - University Of Chicago": "University of Chicago",
    "BLN - University of Miami": "University of Miami",
    "Brigham and Women's Hospital Division of Thoracic Surgery": "Brigham and Women's Hospital",
    "Christiana Care": "Christiana Healthcare",
    "Cleveland Clinic Foundation": "Cleveland Clinic",
    "Duke": "Duke University",
    "Emory University - Winship Cancer Inst.": "Emory University",
    "ILSBIO": "ILSBio",
    "ILSbio": "ILSBio",
    "International Genomics Conosrtium": "International Genomics Consortium",
    "Mayo Clinic": "Mayo Clinic - Rochester",
    "Mayo Clinic Rochester": "Mayo Clinic - Rochester",
    "Memorial Sloan Kettering": "MSKCC",
    "Memorial Sloan Kettering Cancer Center": "MSKCC",
    "Milan - Italy, Fondazione IRCCS Instituto Neuroligico C. Besta": "Fondazione-Besta",
    "Proteogenex, Inc": "Proteogenex, Inc.",
    "Roswell": "Roswell Park",
    "St. Joseph's Hospital AZ": "St. Joseph's Hospital Arizona",
    "St. University of Colorado Denver": "University of Colorado Denver",
    "The Ohio State University": "Ohio State University",
    "University Health Network, Toronto": "University Health Network",
    "University Of Michigan": "University of Michigan",
    "University of Texas MD Anderson Cancer Center": "MD Anderson Cancer Center",
    "Washington University - St. Louis": "Washington University",
    "Washington University St. Louis": "Washington University",
    "Yale": "Yale University",
}


def all_patients(manager: DownloadManager) -> "pd.DataFrame":
    """A row for each patient, in the order of the barcodes in its index.

    It has `files`, `cohort`, `hospital`, `age`, `sex` and `id`. The ids are in a random order.
    """
    import pandas as pd

    files = tumour_slides().groupby("patient")["file"].agg(list)
    outcomes = _table(manager.download(OUTCOME_TABLE))
    known = outcomes.loc[files.index.intersection(outcomes.index).sort_values()]
    columns = {
        "files": files[known.index],
        "cohort": known["cohort"],
        "hospital": hospitals_of(known.index, manager).replace(_SAME_HOSPITAL),
        "age": pd.to_numeric(known["age_at_initial_pathologic_diagnosis"], errors="coerce"),
        "sex": known["gender"].str.lower(),
        "id": shuffled_order(len(known), seed_of("pancancer order")),
    }
    return pd.DataFrame(columns, known.index)


def labels_of(task: Task, patients: "pd.DataFrame", manager: DownloadManager) -> "pd.DataFrame":
    """A row for each of the task's patients, with their `label`, or their `event` and `time`."""
    import pandas as pd

    tables = (_table(manager.download(name)) for name in task.tables)
    table = next(each for each in tables if task.column in each)
    table = table.reindex(patients.index[patients["cohort"].isin(task.cohorts)])
    cells = table[task.column]
    if task.classes:
        matches = [cells.astype(str).str.startswith(start) for start in task.classes.values()]
        labels = pd.DataFrame({"label": np.argmax(matches, axis=0)}, table.index)
        return labels[np.any(matches, axis=0)]
    numbers = pd.to_numeric(cells, errors="coerce")
    if task.kind != "survival":
        return numbers.to_frame("label").dropna()
    is_known = table["OS"].isin([0, 1]) & (numbers > 0)
    return pd.DataFrame({"event": table["OS"] == 1, "time": numbers})[is_known]


@cache
def _table(path: Path) -> "pd.DataFrame":
    """By patient. Of a patient's two samples, the first counts."""
    import pandas as pd

    if path.name == OUTCOME_TABLE:
        table = read_sheet(path).set_index("bcr_patient_barcode")
        table["cohort"] = table["type"].replace(["COAD", "READ"], "CRC")
    elif path.name == ATLAS_TABLE:
        table = read_sheet(path).set_index("Patient ID")
    else:
        changes = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        states = np.select(
            [changes == "WT", changes.isin(_NOT_SEQUENCED)], [WILD_TYPE, ""], MUTATED
        )
        table = pd.DataFrame(states, changes["SAMPLE_ID"].str[PATIENT], changes.columns)
    return table[~table.index.duplicated()]
