"""`cite`: BibTeX for the data sets, the models and this package."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from mil_benchmarks.catalog.loading import open_target
from mil_benchmarks.catalog.targets import Named, resolve
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.scoring.manifest import Manifest
from mil_benchmarks.utils.names import key_of, plain_name
from mil_benchmarks.utils.version import __version__

from .latex_tables import latex_text
from .shipped import entry_names, shipped_scorecard

PACKAGE_KEY = "milbenchmarks"
PACKAGE = f"""@misc{{{PACKAGE_KEY},
  author = {{{{The mil-benchmarks contributors}}}},
  title = {{{{mil-benchmarks: versioned multiple-instance learning benchmarks}}}},
  note = {{Version {__version__}}},
  year = {{2026}},
}}"""


def cite(*names: Named) -> str:
    """Give the BibTeX for what you used.

    Parameters
    ----------
    *names : str or Benchmark
        Suites, benchmarks, reference models or published entries.

    Returns
    -------
    str
        An entry for each of their papers, and last one for this package.

    Examples
    --------
    >>> cite("musk1", "miles").splitlines()[0]
    '@article{dietterich1997,'
    """
    entries = [entry for name in names for entry in _entries_for(name)]
    return "\n\n".join(dict.fromkeys([*entries, PACKAGE])) + "\n"


def keys_of_model(manifest: Manifest) -> list[str]:
    """The papers of a submission's model and encoder, where they are ours."""
    from mil_benchmarks.reference_models import MODELS, OTHER_PAPERS

    papers = {model: line.papers for model, line in MODELS.items()} | OTHER_PAPERS
    names = [reference_name_of(manifest), str(manifest.encoder.get("name", ""))]
    return [key for name in names for key in papers.get(name, ())]


def reference_name_of(manifest: Manifest) -> str:
    """The reference model that a submission is of, or nothing."""
    from mil_benchmarks.reference_models import MODELS

    model = manifest.command[0] if manifest.command else ""
    if model in MODELS:
        return model
    return _reference_name({"model": manifest.model, "parameters": manifest.parameters})


def _reference_name(identity: Any) -> str:
    """A reference model that ran from Python has no command, but has its class or its module."""
    from mil_benchmarks.reference_models import MODELS, aggregator_saved_as

    if not isinstance(identity, dict) or not isinstance(given := identity.get("parameters"), dict):
        return ""
    if "estimator" in given:
        return _reference_name(given["estimator"])
    module, _, title = str(given.get("make_module", identity.get("model"))).rpartition(":")
    if not module.startswith("mil_benchmarks."):
        return ""
    aggregator = aggregator_saved_as(title)
    if aggregator:
        return aggregator.name
    plain = {type(line.make()).__name__: n for n, line in MODELS.items() if not line.recipe}
    return plain.get(title, "")


def bibtex_of(keys: Iterable[str]) -> dict[str, str]:
    return {key: _library()[key] for key in keys}


def bibtex_of_benchmark(info: BenchmarkInfo) -> dict[str, str]:
    return {keys_in(entry)[0]: entry for entry in _entries_of_benchmark(info)}


def keys_of_benchmark(info: BenchmarkInfo) -> list[str]:
    return keys_in("\n".join(_entries_of_benchmark(info)))


def _entries_for(name: Named) -> list[str]:
    from mil_benchmarks.reference_models import MODELS

    if isinstance(name, list | tuple):
        return [entry for each in name for entry in _entries_for(each)]
    if isinstance(name, str) and name in entry_names():
        return [_library()[key] for key in keys_of_model(shipped_scorecard(name).manifest)]
    if isinstance(name, str) and name in MODELS:
        return [_library()[key] for key in MODELS[name].papers]
    infos = (t.entry.info if t.entry else open_target(t).declared_info for t in resolve(name))
    return [entry for info in infos for entry in _entries_of_benchmark(info)]


def _entries_of_benchmark(info: BenchmarkInfo) -> list[str]:
    """The papers whose titles its citation has, or else the citation as it is."""
    text = plain_name(info.citation)
    found = [entry for entry in _library().values() if plain_name(_title_of(entry)) in text]
    if found or not info.citation:
        return found
    return [
        f"@misc{{{key_of(info.source or info.name)},\n  note = {{{latex_text(info.citation)}}},\n}}"
    ]


def author_and_year(key: str) -> str:
    """Such as "Ilse 2018", in plain letters."""
    fields = dict(re.findall(r"^  (author|year) = \{(.+)\},$", _library()[key], re.MULTILINE))
    surname = re.sub(r"\\.|[{}]", "", fields["author"].partition(",")[0])
    return f"{surname} {fields['year']}"


def keys_in(bibtex: str) -> list[str]:
    return re.findall(r"^@\w+\{([^,]+),", bibtex, re.MULTILINE)


def _title_of(entry: str) -> str:
    return entry.partition("  title = ")[2].partition("\n")[0]


@cache
def _library() -> dict[str, str]:
    entries = Path(__file__).with_name("citations.bib").read_text("utf-8").strip().split("\n\n")
    return {re.split("[{,]", entry)[1]: entry for entry in entries}
