"""The page's plots. Each function gives a figure, in which a missing run is a gap."""

import numpy as np

from mil_benchmarks.plots.figures import new_figure
from mil_benchmarks.reports.leaderboard.entries import best_precision

from .entries import (
    FLIP_PERCENTS,
    NOISY,
    mean,
    members,
    printed_f1,
    result,
    scores,
    table_iv_mean,
    table_iv_rows,
)
from .reference_entries import PAPER_HEADS

# The one figure of Grahn's noise curve that his text gives: a percent flipped, and the AUC.
PAPER_ON_MNIST = (45, 0.706)
RECALLS = np.linspace(0, 1, 101)
INSTANCE_MARKERS = {"mi-sim": "o", "mi-svm": "x"}


def table_iv():
    figure = new_figure(9, 3.8, "Macro F1: ours, and Grahn's Table IV")
    labels, names, printed = zip(*table_iv_rows(), strict=True)
    panels = figure.subplots(1, len(PAPER_HEADS), sharex=True, sharey=True)
    for axes, head in zip(panels, PAPER_HEADS, strict=True):
        ours = [table_iv_mean(head, name, "macro_f1") for name in names]
        theirs = [printed_f1(cells[head]) for cells in printed]
        axes.hlines(labels, ours, theirs, color="lightgrey")
        axes.plot(theirs, labels, "o", color="grey", fillstyle="none", label="the paper's")
        axes.plot(ours, labels, "o", markersize=4.5, label="ours")
        axes.set_title(head, fontsize=10)
    panels[0].set(xlim=(0.2, 1.05), xticks=(0.4, 0.7, 1), ylim=(len(labels) - 0.5, -0.5))
    return _with_legend_below(figure, panels[0])


def noise():
    figure = new_figure(5.5, 3.4, "Noisy-And with flipped training labels")
    axes = figure.subplots()
    for clean, names in NOISY.items():
        aucs = [mean("noisy-and", name, "grahn_pooled_auc") for name in names]
        axes.plot(FLIP_PERCENTS, aucs, "o-", label=clean)
    axes.plot(*PAPER_ON_MNIST, "o", color="C0", fillstyle="none", label="the paper's, on MNIST")
    axes.set(xlabel="percent flipped", xticks=FLIP_PERCENTS, ylabel="pooled AUC", ylim=(0.5, 1.02))
    axes.legend(frameon=False, loc="lower left")
    return figure


def instances():
    figure = new_figure(9, 4.6, "Instance labels")
    texts, photographs = figure.subplots(1, 2)
    topics = [name.removeprefix("newsgroups_") for name in members("newsgroups")]
    for entry, marker in INSTANCE_MARKERS.items():
        f1 = [mean(entry, name, "top_instance_f1") for name in members("newsgroups")]
        texts.plot(f1, topics, marker, label=entry)
        if scores(entry, "msrc") is not None:
            curves = [best_precision(result(entry), name, RECALLS) for name in members("msrc")]
            photographs.plot(RECALLS, np.mean(curves, axis=0))
    texts.set(title="20 Newsgroups", xlabel="F1 of each bag's top instance", xlim=(0, 1))
    texts.tick_params(axis="y", labelsize=8)
    texts.invert_yaxis()
    texts.grid(axis="y", color="0.92")
    photographs.set(title="IL-MSRC, mean of 21 classes", xlabel="recall", ylabel="precision")
    photographs.set(xlim=(0, 1), ylim=(0, 1))
    return _with_legend_below(figure, texts)


def _with_legend_below(figure, axes):
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


PLOTS = (table_iv, noise, instances)
