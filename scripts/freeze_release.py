"""Have the imported release write one small file of each format, and record its docs' examples.

python scripts/freeze_release.py tests/data/releases/COMMIT

Run it once, in a checkout of that commit. tests/compatibility opens what it wrote.
"""

import json
import sys
import warnings
from pathlib import Path

import keras
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mil_benchmarks as mb
from mil_benchmarks.reference_models import KerasMIL, PooledLogistic, Tuned, get_model, list_models

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from doc_examples import blocks_of  # noqa: E402
from support import of_kind, planted, with_meta  # noqa: E402


def own_backbone(shape):
    return keras.Sequential([keras.Input(shape), keras.layers.Dense(3, "relu")])


def freeze_benchmarks(folder):
    bags = planted(24)
    slides = mb.Bags(
        bags.instances,
        bags.sizes,
        bags.labels,
        ids=[f"slide {number}" for number in range(24)],
        groups=np.arange(24) // 2,
        instance_labels=bags.instance_labels,
        feature_names=list("abcdef"),
    )
    folded = mb.Benchmark.from_bags(slides, name="slides", folds=3, repeats=2)
    named = mb.make("digits", "count(3) >= 1 and not 7", n_bags=(20, 10), label_noise=0.1)
    arrays = mb.make((bags.instances, bags.instance_labels), "1", bag_size=2, name="pairs")
    mb.export(folded, folder / "export_folds")
    mb.export(named, folder / "export_train_test")
    parts = ["train"] * 12 + ["val"] * 4 + ["test"] * 8
    given = mb.Benchmark.from_bags(slides, name="given", folds=parts)
    three_parts = mb.Benchmark.from_splits(slides[:12], slides[16:], slides[12:16], name="parts")
    mb.export(given, folder / "export_roles")
    mb.export(three_parts, folder / "export_validation")
    named.save_recipe(folder / "recipe_named.json")
    arrays.save_recipe(folder / "recipe_arrays.json")
    stored = {
        "export_folds": folded,
        "export_train_test": named,
        "export_roles": given,
        "export_validation": three_parts,
        "recipe_named.json": named,
        "recipe_arrays.json": arrays,
    }
    return folded, {name: benchmark.info.to_dict() for name, benchmark in stored.items()}


def freeze_runs(folder, folded):
    targets = ["digits_standard_3", folded]
    result = mb.evaluate("pooled-logistic", targets)
    result.save(folder / "submission", name="Frozen", description="Written by a release.")
    # The run's first repeat is in its submission, and two folds of the second are in tasks/.
    mb.evaluate("pooled-logistic", targets, repeats=1, out=folder / "half_finished_run")
    real_fit, fits_left = PooledLogistic.fit, iter(range(2))

    def fit_until_stopped(self, bags, y):
        if next(fits_left, None) is None:
            raise KeyboardInterrupt
        return real_fit(self, bags, y)

    PooledLogistic.fit = fit_until_stopped
    try:
        mb.evaluate("pooled-logistic", targets, out=folder / "half_finished_run")
    except KeyboardInterrupt:
        PooledLogistic.fit = real_fit
    return json.loads(result.scores.to_json(orient="index", double_precision=12))


def freeze_networks(folder):
    networks = {
        "paper": ("noisy-and", "paper", (8, 8, 1)),
        "small-conv": ("fully-connected", "small-conv", (2, 2, 1)),
        "dense": ("max-logit", "dense", (4,)),
        "custom": ("gated-attention", own_backbone, (4,)),
    }
    expected = {}
    for name, (head, backbone, shape) in networks.items():
        bags = np.random.RandomState(0).randint(9, size=(4, 2, *shape))
        model = KerasMIL(head, backbone=backbone, epochs=2).fit(list(bags), ["no", "yes"] * 2)
        model.save(folder / f"{name}.keras")
        expected[f"{name}.keras"] = {
            "shape": bags.shape,
            "class_scores": model.class_scores(list(bags)).tolist(),
            "predictions": model.predict(list(bags)).tolist(),
        }
    return expected


def freeze_kinds(folder):
    """An export of each kind of label, and runs with their saved models."""
    names = {
        "classes": ("pooled-logistic", "abmil", "clam", "pooled-forest", "panther"),
        "ordinal": ("pooled-logistic", "abmil", "pooled-forest"),
        "regression": ("pooled-ridge", "abmil", "pooled-forest", "panther"),
        "survival": ("pooled-cox", "abmil"),
        "multilabel": ("pooled-logistic", "abmil", "pooled-forest"),
    }
    small_network = {"epochs": 2, "module__width": 4}
    small = {"abmil": small_network, "clam": small_network, "pooled-forest": {"trees": 3}}
    expected = {}
    for kind, models in names.items():
        own = mb.Benchmark.from_bags(of_kind(kind, 30), name=kind, folds=2, repeats=1)
        mb.export(own, folder / f"export_{kind}")
        for name in models:
            settings = small.get(name, {})
            run = folder / f"run_{kind}_{name}"
            result = mb.evaluate(get_model(name, **settings), own, out=run, save_models=True)
            answers = mb.Predictor.load(run).predict(of_kind(kind, 5, seed=1))
            expected[run.name] = {
                "model": [name, settings],
                "export": f"export_{kind}",
                "value": result.scores["value"].item(),
                "answers": answers.select_dtypes("number").to_numpy().tolist(),
            }
    return expected


def freeze_wrapped_models(folder):
    """Saved models with something around them: scikit-learn, a search, covariates, a threshold."""
    own = mb.Benchmark.from_bags(with_meta(40), name="wrapped", folds=2, repeats=1)
    scaled = mb.InstanceTransformer(StandardScaler())
    forest = get_model("pooled-forest", trees=3)
    runs = {
        "pipeline": (make_pipeline(scaled, PooledLogistic()), {}),
        "forest_pipeline": (make_pipeline(scaled, forest), {}),
        "search": (GridSearchCV(forest, {"trees": [2, 3]}, cv=2), {}),
        "tuned": (Tuned("pooled-logistic", trials=2), {}),
        "ilra": (get_model("ilra", epochs=2, module__width=8), {}),
        "adjusted": ("pooled-logistic", {"covariates": ["age", "sex"], "sensitivity": 0.8}),
    }
    expected = {}
    for name, (model, options) in runs.items():
        run = folder / f"wrapped_{name}"
        mb.evaluate(model, own, out=run, save_models=True, **options)
        answers = mb.Predictor.load(run).predict(with_meta(5, seed=1))
        expected[run.name] = answers.select_dtypes("number").to_numpy().tolist()
    return expected


warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
folder.mkdir(parents=True)
folded, infos = freeze_benchmarks(folder)
pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
examples = {page.name: blocks_of(page.read_text("utf-8")) for page in pages}
documents = {
    "expected.json": {
        "benchmarks": infos,
        "scores": freeze_runs(folder, folded),
        "networks": freeze_networks(folder),
        "runs": freeze_kinds(folder),
        "wrapped": freeze_wrapped_models(folder),
    },
    "examples.json": {
        name: blocks for name, blocks in examples.items() if blocks and name != "contributing.md"
    },
    "names.json": {
        "models": list_models(),
        "suites": {suite: mb.list_benchmarks(suite) for suite in mb.list_suites()},
        "fingerprints": {
            f"{info.name}:{info.version}": info.fingerprint[:16]
            for info in (mb.builder(name).info for name in mb.list_benchmarks())
        },
    },
}
for name, document in documents.items():
    (folder / name).write_text(json.dumps(document) + "\n")
