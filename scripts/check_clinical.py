"""Build the TCGA and CT benchmarks from their sources, and check their pins and counts.

python scripts/check_clinical.py [HIPT]

HIPT is a folder with the three subfolders of that repository's splits/10foldcv_subtype. With it,
the slides' bytes are checked too: they must give the nearest-neighbour AUROCs of HIPT's notebook.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import mil_benchmarks as mb
from mil_benchmarks.builders.datasets.tcga.source import read_slide

COUNTS = json.loads((Path(__file__).parents[1] / "tests/data/clinical_counts.json").read_bytes())
NEIGHBOURS = {"tcga_brca": 0.775, "tcga_lung": 0.889, "tcga_kidney": 0.974}
TOLERANCE = 0.002


def counts_of(benchmark):
    bags = benchmark.bags
    labels = bags.labels
    counts = {"bags": len(bags), "instances": bags.sizes.sum()}
    if bags.kind == "survival":
        counts["labelled"] = labels["event"].sum()
    elif bags.kind != "regression":
        counts["labelled"] = (np.bincount(labels) if labels.max() > 1 else labels.sum(0)).tolist()
    if bags.kind in ("classes", "ordinal"):
        counts["classes"] = dict(zip(benchmark.info.label_names, np.bincount(labels), strict=True))
    if "hospital" in bags.meta:
        sizes = bags.meta["hospital"].value_counts()
        counts |= {"hospitals": len(sizes), "largest_hospital": sizes.max()}
    if bags.instance_labels is not None:
        counts["key_instances"] = bags.instance_labels.sum()
    return counts


def faults_of(name, cache=None):
    """`load` itself refuses bags that do not match their pin."""
    benchmark = mb.load(name, cache_dir=cache)
    bags = benchmark.bags
    counts = counts_of(benchmark)
    if any(counts[key] != own for key, own in COUNTS[name.removesuffix("_hospitals")].items()):
        yield f"{name} has the counts {counts}."
    if benchmark.info.source == "tcga" and len(set(bags.patients)) < len(bags):
        yield f"{name} has a patient in two bags."
    if name.endswith("_hospitals"):
        hospitals = bags.meta["hospital"].to_numpy()
        if any(set(hospitals[train]) & set(hospitals[test]) for train, test in benchmark.cv):
            yield f"{name} has a hospital in both training and test."


def neighbours_auroc(study, splits):
    """By slide, on the mean of its regions."""
    manager = mb.builder("tcga_lung_subtype").download_manager
    table = pd.read_csv(manager.download(f"{study}_subset.csv.zip"))
    subtypes = table.set_index(table["slide_id"].str.removesuffix(".svs"))["oncotree_code"]
    # The notebook has the slides of normal kidney too, which no benchmark uses.
    subtypes = subtypes[[f"{slide}.pt" in manager.source.urls for slide in subtypes.index]]
    paths = manager.download_all([f"{slide}.pt" for slide in subtypes.index])
    means = pd.DataFrame([read_slide(path).mean(0) for path in paths.values()], subtypes.index)
    aurocs = []
    for number in range(10):
        split = pd.read_csv(splits / study / f"splits_{number}.csv")
        train, test = (means.index.intersection(split[part]) for part in ("train", "test"))
        model = KNeighborsClassifier().fit(means.loc[train], subtypes[train])
        chances = model.predict_proba(means.loc[test])
        scores = chances[:, 1] if chances.shape[1] == 2 else chances
        aurocs.append(roc_auc_score(subtypes[test], scores, multi_class="ovr"))
    return np.mean(aurocs)


if __name__ == "__main__":
    names = [name for name in mb.list_benchmarks() if name.removesuffix("_hospitals") in COUNTS]
    with tempfile.TemporaryDirectory() as cache:
        faults = [fault for name in names for fault in faults_of(name, cache)]
    print(f"Built {len(names)} benchmarks.")
    if len(sys.argv) > 1:
        for study, printed in NEIGHBOURS.items():
            ours = neighbours_auroc(study, Path(sys.argv[1]))
            print(f"{study}: {ours:.4f}, beside HIPT's {printed}")
            if abs(ours - printed) > TOLERANCE:
                faults.append(f"The slides of {study} do not give HIPT's figure.")
    sys.exit("\n".join(faults) or 0)
