"""Versioned multiple-instance learning benchmarks: the same bags on every machine.

>>> import mil_benchmarks as mb
>>> mb.load("digits_presence_3").train.instance_shape
(8, 8, 1)
"""

import importlib as _importlib
import typing as _typing
from pathlib import Path as _Path

# In a clone, builders/ and reference_models/ lie beside this package; installed, inside it.
if not (_Path(__file__).parent / "builders").is_dir():
    __path__.append(str(_Path(__file__).parent.parent))

from .legacy import absence, complex, presence, standard
from .utils.version import __version__

# Each is imported on first use, so that `load` does not wait for pandas or scikit-learn.
_LAZY = {
    "Bags": "core.bags",
    "Benchmark": "core.benchmark",
    "BenchmarkInfo": "core.info",
    "Costs": "reports.cost_tables",
    "Curve": "reports.curves",
    "Encoder": "evaluation.encoders.encoder",
    "InstanceTransformer": "adapters.sklearn",
    "Metric": "kinds.metric",
    "MilBenchmarksError": "utils.errors",
    "Predictor": "evaluation.saving.predictor",
    "Recorder": "evaluation.running.recorder",
    "Report": "reports.report",
    "Result": "scoring.result",
    "Scored": "kinds.metric",
    "Split": "core.benchmark",
    "builder": "catalog.names",
    "cite": "reports.citations",
    "compare": "reports.comparison",
    "controls": "evaluation.running.controls",
    "costs": "reports.cost_tables",
    "evaluate": "evaluation.running.evaluate",
    "export": "catalog.loading",
    "fit": "evaluation.running.fitting",
    "kind_named": "kinds",
    "list_benchmarks": "catalog.names",
    "list_suites": "catalog.names",
    "load": "catalog.loading",
    "make": "catalog.making",
    "overview": "reports.overview",
    "published": "reports.overview",
    "read": "readers.files",
    "register_kind": "kinds",
    "register_metric": "kinds.metrics",
    "report": "reports.report",
    "score": "scoring.result",
    "scorer": "reference_models",
    "sweep": "reports.curves",
}
_SUBMODULES = ("builders", "plots", "reference_models")

if _typing.TYPE_CHECKING:
    from .adapters.sklearn import InstanceTransformer
    from .catalog.loading import export, load
    from .catalog.making import make
    from .catalog.names import builder, list_benchmarks, list_suites
    from .core.bags import Bags
    from .core.benchmark import Benchmark, Split
    from .core.info import BenchmarkInfo
    from .evaluation.encoders.encoder import Encoder
    from .evaluation.running.controls import controls
    from .evaluation.running.evaluate import evaluate
    from .evaluation.running.fitting import fit
    from .evaluation.running.recorder import Recorder
    from .evaluation.saving.predictor import Predictor
    from .kinds import kind_named, register_kind
    from .kinds.metric import Metric, Scored
    from .kinds.metrics import register_metric
    from .readers.files import read
    from .reference_models import scorer
    from .reports.citations import cite
    from .reports.comparison import compare
    from .reports.cost_tables import Costs, costs
    from .reports.curves import Curve, sweep
    from .reports.overview import overview, published
    from .reports.report import Report, report
    from .scoring.result import Result, score
    from .utils.errors import MilBenchmarksError
else:

    def __getattr__(name):
        if name in _LAZY:
            return getattr(_importlib.import_module(f".{_LAZY[name]}", __name__), name)
        if name in _SUBMODULES:
            return _importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *_LAZY})


__all__ = [
    "Bags",
    "Benchmark",
    "BenchmarkInfo",
    "Costs",
    "Curve",
    "Encoder",
    "InstanceTransformer",
    "Metric",
    "MilBenchmarksError",
    "Predictor",
    "Recorder",
    "Report",
    "Result",
    "Scored",
    "Split",
    "__version__",
    "absence",
    "builder",
    "cite",
    "compare",
    "complex",
    "controls",
    "costs",
    "evaluate",
    "export",
    "fit",
    "kind_named",
    "list_benchmarks",
    "list_suites",
    "load",
    "make",
    "overview",
    "presence",
    "published",
    "read",
    "register_kind",
    "register_metric",
    "report",
    "score",
    "scorer",
    "standard",
    "sweep",
]
