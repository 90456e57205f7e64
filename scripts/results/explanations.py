"""The tables of explanations."""

import mil_benchmarks as mb
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.reports.standings import holm

from .differences import points
from .entries import members, result

ENTRIES = (
    *("random-scores", "pooled-logistic", "mi-sim", "mi-svm", "isrt", "conjunctive"),
    *("abmil", "abmil-occlusion", "abmil-attention"),
)
EVIDENCE = "evidence_auroc"


def explain():
    def cell(entry, names, metric):
        scores = result(entry).scorecard.scores
        values = [scores[n].mean(metric) if n in scores else float("nan") for n in names]
        return metric_named(metric).text(sum(values) / len(values))

    names = members("explain")
    rows = [[f"`{name}`", *(cell(e, [name], EVIDENCE) for e in ENTRIES)] for name in names]
    for metric in (EVIDENCE, "ndcg", "aopcr"):
        title = f"**mean {metric_named(metric).title}**"
        defined = [name for name in names if cell(ENTRIES[0], [name], metric) != "-"]
        rows.append([title, *(cell(entry, defined, metric) for entry in ENTRIES)])
    return ["Evidence AUROC, percent", *ENTRIES], rows


def attention():
    names = members("explain")
    rivals = {"random-scores": "random scores", "abmil": "each instance alone"}
    columns = []
    for rival in rivals:
        rows = mb.compare(result("abmil-attention"), result(rival), metric=EVIDENCE).loc[names]
        p_values = holm(rows["p_value"].tolist())
        columns.append([points(rows.loc[n], p) for n, p in zip(names, p_values, strict=True)])
    header = ["Attention's lead in evidence AUROC", *(f"over {name}" for name in rivals.values())]
    return header, [[f"`{name}`", *cells] for name, *cells in zip(names, *columns, strict=True)]


def instance_claim():
    rows = []
    for metric in (EVIDENCE, "top_instance_f1"):
        compared = mb.compare(result("mi-sim"), result("mi-svm"), metric=metric)
        for suite in ("newsgroups", "msrc"):
            row = compared.loc[suite]
            values = (f"{100 * row[side]:.1f}" for side in ("first", "second"))
            rows.append(
                [f"`{suite}`", metric_named(metric).title, *values, points(row, row["p_value"])]
            )
    return ["", "", "mi-Sim", "mi-SVM", "mi-Sim's lead (95% interval)"], rows


TABLES = {table.__name__: table for table in (explain, attention, instance_claim)}
