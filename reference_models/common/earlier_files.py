"""Models that release 0.3.0 and earlier saved, in today's terms."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from mil_benchmarks.kinds import CLASSES
from mil_benchmarks.utils.arrays import Array

from .forests import Forest
from .scaling import FeatureScaling

State = dict[str, Any]
# A skops file is a zip of arrays, and of a tree of nodes that describe its objects.
Node = dict[str, Any]
SCHEMA = "schema.json"
_WEIGHTS = "weights."
_FIRST_ILRA = {"module__rank": 2, "module__layer_norm": False}


def upgraded(header: State, arrays: Mapping[str, Array]) -> tuple[State, State]:
    """The parameters and the state in a file of version 1 or 2."""
    shape = tuple(header["instance_shape"])
    state = {"instance_shape_": shape, "n_features_in_": int(np.prod(shape))}
    state["kind_"] = header["kind"] or CLASSES
    if header["feature_names"] is not None:
        state["feature_names_in_"] = np.array(header["feature_names"], object)
    if header["kind"] is None:
        classes = np.array(header["classes"])
        state |= {"classes_": classes, "positive_class_": classes[header["positive"]]}
    if "centre" in arrays:
        state["scaling_"] = FeatureScaling(arrays["centre"], arrays["factor"])
    if "forest" in arrays:
        with zipfile.ZipFile(io.BytesIO(arrays["forest"].tobytes())) as archive:
            state["forest_"] = _forest_in(json.loads(archive.read(SCHEMA)), archive)
    for name in ("coef", "intercept", "coef_", "intercept_", "prototypes_"):
        if name in arrays:
            state[name.removesuffix("_") + "_"] = arrays[name][()]
    if "module" in header:
        state |= _of_network(header, arrays)
    implied = _FIRST_ILRA if header.get("own_maker") == "ilra" else {}
    return implied | header["parameters"], state


def _of_network(header: State, arrays: Mapping[str, Array]) -> State:
    attributes = header["attributes"]
    network = {
        "own_maker": header["own_maker"],
        "title": header["module"],
        "weights": {
            name.removeprefix(_WEIGHTS): each
            for name, each in arrays.items()
            if name.startswith(_WEIGHTS)
        },
        "objective": [*header["objective"], arrays["constants"]],
        "abilities": header["abilities"],
        "link": header.get("link", ""),
        "needs_positions": attributes["_needs_positions"],
        "has_sparse_adjacency": attributes["_has_sparse_adjacency"],
        "usual_size": attributes["_usual_size"],
        "example_logits": arrays["example_logits"],
    }
    public = {name: attributes[name] for name in ("history_", "best_epoch_", "is_batched_")}
    return {"network": network, **public}


def with_plain_forest(node: Node, archive: zipfile.ZipFile) -> Node:
    """A `PooledForest` in a skops file held scikit-learn's trees. It gets their arrays as lists."""
    attributes = node["content"]["content"] if node["__class__"] == "PooledForest" else {}
    if attributes.get("forest_", {}).get("__class__", "").startswith("ExtraTrees"):
        lists = [each.tolist() for each in _forest_in(attributes["forest_"], archive)]
        as_json = {"__loader__": "JsonNode", "content": json.dumps(lists), "is_json": True}
        attributes["forest_"] = {"__class__": "str", "__module__": "builtins", **as_json}
    return node


def _forest_in(node: Node, archive: zipfile.ZipFile) -> Forest:
    """Later versions of scikit-learn cannot rebuild its trees, so only their arrays are read."""
    trees = []
    for estimator in node["content"]["content"]["estimators_"]["content"]:
        parts = estimator["content"]["content"]["tree_"]["content"]["content"]
        nodes, values = (np.load(archive.open(parts[key]["file"])) for key in ("nodes", "values"))
        splits = (nodes["left_child"], nodes["right_child"], nodes["feature"], nodes["threshold"])
        trees.append((*splits, values[:, 0, -1]))
    return Forest.of(trees)
