"""The reference models by the names that the command line uses."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mil_benchmarks.utils.errors import MissingExtraError, needs_extra, unknown_name

from .auto.estimator import Auto
from .base import BagModel
from .common.parameters import check_parameters
from .mi_sim import MiSim, MiSimPlus, MiSimTuned
from .networks.estimator import KerasMIL
from .pooled.constant import Constant
from .pooled.forest import PooledForest
from .pooled.linear import PooledCox, PooledLogistic, PooledRidge
from .pooled.panther import Panther
from .pytorch.aggregators import AGGREGATORS, COMMON_RECIPE, Aggregator
from .pytorch.estimator import TorchMIL
from .svms.embeddings import BagOfWords, Miles, MInD
from .svms.instance_svms import InstanceSVM, MaxSVM, MiSVM
from .svms.set_kernels import MiGraph, MiKernel
from .trees.isrt import ISRT

# Every network's, so that none is tuned with more care than another.
NETWORK_SPACE = {
    "learning_rate": [0.0001, 0.0003, 0.001, 0.003],
    "weight_decay": [0.01, 0.1, 1.0],
    "batch_size": [8, 16, 32],
}
_HALF_DECADES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]
FAMILIES = {
    "pooled": "A plain model of a summary of each bag, such as its mean instance.",
    "trees": "Forests that choose instances.",
    "instance SVM": "An SVM on instances, whose labels follow from their bags'.",
    "bag SVM": "An SVM on a kernel between bags, or on an embedding of each.",
    "instance network": "A network that scores each instance, and pools the scores.",
    "pooling network": "A network that pools the instances' embeddings by a fixed rule.",
    "attention": "A network that learns how much each instance counts.",
    "transformer": "A network in which the instances attend to each other.",
    "graph network": "A network that passes messages between neighbouring instances.",
    "prototypes": "A linear model of how a bag's instances spread over learned prototypes.",
    "ensemble": "Several unlike models together.",
}


@dataclass(frozen=True)
class ReferenceModel:
    """All that is known of a reference model. An estimator has its own `kinds` and `revision`.

    `recipe` holds the parameters that `maker` is given. `papers` are keys of citations.bib.
    """

    maker: Callable[..., BagModel]
    family: str
    papers: tuple[str, ...] = ()
    recipe: Mapping[str, Any] = field(default_factory=dict)
    space: Mapping[str, Any] = field(default_factory=dict)

    def make(self) -> BagModel:
        return self.maker(**self.recipe)


def _head(head: str, family: str, *papers: str, **recipe: Any) -> ReferenceModel:
    return ReferenceModel(KerasMIL, family, papers, {"head": head, **recipe})


def _network(each: Aggregator) -> ReferenceModel:
    return ReferenceModel(
        partial(TorchMIL, each), each.family, each.papers, each.recipe, each.space
    )


def _ensemble() -> Any:
    """Its members are reference models, so it is imported after this module."""
    return import_module(".meta.ensemble", __package__).Ensemble()


MODELS = {
    "constant": ReferenceModel(Constant, "pooled"),
    "pooled-logistic": ReferenceModel(PooledLogistic, "pooled", space={"C": _HALF_DECADES}),
    "pooled-ridge": ReferenceModel(PooledRidge, "pooled", space={"penalty": _HALF_DECADES}),
    "pooled-cox": ReferenceModel(
        PooledCox, "pooled", ("cox1972",), space={"penalty": _HALF_DECADES}
    ),
    "pooled-forest": ReferenceModel(PooledForest, "pooled", ("geurts2006",)),
    "isrt": ReferenceModel(ISRT, "trees", ("komarek2021",)),
    "ensemble": ReferenceModel(_ensemble, "ensemble"),
    "auto": ReferenceModel(Auto, "ensemble"),
    "mi-sim": ReferenceModel(MiSim, "instance SVM", ("rastegari2015",)),
    "mi-sim-tuned": ReferenceModel(MiSimTuned, "instance SVM", ("rastegari2015",)),
    "mi-sim-plus": ReferenceModel(MiSimPlus, "instance SVM", ("rastegari2015",)),
    "mi-svm": ReferenceModel(MiSVM, "instance SVM", ("andrews2002",)),
    "max-svm": ReferenceModel(MaxSVM, "instance SVM", ("andrews2002",)),
    "instance-svm": ReferenceModel(InstanceSVM, "instance SVM", ("ray2005supervised",)),
    "mi-kernel": ReferenceModel(MiKernel, "bag SVM", ("gartner2002",)),
    "mi-graph": ReferenceModel(MiGraph, "bag SVM", ("zhou2009",)),
    "miles": ReferenceModel(Miles, "bag SVM", ("chen2006",)),
    "bag-of-words": ReferenceModel(BagOfWords, "bag SVM", ("csurka2004",)),
    "mind": ReferenceModel(MInD, "bag SVM", ("cheplygina2015",)),
    "fully-connected": _head("fully-connected", "instance network", "grahn2021"),
    "max-pool": _head("max-pool", "instance network", "grahn2021"),
    "max-pool-fc": _head("max-pool-fc", "instance network", "grahn2021"),
    "avg-pool-fc": _head("avg-pool-fc", "instance network", "grahn2021"),
    "noisy-and": _head("noisy-and", "instance network", "kraus2016", "grahn2021"),
    "attention": _head("attention", "attention", "ilse2018"),
    "gated-attention": _head("gated-attention", "attention", "ilse2018"),
    "max-logit": _head("max-logit", "instance network"),
    "log-sum-exp": _head("log-sum-exp", "instance network"),
    "noisy-or": _head("noisy-or", "instance network"),
    "deep-sets": _head("deep-sets", "pooling network", "zaheer2017"),
    # The best of benchmarks/head_search.py.
    "deep-sets-cosine": _head("deep-sets", "pooling network", "zaheer2017", schedule="cosine"),
    **{each.name: _network(each) for each in AGGREGATORS},
    "panther": ReferenceModel(
        Panther,
        "prototypes",
        ("song2024",),
        space={"prototypes": [4, 8, 16, 32], "variance": [0.1, 1, 10]},
    ),
}
# Of the encoders whose code is in scripts/.
OTHER_PAPERS = {"dinov2-small-112": ("oquab2023",)}


def list_models() -> list[str]:
    """List the reference models, by the names that `evaluate` and the command line take.

    Returns
    -------
    list of str

    Examples
    --------
    >>> "mi-graph" in list_models()
    True
    """
    return list(MODELS)


def get_model(name: str, /, **parameters: Any) -> Any:
    """Make an unfitted reference model.

    Parameters
    ----------
    name : str
        A name from `list_models`.
    **parameters
        Parameters of the model to change.

    Returns
    -------
    estimator

    Examples
    --------
    >>> get_model("pooled-logistic", C=0.1)
    PooledLogistic(C=0.1)
    """
    if name not in MODELS:
        raise unknown_name("model", name, MODELS, hint="Write your own as package.module:factory.")
    return with_parameters(MODELS[name].make(), parameters)


def with_parameters(model: Any, parameters: Mapping[str, Any], *, is_checked: bool = True) -> Any:
    """The same estimator, changed. `is_checked` is about the values; the names always are."""
    known = model.get_params()
    for key in parameters.keys() - known.keys():
        owner, is_of_module, name = key.partition("module__")
        module = known.get(f"{owner}make_module") if is_of_module else None
        if module is None or not (isinstance(module, Aggregator) or _takes(module, name)):
            raise unknown_name(f"parameter of {type(model).__name__}", key, known)
        if isinstance(module, Aggregator) and not is_checked:
            module.module_class([name])
    model.set_params(**parameters)
    if is_checked and isinstance(model, BagModel):
        check_parameters(model)
    return model


def _takes(function: Callable[..., Any], name: str) -> bool:
    taken = inspect.signature(function).parameters
    return name in taken or any(each.kind is each.VAR_KEYWORD for each in taken.values())


def space_of(model: Any) -> dict[str, Any]:
    """What `Tuned` tries for a model, unless the user says more. What the user has set stays."""
    known = model.get_params()
    module = known.get("make_module")
    record = next((line for line in MODELS.values() if line.maker is type(model)), None)
    space = dict(record.space) if record else {}
    usual = [
        {name: each.default for name, each in inspect.signature(type(model)).parameters.items()}
    ]
    if isinstance(model, TorchMIL | KerasMIL):
        space = {name: values for name, values in NETWORK_SPACE.items() if name in known}
    if isinstance(model, TorchMIL):
        usual.append(COMMON_RECIPE)
    if isinstance(module, Aggregator):
        space |= module.space
        usual.append(dict(module.recipe))
    for name in space.keys() & known.keys():
        if not any(name in each and each[name] == known[name] for each in usual):
            space[name] = [known[name]]
    return space or dict(getattr(model, "search_grid", {}))


def parts_of(model: Any) -> Iterator[Any]:
    """Yield the model, and all among its parameters, at any depth."""
    yield model
    parts = model
    if hasattr(model, "get_params") and not isinstance(model, type):
        parts = model.get_params(deep=False)
    if isinstance(parts, dict):
        parts = list(parts.values())
    if isinstance(parts, list | tuple):
        for part in parts:
            yield from parts_of(part)


def extras_of(model: Any) -> list[str]:
    """The extras that a model needs, with those of the models inside it."""
    return [part.extra for part in parts_of(model) if isinstance(part, BagModel) and part.extra]


def check_installed(extras: Iterable[str]) -> None:
    """Refuse if a model's extra is missing. A library that is there is not imported."""
    for extra in extras:
        if extra == "tf":
            _check_keras()
            continue
        library = "lightgbm" if extra == "auto" else extra
        if find_spec(library) is None:
            with needs_extra(extra):
                import_module(library)


def _check_keras() -> None:
    backend = os.environ.get("KERAS_BACKEND") or "tensorflow"
    if find_spec("keras") and find_spec(backend):
        return
    if backend == "tensorflow":
        # This refuses, unless Keras's own settings file names another backend.
        import_module(".keras_imports", __package__)
        return
    with needs_extra("keras"):
        if find_spec("keras") is None:
            import_module("keras")
    raise MissingExtraError(
        f"KERAS_BACKEND is {backend}, which is not installed. "
        f"Install it with: pip install {backend}",
        name=backend,
    )
