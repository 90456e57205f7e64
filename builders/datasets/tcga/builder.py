"""The TCGA benchmarks: subtypes, mutations and survival."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mil_benchmarks.core.bags import replaced, strata_of
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.folds import folds_with_every_class, stratified_folds
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import InstancesBySplit
from mil_benchmarks.kinds import CLASSES

from ...base import Builder, BuilderConfig
from ...shuffling import bags_of, per_bag, seed_of, shuffled_table
from .patients import COHORTS, patients_of
from .source import GUT_TABLE, MSI_CITATION, TCGA, read_patients

if TYPE_CHECKING:
    import pandas as pd

_GENES = ("TP53", "PIK3CA", "GATA3", "CDH1")


@dataclass(frozen=True, kw_only=True)
class TcgaConfig(BuilderConfig):
    """`labels` takes the cohort's patients, as `patients_of` gives them."""

    cohort: str
    labels: Callable[["pd.DataFrame"], Any]
    label_names: tuple[str, ...]
    kind: str = CLASSES
    holds_out_hospitals: bool = False


def _subtype(name: str, cohort: str, description: str, *subtypes: str) -> TcgaConfig:
    return TcgaConfig(
        name=f"tcga_{name}_subtype",
        description=description,
        suites=("tcga",),
        cohort=cohort,
        labels=lambda patients: patients["diagnosis"].map(subtypes.index),
        label_names=subtypes,
    )


def _msi(cohort: str) -> TcgaConfig:
    return TcgaConfig(
        name=f"tcga_{cohort}_msi",
        description=(
            f"Patients with {cohort} cancer. Positive with high microsatellite instability."
        ),
        suites=("tcga",),
        cohort=cohort,
        labels=lambda patients: patients["is_msi_high"],
        label_names=("MSS or MSI-L", "MSI-H"),
    )


def _survival(cohort: str, disease: str) -> TcgaConfig:
    return TcgaConfig(
        name=f"tcga_{cohort}_survival",
        description=f"Patients with {disease}, and the months that they survived.",
        suites=("tcga_survival",),
        cohort=cohort,
        labels=lambda patients: {
            "event": patients["censorship"] == 0,
            "time": patients["survival_months"],
        },
        label_names=("time",),
        kind="survival",
    )


def _by_hospital(config: TcgaConfig) -> TcgaConfig:
    return replace(
        config,
        name=f"{config.name}_hospitals",
        description=f"{config.description} No hospital is in both training and test.",
        suites=("tcga_hospitals",),
        holds_out_hospitals=True,
    )


_CLASSIFICATIONS = (
    _subtype(
        "breast",
        "ductal-lobular",
        "Patients with breast cancer. Positive when it is lobular, and not ductal.",
        *("IDC", "ILC"),
    ),
    _subtype(
        "lung",
        "lung",
        "Patients with lung cancer. Positive when it is squamous, and not an adenocarcinoma.",
        *("LUAD", "LUSC"),
    ),
    _subtype(
        "kidney",
        "kidney",
        "Patients with kidney cancer, which is clear cell, papillary or chromophobe.",
        *("CCRCC", "PRCC", "CHRCC"),
    ),
    TcgaConfig(
        name="tcga_breast_tp53",
        description="Patients with breast cancer. Positive when TP53 is mutated.",
        suites=("tcga",),
        cohort="breast",
        labels=lambda patients: patients["TP53_mut"],
        label_names=("wild type", "mutated"),
    ),
    _msi("colorectal"),
    _msi("stomach"),
)


class Tcga(Builder[TcgaConfig]):
    """Patients as bags of the regions of all their slides, with pretrained features.

    `bags.patients` has the barcodes, and `bags.meta` each patient's hospital, age and sex.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Tcga("tcga_lung_subtype").info.label_names
    ('LUAD', 'LUSC')
    """

    SOURCES = (TCGA,)
    PROTOCOL = "1 x 5-fold"
    SPLITS = ("all",)
    SHARES_INSTANCES = True
    BUILDER_CONFIGS = (
        *_CLASSIFICATIONS,
        *map(_by_hospital, _CLASSIFICATIONS),
        _survival("breast", "breast cancer"),
        _survival("luad", "lung adenocarcinoma"),
        _survival("kirc", "clear cell kidney cancer"),
        _survival("kirp", "papillary kidney cancer"),
        TcgaConfig(
            name="tcga_breast_genes",
            description="Patients with breast cancer, and which of four genes are mutated.",
            cohort="breast",
            labels=lambda patients: patients[[f"{gene}_mut" for gene in _GENES]].to_numpy(),
            label_names=_GENES,
            kind="multilabel",
        ),
    )

    def _info(self) -> BenchmarkInfo:
        citation = TCGA.citation
        if COHORTS[self.config.cohort].table == GUT_TABLE:
            citation += f" {MSI_CITATION}"
        return self.info_from_config(
            kind=self.config.kind,
            label_names=self.config.label_names,
            citation=citation,
            grouping="hospitals" if self.config.holds_out_hospitals else "",
        )

    def _shared_instances_name(self) -> str:
        return f"tcga-{self.config.cohort}"

    @cached_property
    def _patients(self) -> "pd.DataFrame":
        return patients_of(COHORTS[self.config.cohort], self.download_manager)

    def _generate_instances(self) -> InstancesBySplit:
        warnings.warn(f"{TCGA.title}: {TCGA.licence}", stacklevel=2)
        bags = read_patients(self._patients["files"], self.download_manager)
        table = shuffled_table(
            self._shared_instances_name(),
            np.array([len(bag) for bag in bags]),
            {"instances": np.concatenate(bags)},
            {"patient": np.arange(len(bags), dtype=np.int32)},
        )
        return {"all": table}

    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        patients = self._patients.iloc[per_bag(tables["all"], "patient")]
        bags = replaced(
            bags_of(tables["all"], self.config.labels(patients), kind=self.config.kind),
            patients=patients.index.to_numpy(str),
            meta=patients[["hospital", "age", "sex"]],
        )
        draw: Callable[..., Any] = stratified_folds
        if self.config.holds_out_hospitals:
            hospitals = patients["hospital"].to_numpy(str)
            bags = replaced(bags, groups=np.unique(hospitals, return_inverse=True)[1])
            # A rare subtype comes from few hospitals, so a plain draw may leave a fold without it.
            draw = folds_with_every_class
        seed = seed_of(self.config.name)
        folds = draw(strata_of(bags), folds=5, repeats=1, seed=seed, groups=bags.groups)
        return Benchmark(self.info, {"all": bags}, folds)
