"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import studentized_range

from .figures import KEY_COLOUR, new_figure


def critical_difference(models: int, benchmarks: int) -> float:
    """The least gap between mean ranks that Nemenyi's test finds significant at 5%."""
    quantile = studentized_range.ppf(0.95, models, np.inf) / np.sqrt(2)
    return float(quantile * np.sqrt(models * (models + 1) / (6 * benchmarks)))


def plot_ranks(mean_ranks: Mapping[str, float], benchmarks: int, *, share_bags: bool) -> Figure:
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    ranks = np.array([mean_ranks[name] for name in names])
    count = len(names)
    gap = critical_difference(count, benchmarks)
    # Each bar runs from a model to the last one within the gap, unless a longer bar covers it.
    lasts = np.searchsorted(ranks, ranks + gap, "left") - 1
    bars = [(at, last) for at, last in enumerate(lasts) if last > max([at, *lasts[:at]])]
    title = f"Mean rank on {benchmarks} benchmarks. Bars join models less than {gap:.2f} apart."
    if share_bags:
        title += "\nSome benchmarks share bags or their names, so the test may be too lenient."
    left = (count + 1) // 2
    depth = 0.5 * len(bars) + left + 0.5
    figure = new_figure(8, 1.1 + 0.26 * depth, title)
    axes = figure.subplots()
    axes.set(xlim=(1, count), ylim=(depth, 0), yticks=[], xticks=range(1, count + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    for at, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left = at < left
        level = 0.5 * len(bars) + 1 + (at if is_left else count - 1 - at)
        edge = 1 if is_left else count
        axes.plot([rank, rank, edge], [0, level, level], "k", linewidth=0.8, clip_on=False)
        label = f"{name[:40]} ({rank:.2f})"
        axes.annotate(
            label,
            (edge, level),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            parse_math=False,
        )
    for number, (first, last) in enumerate(bars, 1):
        ends = ranks[[first, last]]
        axes.plot(
            ends,
            [0.5 * number] * 2,
            color=KEY_COLOUR,
            linewidth=4,
            solid_capstyle="round",
            clip_on=False,
        )
    return figure
