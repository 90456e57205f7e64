"""The reference networks: a module in each file here, and its record below.

This file imports no PyTorch, so that the models can be listed without it.
"""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from mil_benchmarks.utils.errors import needs_extra, unknown_name

# Architectures are compared under this one training. It is from benchmarks/common_recipe.py.
COMMON_RECIPE: dict[str, Any] = {
    "epochs": 20,
    "batch_size": 16,
    "learning_rate": 0.001,
    "weight_decay": 0.01,
    "validation_fraction": "auto",
    "patience": 5,
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Aggregator:
    """The record of a reference network. It is also the `make_module` of its `TorchMIL`.

    Attributes
    ----------
    module : str
        Its file here and its class, as "file.Class".
    saved_as : str
        What submissions and saved models call it, if not `name`.
    papers : tuple of str
        Keys of reports/citations.bib.
    recipe : dict
        Its parameters of `TorchMIL`.
    revision : int
        It rises whenever a release changes the model's predictions.
    """

    name: str
    module: str
    family: str
    papers: tuple[str, ...]
    recipe: Mapping[str, Any] = field(default_factory=lambda: COMMON_RECIPE)
    space: Mapping[str, Any] = field(default_factory=dict)
    kinds: tuple[str, ...] = ("classes", "regression", "survival", "multilabel")
    revision: int = 1
    saved_as: str = ""

    def __post_init__(self) -> None:
        # A submission names it as it would a function.
        vars(self).update(dict.fromkeys(("__name__", "__qualname__"), self.saved_as or self.name))

    def __call__(
        self, instance_shape: tuple[int, ...], classes: int, kind: str = "classes", **options: Any
    ) -> Any:
        cls = self.module_class(options)
        if "kind" in inspect.signature(cls).parameters:
            options["kind"] = kind
        return cls(instance_shape, classes, **options)

    def module_class(self, options: Iterable[str]) -> Any:
        """It must take these options."""
        file, title = self.module.split(".")
        with needs_extra("torch"):
            cls = getattr(import_module(f".{file}", __name__), title)
        _, _, *known = inspect.signature(cls).parameters
        for name in set(options) - set(known):
            raise unknown_name(f"module__ parameter of {self.name}", name, known)
        return cls

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return aggregator_saved_as, (self.saved_as or self.name,)


def aggregator_saved_as(name: str | None) -> Aggregator | None:
    return next((each for each in AGGREGATORS if (each.saved_as or each.name) == name), None)


AGGREGATORS = (
    Aggregator(
        name="abmil",
        module="abmil.GatedAttention",
        saved_as="gated_attention",
        family="attention",
        papers=("ilse2018",),
        recipe={"weight_decay": 1.0},  # From benchmarks/abmil_settings.py.
    ),
    Aggregator(
        name="clam",
        module="clam.Clam",
        family="attention",
        papers=("lu2021",),
        # The paper's rate, decay and one bag a step.
        recipe={"epochs": 20, "batch_size": 1, "learning_rate": 2e-4, "weight_decay": 1e-5},
    ),
    Aggregator(name="mean-mil", module="mean_mil.MeanMil", family="pooling network", papers=()),
    Aggregator(name="max-mil", module="max_mil.MaxMil", family="pooling network", papers=()),
    Aggregator(
        name="mi-net", module="mi_net.MiNet", family="pooling network", papers=("wang2018",)
    ),
    Aggregator(name="dsmil", module="dsmil.Dsmil", family="attention", papers=("li2021",)),
    Aggregator(
        name="transmil", module="transmil.TransMil", family="transformer", papers=("shao2021",)
    ),
    Aggregator(
        name="dtfd",
        module="dtfd.Dtfd",
        family="attention",
        papers=("zhang2022dtfd",),
        space={"module__pseudo_bags": [2, 4, 8]},
    ),
    Aggregator(
        name="conjunctive",
        module="conjunctive.Conjunctive",
        family="instance network",
        papers=("early2024",),
    ),
    Aggregator(
        name="ilra",
        module="ilra.Ilra",
        family="transformer",
        papers=("xiang2023",),
        space={"module__rank": [1, 8, 64]},
        revision=2,
    ),
    Aggregator(
        name="acmil",
        module="acmil.Acmil",
        family="attention",
        papers=("zhang2024acmil",),
        space={"module__maps": [2, 5], "module__dropped_share": [0.0, 0.3, 0.6]},
        revision=2,
    ),
    Aggregator(name="rrt", module="rrt.Rrt", family="transformer", papers=("tang2024",)),
    Aggregator(
        name="wikg",
        module="wikg.Wikg",
        family="graph network",
        papers=("li2024wikg",),
        space={"module__neighbours": [3, 6, 12]},
    ),
)
