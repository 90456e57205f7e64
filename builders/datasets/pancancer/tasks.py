"""The 56 tasks: whose slides each has, and which column of which table labels them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mil_benchmarks.kinds import CLASSES

from ...base import BuilderConfig
from ..tcga.source import ATLAS_TABLE, MUTATION_TABLES, OUTCOME_TABLE

# TCGA's codes. CRC joins its COAD and READ.
DISEASES = {
    "ACC": "adrenocortical cancer",
    "BLCA": "bladder cancer",
    "BRCA": "breast cancer",
    "CESC": "cervical cancer",
    "CHOL": "bile duct cancer",
    "CRC": "colorectal cancer",
    "DLBC": "diffuse large B-cell lymphoma",
    "ESCA": "oesophageal cancer",
    "GBM": "glioblastoma",
    "HNSC": "head and neck cancer",
    "KICH": "chromophobe kidney cancer",
    "KIRC": "clear cell kidney cancer",
    "KIRP": "papillary kidney cancer",
    "LGG": "lower-grade glioma",
    "LIHC": "liver cancer",
    "LUAD": "lung adenocarcinoma",
    "LUSC": "squamous lung cancer",
    "MESO": "mesothelioma",
    "OV": "ovarian cancer",
    "PAAD": "pancreatic cancer",
    "PRAD": "prostate cancer",
    "SARC": "sarcoma",
    "SKCM": "skin melanoma",
    "STAD": "stomach cancer",
    "TGCT": "testicular cancer",
    "THCA": "thyroid cancer",
    "UCEC": "endometrial cancer",
    "UVM": "uveal melanoma",
}
WILD_TYPE = "wild type"
MUTATED = "mutated"

# Each class, with the start of its cells. Of two classes, the second is positive.
_HISTOLOGIES = {
    "BRCA": {"ductal": "Infiltrating Ductal", "lobular": "Infiltrating Lobular"},
    "LGG": {
        "astrocytoma": "Astro",
        "oligoastrocytoma": "Oligoastro",
        "oligodendroglioma": "Oligodendro",
    },
    "THCA": {
        "classical": "Thyroid Papillary Carcinoma - Classical",
        "follicular": "Thyroid Papillary Carcinoma - Follicular",
        "tall cell": "Thyroid Papillary Carcinoma - Tall",
    },
    "UCEC": {"endometrioid": "Endometrioid", "serous": "Serous"},
}
_SUBTYPES = {
    "BRCA": "Basal Her2 LumA LumB",
    "LGG": "IDHmut-codel IDHmut-non-codel IDHwt",
    "UCEC": "CN_HIGH CN_LOW MSI POLE",
    "STAD": "CIN GS MSI",
    "HNSC": "HPV- HPV+",
    "SARC": "DDLPS LMS MFS/UPS",
    "CESC": "SquamousCarcinoma AdenoCarcinoma",
}
_GENES = {
    "THCA": "BRAF",
    "BRCA": "CDH1 TP53 GATA3",
    "LGG": "TP53 CIC ATRX IDH1",
    "UCEC": "PTEN TP53 CTNNB1",
    "HNSC": "TP53",
    "LUAD": "TP53 STK11",
    "BLCA": "TP53 RB1",
    "CRC": "TP53 APC",
    "STAD": "ARID1A",
    "LIHC": "CTNNB1",
}
_SURVIVAL = "BLCA BRCA CRC GBM HNSC KIRC LGG LIHC LUAD LUSC PAAD SARC SKCM STAD"
_HIGH_JOINED = {"G1": "G1", "G2": "G2", "G3-4": ("G3", "G4")}
_GRADES: dict[str, Mapping[str, Any]] = {
    "UCEC": {"G1": "G1", "G2": "G2", "G3": "G3"},
    "LIHC": _HIGH_JOINED,
    "KIRC": {"G1-2": ("G1", "G2"), "G3": "G3", "G4": "G4"},
    "HNSC": _HIGH_JOINED,
}
_SCORES = {
    "hypoxia": ("Buffa Hypoxia Score", "BRCA LUAD"),
    "aneuploidy": ("Aneuploidy Score", "BRCA CRC UCEC"),
}


@dataclass(frozen=True, kw_only=True)
class Task(BuilderConfig):
    """The patients of `cohorts` who have a label in `column`, which is in one of `tables`.

    `classes` has the starts of each class's cells. A patient with any other cell is left out.
    """

    cohorts: tuple[str, ...]
    column: str
    tables: tuple[str, ...] = (OUTCOME_TABLE,)
    kind: str = CLASSES
    classes: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)


def _task(cohort: str, name: str, label: str, suite: str = "pancancer", **fields: Any) -> Task:
    return Task(
        name=f"pancancer_{cohort}_{name}".lower(),
        description=f"Patients with {DISEASES[cohort]}, and {label}.",
        suites=(suite,),
        cohorts=(cohort,),
        **fields,
    )


def _one_of(what: str, classes: Any) -> str:
    *first, last = classes
    return f"its {what}: {', '.join(first)} or {last}"


def _histology(cohort: str, classes: Mapping[str, str]) -> Task:
    label = _one_of("histology", classes)
    return _task(cohort, "histology", label, column="histological_type", classes=classes)


def _subtype(cohort: str, subtypes: str) -> Task:
    classes = {subtype: f"{cohort}_{subtype}" for subtype in subtypes.split()}
    label = _one_of("subtype", classes)
    return _task(cohort, "subtype", label, column="Subtype", tables=(ATLAS_TABLE,), classes=classes)


def _mutation(cohort: str, gene: str) -> Task:
    classes = {WILD_TYPE: WILD_TYPE, MUTATED: MUTATED}
    label = f"whether {gene} is mutated"
    return _task(cohort, gene, label, column=gene, tables=MUTATION_TABLES, classes=classes)


def _survival(cohort: str) -> Task:
    label = "the days that they survived"
    return _task(cohort, "survival", label, "pancancer_survival", column="OS.time", kind="survival")


def _grade(cohort: str, classes: Mapping[str, Any]) -> Task:
    fields = {"column": "histological_grade", "kind": "ordinal", "classes": classes}
    return _task(cohort, "grade", _one_of("grade", classes), "pancancer_grades", **fields)


def _score(cohort: str, name: str, column: str) -> Task:
    fields = {"column": column, "tables": (ATLAS_TABLE,), "kind": "regression"}
    return _task(cohort, name, f"its {column}", "pancancer_scores", **fields)


def _diagnosis(name: str, description: str, cohorts: tuple[str, ...], *suites: str) -> Task:
    return Task(
        name=f"pancancer_{name}",
        description=description,
        suites=suites,
        cohorts=cohorts,
        column="cohort",
        classes={cohort: cohort for cohort in cohorts},
    )


TASKS = (
    *(_histology(*row) for row in _HISTOLOGIES.items()),
    *(_subtype(*row) for row in _SUBTYPES.items()),
    _diagnosis(
        "lung_histology",
        "Patients with lung cancer, and its histology: adenocarcinoma or squamous.",
        ("LUAD", "LUSC"),
        "pancancer",
    ),
    *(_mutation(cohort, gene) for cohort, genes in _GENES.items() for gene in genes.split()),
    *map(_survival, _SURVIVAL.split()),
    *(_grade(*row) for row in _GRADES.items()),
    *(
        _score(cohort, name, column)
        for name, (column, cohorts) in _SCORES.items()
        for cohort in cohorts.split()
    ),
    replace(
        _diagnosis("type", "All patients, and which of 28 cancers they have.", tuple(DISEASES)),
        headline="auroc",
    ),
)
