"""Reference models: scikit-learn estimators over bags. Keras and torch load only to train."""

from .auto.estimator import Auto
from .common import skops_files as skops_files
from .common.inner_folds import has_too_few_groups as has_too_few_groups
from .common.saved_classes import class_named as class_named
from .meta.column_models import SIZE as SIZE
from .meta.column_models import Design as Design
from .meta.column_models import LinearAnswers as LinearAnswers
from .meta.column_models import column_of as column_of
from .meta.decisions import Adjustment as Adjustment
from .meta.decisions import Decisions as Decisions
from .meta.ensemble import Ensemble
from .meta.fits import Fitter as Fitter
from .meta.fits import check_can_learn as check_can_learn
from .meta.fits import kinds_learned_by as kinds_learned_by
from .meta.histories import history_of as history_of
from .meta.model_outputs import ModelOnBags as ModelOnBags
from .meta.model_outputs import anonymous as anonymous
from .meta.model_outputs import in_single_precision as in_single_precision
from .meta.model_outputs import traits_of as traits_of
from .meta.one_per_label import OnePerLabel as OnePerLabel
from .meta.one_per_label import Unvaried as Unvaried
from .meta.one_per_label import output_of as output_of
from .meta.one_per_label import per_label_in as per_label_in
from .meta.one_per_label import scores_of as scores_of
from .meta.scorers import scorer as scorer
from .meta.searches import is_search as is_search
from .meta.searches import searches_in as searches_in
from .meta.tuned import Tuned
from .mi_sim import MiSim, MiSimPlus, MiSimTuned
from .networks.estimator import KerasMIL, image_classifier
from .pooled.constant import Constant
from .pooled.forest import PooledForest
from .pooled.linear import PooledCox, PooledLogistic, PooledRidge
from .pooled.panther import Panther
from .pytorch.aggregators import COMMON_RECIPE as COMMON_RECIPE
from .pytorch.aggregators import aggregator_saved_as as aggregator_saved_as
from .pytorch.estimator import TorchMIL
from .registry import FAMILIES as FAMILIES
from .registry import MODELS as MODELS
from .registry import OTHER_PAPERS as OTHER_PAPERS
from .registry import check_installed as check_installed
from .registry import extras_of as extras_of
from .registry import get_model, list_models
from .registry import parts_of as parts_of
from .registry import with_parameters as with_parameters
from .svms.embeddings import BagOfWords, Miles, MInD
from .svms.instance_svms import InstanceSVM, MaxSVM, MiSVM
from .svms.set_kernels import MiGraph, MiKernel
from .trees.isrt import ISRT

__all__ = [
    "ISRT",
    "Auto",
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
