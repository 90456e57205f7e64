"""The builder of the `pancancer` benchmarks. The cache has one table for each cohort."""

import json
import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.core.instance_table import InstancesBySplit, InstanceTable
from mil_benchmarks.storage.cache import CacheEntry
from mil_benchmarks.utils.arrays import ranges

from ...base import Builder
from ..tcga.source import ATLAS_CITATION, OUTCOME_CITATION, OUTCOME_TABLE, TCGA, read_patients
from .patients import all_patients, labels_of
from .tasks import TASKS, Task

if TYPE_CHECKING:
    import pandas as pd

# From scripts/draw_pancancer_folds.py: a digit for each of a cohort's patients, by barcode.
FOLDS_PATH = Path(__file__).with_name("folds.json")


class Pancancer(Builder[Task]):
    """Patients of TCGA's 28 cohorts, as bags of the regions of all their slides.

    A patient has the same id and the same fold in every benchmark. `bags.patients` has the
    barcodes, and `bags.meta` each patient's hospital, age, sex and cohort.

    Parameters
    ----------
    config : str or BuilderConfig
    cache_dir : path, optional

    Examples
    --------
    >>> Pancancer("pancancer_thca_braf").info.label_names
    ('wild type', 'mutated')
    """

    SOURCES = (TCGA,)
    PROTOCOL = "1 x 5-fold"
    SPLITS = ("all",)
    SHARES_INSTANCES = True
    BUILDER_CONFIGS = TASKS

    @property
    def cache_entry(self) -> CacheEntry:
        """The benchmark's files in the cache. It is for this package's own use."""
        return replace(super().cache_entry, pieces=self.config.cohorts)

    def _info(self) -> BenchmarkInfo:
        task = self.config
        citations = [TCGA.citation, OUTCOME_CITATION]
        if OUTCOME_TABLE not in task.tables:
            citations.append(ATLAS_CITATION)
        number = "time" if task.kind == "survival" else task.column
        return self.info_from_config(
            kind=task.kind,
            label_names=tuple(task.classes) or (number,),
            citation=" ".join(citations),
        )

    def _shared_instances_name(self) -> str:
        return "pancancer"

    @cached_property
    def _patients(self) -> "pd.DataFrame":
        patients = all_patients(self.download_manager).assign(fold=0)
        for cohort, digits in json.loads(FOLDS_PATH.read_bytes()).items():
            patients.loc[patients["cohort"] == cohort, "fold"] = list(map(int, digits))
        return patients.sort_values("id")

    def _generate_instances(self) -> InstancesBySplit:
        warnings.warn(f"{TCGA.title}: {TCGA.licence}", stacklevel=2)
        tables = {}
        for cohort in self.config.cohorts:
            patients = self._patients[self._patients["cohort"] == cohort]
            bags = read_patients(patients["files"], self.download_manager)
            ids = np.repeat(patients["id"].to_numpy(np.int32), [len(bag) for bag in bags])
            tables[cohort] = InstanceTable({"instances": np.concatenate(bags), "id": ids})
        return tables

    def _generate_benchmark(self, tables: InstancesBySplit) -> Benchmark:
        labels = labels_of(self.config, self._patients, self.download_manager)
        patients = self._patients.loc[labels.index]
        table = tables["all"]
        ids, starts, sizes = np.unique(table["id"], return_index=True, return_counts=True)
        kept = np.searchsorted(ids, patients["id"])
        bags = table.bags(
            sizes[kept],
            rows=ranges(starts[kept], sizes[kept]),
            labels=labels["label"].to_numpy() if "label" in labels else dict(labels),
            kind=self.config.kind,
            ids=patients["id"].to_numpy(np.int64),
            patients=patients.index.to_numpy(str),
            meta=patients[["hospital", "age", "sex", "cohort"]],
        )
        return Benchmark(self.info, {"all": bags}, patients["fold"].to_numpy(np.int8)[None])
