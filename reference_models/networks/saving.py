"""`.keras` files. What the estimator knows beside the weights rides in the network's config."""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mil_benchmarks.core.column_encoding import ColumnEncoding
from mil_benchmarks.core.feature_names import remember_features
from mil_benchmarks.utils.errors import FormatError
from mil_benchmarks.utils.files import atomic_path, check_format_version, writing
from mil_benchmarks.utils.schemas import OBJECT, check_schema, record

from .. import heads  # noqa: F401  Registers the layers, as do the next two.
from ..keras_imports import keras
from . import backbones  # noqa: F401
from .packed import PackedNetwork

FORMAT_VERSION = 1
_ARRAYS = ("classes_", "centre_", "scale_")
_PLAIN = ("n_features_in_", "longest_bag_", "history_", "best_epoch_", "collapsed_")
_SCHEMA = record(
    {"parameters": OBJECT, "arrays": record({}, _ARRAYS), "attributes": record({}, _PLAIN)},
    required=["parameters", "arrays", "attributes", "instance_shape"],
)


def save(model: Any, path: Path) -> None:
    parameters = model.get_params(deep=False)
    if callable(model.backbone):
        parameters["backbone"] = "custom"  # Its layers are saved; the function cannot be.
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None
    arrays = {name: np.array(getattr(model, name)) for name in _ARRAYS}
    names = getattr(model, "feature_names_in_", None)
    notes = {
        "format_version": FORMAT_VERSION,
        "parameters": parameters,
        "positive_position": model.classes_.tolist().index(model.positive_class_),
        "feature_names": None if names is None else names.tolist(),
        "encoding": model.encoding_ and vars(model.encoding_),
        "instance_shape": model.instance_shape_,
        "arrays": {name: [array.tolist(), array.dtype.str] for name, array in arrays.items()},
        "attributes": {name: getattr(model, name) for name in _PLAIN},
    }
    model.network_.notes = json.dumps(notes, default=np.generic.item)
    # Keras insists on the suffix, which a partial file does not have.
    with writing(path), TemporaryDirectory() as folder, atomic_path(path) as partial:
        model.network_.save(whole := Path(folder, "network.keras"))
        partial.write_bytes(whole.read_bytes())


def load(estimator: Any, path: Path) -> Any:
    network = load_network(path)
    try:
        notes = json.loads(network.notes)
        check_format_version(notes, FORMAT_VERSION, path)
        check_schema(notes, _SCHEMA, path)
        model = estimator(**notes["parameters"])
        model.__dict__.update({name: notes["attributes"][name] for name in _PLAIN})
        model.__dict__.update({name: np.array(*notes["arrays"][name]) for name in _ARRAYS})
        model.instance_shape_ = tuple(notes["instance_shape"])
        if notes.get("encoding"):
            model.encoding_ = ColumnEncoding(**notes["encoding"])
        model.network_ = network
        model.kind_ = "classes"
        # Older files have neither of these.
        model.positive_class_ = model.classes_[notes.get("positive_position", 1)]
        remember_features(model, notes.get("feature_names"))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise FormatError(f"{path} was not written by KerasMIL.save ({error!r}).") from error
    return model


def load_network(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise FormatError(f"{path} is missing, cut short, or not a .keras file.")
    try:
        network = keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras lets through whatever its layers and h5py raise.
        cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        raise FormatError(
            f"{path} cannot be loaded safely: {cause[0][:300]}\n"
            f"If a newer Keras than {keras.version()} saved it, upgrade Keras."
        ) from error
    if not isinstance(network, PackedNetwork):
        raise FormatError(f"{path} was not written by KerasMIL.save. Use keras.saving.load_model.")
    return network
