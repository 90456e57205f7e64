"""Reference models: scikit-learn estimators over bags. Keras and torch load only to train."""

from typing import TYPE_CHECKING

from .baselines import Constant, PooledLogistic
from .ensemble import Ensemble
from .holding_out import inner_splits as inner_splits
from .linear_heads import linear_head as linear_head
from .mi_sim import MiSim, MiSimPlus, MiSimTuned
from .networks.estimator import KerasMIL, image_classifier
from .panther import Panther
from .pooled_linear import PooledCox, PooledRidge
from .pytorch.aggregators import COMMON_RECIPE as COMMON_RECIPE
from .pytorch.aggregators import aggregator_saved_as as aggregator_saved_as
from .pytorch.estimator import TorchMIL
from .registry import EXTRAS as EXTRAS
from .registry import FAMILIES as FAMILIES
from .registry import MODELS as MODELS
from .registry import OTHER_PAPERS as OTHER_PAPERS
from .registry import check_installed as check_installed
from .registry import extras_of as extras_of
from .registry import get_model, list_models
from .registry import space_of as space_of
from .registry import with_parameters as with_parameters
from .svms.embeddings import BagOfWords, Miles, MInD
from .svms.instance_svms import InstanceSVM, MaxSVM, MiSVM
from .svms.set_kernels import MiGraph, MiKernel
from .trees.isrt import ISRT
from .trees.pooled_forest import PooledForest

if TYPE_CHECKING:
    from mil_benchmarks.evaluation.fitting.tuned import Tuned
else:

    def __getattr__(name):
        # It fits models as `evaluate` does, so it lives a layer above them.
        if name == "Tuned":
            from mil_benchmarks.evaluation.fitting.tuned import Tuned

            return Tuned
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "ISRT",
    "BagOfWords",
    "Constant",
    "Ensemble",
    "InstanceSVM",
    "KerasMIL",
    "MInD",
    "MaxSVM",
    "MiGraph",
    "MiKernel",
    "MiSVM",
    "MiSim",
    "MiSimPlus",
    "MiSimTuned",
    "Miles",
    "Panther",
    "PooledCox",
    "PooledForest",
    "PooledLogistic",
    "PooledRidge",
    "TorchMIL",
    "Tuned",
    "get_model",
    "image_classifier",
    "list_models",
]
