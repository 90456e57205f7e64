"""`costs`: what each model costs, as a table for a paper."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from mil_benchmarks.catalog.targets import Named
from mil_benchmarks.evaluation.running.machine import Machine, machine_in
from mil_benchmarks.scoring.scorecards import Scorecard
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import some_of

from . import citations
from .cards import Compared, named_cards
from .costs import cpu_seconds_of_fit, typical_cost
from .latex_tables import Cell
from .paper_tables import PaperTable, checked_columns
from .scoreboard import names_of

# Each cost's heading, and its unit.
_COLUMNS = {
    "parameters": ("parameters (thousands)", 1e3),
    "flops": ("MFLOPs per bag", 1e6),
    "training_seconds": ("training (s)", 1),
    "seconds_per_bag": ("prediction (ms per bag)", 1e-3),
    "peak_megabytes": ("peak memory (MB)", 1),
    "gpu_megabytes": ("GPU memory (MB)", 1),
}
_CPU_COSTS = {"training_seconds": "training_cpu_seconds", "seconds_per_bag": "cpu_seconds_per_bag"}


def costs(
    results: Compared | Iterable[Compared] | Mapping[str, Compared],
    benchmarks: Named | Iterable[Named] | None = None,
    *,
    columns: int = 1,
) -> "Costs":
    """Put the models' sizes, arithmetic, times and memory side by side.

    Parameters
    ----------
    results : list or dict
        As for `report`.
    benchmarks : str, Benchmark, or a list of them, optional
        By default, those that all results have.
    columns : 1 or 2
        Of the article that the LaTeX is for.

    Returns
    -------
    Costs

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> results = mb.evaluate({"linear": "pooled-logistic"}, "digits_standard_3")
    >>> int(costs(results).figures.loc["linear", "parameters"])
    65
    """
    cards = named_cards(results, None, None)
    first, *_ = cards.values()
    names = [name for name in first.scores if all(name in card.scores for card in cards.values())]
    if benchmarks is not None:
        names = names_of(benchmarks, names)
    if not names:
        raise InputError("The results have no benchmark in common.")
    for title, card in cards.items():
        lacking = [name for name in names if name not in card.scores]
        if lacking:
            raise InputError(f"{title} was not run on {some_of(lacking)}. Name other benchmarks.")
    return Costs(cards, names, checked_columns(columns))


class Costs(PaperTable):
    """What several models cost on the same benchmarks. Get one from `costs`.

    Parameters
    ----------
    cards, names, columns
        The results, the benchmarks and the article's columns. `costs` supplies them.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> costs(mb.evaluate("constant", "digits_standard_3")).table.index.tolist()
    ['Constant']
    """

    _topic = "costs"
    _other_corner = ""

    def __init__(self, cards: Mapping[str, Scorecard], names: list[str], columns: int) -> None:
        self._cards = cards
        self._names = names
        self._article_columns = columns

    @cached_property
    def figures(self) -> pd.DataFrame:
        """A row for each model, in plain units. What was not measured is NaN.

        The times are CPU time, or wall time for a model that ran on a GPU.
        """
        rows = [[self._cost(card, cost) for cost in _COLUMNS] for card in self._cards.values()]
        return pd.DataFrame(rows, pd.Index(self._cards, name="model"), list(_COLUMNS), float)

    def _cost(self, card: Scorecard, cost: str) -> float | None:
        if cost not in _CPU_COSTS or self._used_gpu(card):
            return typical_cost(card, self._names, cost)
        if cost == "training_seconds" and self._has_only_whole_fits(card):
            return cpu_seconds_of_fit(card, self._names)
        return typical_cost(card, self._names, _CPU_COSTS[cost])

    def _has_only_whole_fits(self, card: Scorecard) -> bool:
        """Release 0.3.0 recorded the CPU time of a fit together with its predictions."""
        costs = (card.manifest.costs.get(name, {}) for name in self._names)
        return any(
            len(own.get("training_cpu_seconds", ())) < len(own.get("training_seconds", (0,)))
            for own in costs
        )

    def _machines(self, card: Scorecard) -> set[Machine]:
        seeds = ((name, seed) for name in self._names for seed in card.scores[name].seeds)
        return {machine_in(card.manifest.setup_of(*each).hardware) for each in seeds}

    def _used_gpu(self, card: Scorecard) -> bool:
        has_gpu_memory = typical_cost(card, self._names, "gpu_megabytes") is not None
        return has_gpu_memory or any(machine.gpus for machine in self._machines(card))

    @property
    def _numbers(self) -> pd.DataFrame:
        return self.figures

    @property
    def _rows(self) -> list[list[Cell]]:
        has_gpu = self.figures["gpu_megabytes"].notna().any()
        shown = {name: each for name, each in _COLUMNS.items() if has_gpu or "gpu" not in name}
        rows = [
            [
                Cell(str(title)),
                *(Cell(_text(row[name] / unit)) for name, (_, unit) in shown.items()),
            ]
            for title, row in self.figures.iterrows()
        ]
        return [[Cell("model"), *(Cell(heading) for heading, _ in shown.values())], *rows]

    def _caption(self, best: str, level: str = "in bold") -> str:
        sentences = [
            f"Costs on {some_of(self._names)}: the median over the first fits of each benchmark"
            + (", and the mean over those." if len(self._names) > 1 else "."),
            "FLOPs are those of PyTorch's matrix products and convolutions, for a bag of the "
            "median size. Memory is how far a fit and its predictions raised their process's.",
        ]
        tuned = [title for title, card in self._cards.items() if card.manifest.trials]
        if tuned:
            sentences.append(f"Training includes all trials for {some_of(tuned)}.")
        return " ".join([*sentences, *self._clocks_in_words(), *self._machines_in_words()])

    def _clocks_in_words(self) -> Iterator[str]:
        on_gpu = [title for title, card in self._cards.items() if self._used_gpu(card)]
        on_cpu = {title: card for title, card in self._cards.items() if title not in on_gpu}
        if not on_cpu:
            yield "Times are wall time, on a GPU."
        elif on_gpu:
            yield f"Times are CPU time, except for wall time on a GPU for {some_of(on_gpu)}."
        else:
            yield "Times are CPU time."
        whole = [title for title, card in on_cpu.items() if self._has_only_whole_fits(card)]
        if whole:
            yield f"For {some_of(whole)}, training is the mean of all fits, with their predictions."

    def _machines_in_words(self) -> Iterator[str]:
        titles: dict[str, list[str]] = {}
        for title, card in self._cards.items():
            for name in sorted({machine.name for machine in self._machines(card)}):
                titles.setdefault(name, []).append(title)
        if len(titles) > 1:
            listed = (f"{some_of(own)} on {name or 'unknown'}" for name, own in titles.items())
            yield f"The times may be from different machines: {'; '.join(listed)}."
        elif any(titles):
            yield f"Measured on {next(iter(titles))}."

    def _citation_keys(self) -> list[str]:
        of_models = (citations.keys_of_model(card.manifest) for card in self._cards.values())
        return list(
            dict.fromkeys([*(key for keys in of_models for key in keys), citations.PACKAGE_KEY])
        )


def _text(value: float) -> str:
    if np.isnan(value):
        return "-"
    if value >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")
