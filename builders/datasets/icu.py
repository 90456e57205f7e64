"""Stays in intensive care as bags of measurements, from PhysioNet's challenge of 2012."""

import csv
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.columns import CATEGORY, Column
from mil_benchmarks.core.folds import stratified_folds
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import InstancesBySplit, InstanceTable
from mil_benchmarks.utils.arrays import Array, ranges

from ..base import Builder, BuilderConfig
from ..shuffling import seed_of
from ..sources import Source

_STAYS = "set-c.tar.gz"
_OUTCOMES = "Outcomes-c.txt"
_PHYSIONET = "https://physionet.org/files/challenge-2012/1.0.0"
_COPY = "SamuelJoray/Predicting-Mortality-of-ICU-Patients"
_COMMIT = "7d004326132fddd268f645bf0b37217fd15bcedb"
_STAY_FILE = re.compile(r"(?:.*/)?set-c/(\d+)\.txt")
_MISSING = -1
_SHORTEST_DAYS = 2
_LONG_DAYS = 14
PARAMETERS = (
    *("ALP", "ALT", "AST", "Age", "Albumin", "BUN", "Bilirubin", "Cholesterol", "Creatinine"),
    *("DiasABP", "FiO2", "GCS", "Gender", "Glucose", "HCO3", "HCT", "HR", "Height", "ICUType"),
    *("K", "Lactate", "MAP", "MechVent", "Mg", "NIDiasABP", "NIMAP", "NISysABP", "Na", "PaCO2"),
    *("PaO2", "Platelets", "RespRate", "SaO2", "SysABP", "Temp", "TroponinI", "TroponinT"),
    *("Urine", "WBC", "Weight", "pH"),
)
ICU = Source(
    name="icu",
    title="Intensive care",
    domain="health records",
    citation=(
        "Silva, Moody, Scott, Celi and Mark (2012). Predicting in-hospital mortality of ICU "
        "patients: the PhysioNet/Computing in Cardiology Challenge 2012. Computing in Cardiology "
        "39, 245-248."
    ),
    licence="Open Data Commons Attribution 1.0. We have this second-hand. Cite PhysioNet too.",
    homepage="https://physionet.org/content/challenge-2012/1.0.0/",
    note=(
        "The challenge's set C, from PhysioNet or else from a copy on GitHub. Our digests are from "
        "that copy, and have not been compared with PhysioNet's files. Sets A and B are left out, "
        "because the two copies that we found disagree. Typing errors and outliers are kept."
    ),
    urls={
        _STAYS: [f"{_PHYSIONET}/{_STAYS}", f"https://github.com/{_COPY}/archive/{_COMMIT}.tar.gz"],
        _OUTCOMES: [
            f"{_PHYSIONET}/{_OUTCOMES}",
            f"https://github.com/{_COPY}/archive/{_COMMIT}.tar.gz",
        ],
    },
)


@dataclass(frozen=True, kw_only=True)
class IcuConfig(BuilderConfig):
    label_names: tuple[str, str]


def read_stays(path: Path) -> dict[str, Array]:
    """Each measurement's hours, parameter and value, and its stay. Stays go by their ids."""
    stays = {}
    with tarfile.open(path) as archive:
        for member in archive:
            match = _STAY_FILE.fullmatch(member.name)
            file = archive.extractfile(member) if match else None
            if match and file:
                stays[int(match[1])] = _measurements(file.read().decode("utf-8-sig"))
    ids = sorted(stays)
    return {
        "instances": np.concatenate([stays[each] for each in ids]),
        "id": np.repeat(np.array(ids, np.int32), [len(stays[each]) for each in ids]),
    }


def _measurements(text: str) -> Array:
    code_of = {name: code for code, name in enumerate(PARAMETERS)}
    rows = [
        (int(time[:-3]) + int(time[-2:]) / 60, code_of[parameter], float(value))
        for time, parameter, value in filter(None, csv.reader(text.splitlines()))
        if parameter in code_of and float(value) != _MISSING
    ]
    return np.array(rows, np.float32).reshape(-1, 3)


def read_outcomes(path: Path) -> dict[str, Array]:
    """From the table, or from an archive that holds it."""
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            files = (archive.extractfile(m) for m in archive if m.name.endswith(f"/{_OUTCOMES}"))
            content = next((file.read() for file in files if file), b"")
    else:
        content = path.read_bytes()
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines()))
    rows.sort(key=lambda row: int(row["RecordID"]))
    return {name: np.array([int(row[name]) for row in rows], np.int64) for name in rows[0]}


class Icu(Builder[IcuConfig]):
    """The first 48 hours of 4,000 stays. An instance is a time, a parameter and its value.

    A stay has the same fold in both benchmarks. `bags.meta` has its SAPS-I and SOFA scores.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Icu("icu_mortality").info.label_names
    ('survived', 'died')
    """

    SOURCES = (ICU,)
    PROTOCOL = "1 x 5-fold"
    SPLITS = ("all",)
    SHARES_INSTANCES = True
    BUILDER_CONFIGS = (
        IcuConfig(
            name="icu_mortality",
            description="Stays in intensive care. Positive if the patient died in hospital.",
            suites=("icu",),
            label_names=("survived", "died"),
        ),
        IcuConfig(
            name="icu_long_stay",
            description="Stays of two days or more in hospital. Positive if over 14 days.",
            suites=("icu",),
            label_names=("short", "long"),
        ),
    )

    def _info(self) -> BenchmarkInfo:
        return self.info_from_config(label_names=self.config.label_names)

    def _generate_instances(self) -> InstancesBySplit:
        return {"all": InstanceTable(self.download_manager.read(_STAYS, read_stays))}

    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        outcomes = self.download_manager.read(_OUTCOMES, read_outcomes)
        days = outcomes["Length_of_stay"]
        died = outcomes["In-hospital_death"]
        strata = 3 * died + np.digitize(days, [_SHORTEST_DAYS, _LONG_DAYS + 1])
        folds = stratified_folds(strata, folds=5, repeats=1, seed=seed_of(ICU.name))
        is_mortality = self.config.name == "icu_mortality"
        kept = np.flatnonzero(is_mortality | (days >= _SHORTEST_DAYS))
        ids, starts, sizes = np.unique(tables["all"]["id"], return_index=True, return_counts=True)
        scores = {name: outcomes[name][kept] for name in ("SAPS-I", "SOFA")}
        bags = tables["all"].bags(
            sizes[kept],
            rows=ranges(starts[kept], sizes[kept]),
            labels=(died if is_mortality else days > _LONG_DAYS)[kept],
            ids=ids[kept],
            meta={name: np.where(own == _MISSING, np.nan, own) for name, own in scores.items()},
            feature_names=("hours", "parameter", "value"),
            description=[Column("hours", orders=True), Column("parameter", CATEGORY, PARAMETERS)],
        )
        return Benchmark(self.info, {"all": bags}, folds[:, kept])
