"""Tables about one set of figures: a configuration's, or those of a scored file."""

from dataclasses import replace

from bench.metrics.registry import STATISTICS, split_name
from bench.report.format import figure
from bench.report.model import Cell, Column, Row, Table, metric_cell, words
from bench.report.names import metric_title
from bench.report.tables import CORE_QUALITY
from bench.store.summary import MetricSet
from bench.text.escape import one_line


def query_types(figures: MetricSet) -> Table:
    prefixes = (split_name(name)[0] for name in figures.metrics if name.startswith("type."))
    types = dict.fromkeys(prefix.removeprefix("type.")[:-1] for prefix in prefixes if prefix)
    metrics = [
        m
        for m in [*CORE_QUALITY, "latency_ms.p95"]
        if any(figures.metrics.get(f"type.{t}.{m}") is not None for t in types)
    ]
    notes = ["A dash: the type has no reply that the metric is taken over."]
    if any(figures.metrics.get(f"type.{t}.hallucination_rate") == 1 for t in types):
        notes.append(
            "Where a type must always be refused, one answer makes its hallucination rate 100%. "
            "The false answer rate says how often it was answered."
        )
    return Table(
        "By query type",
        [Column("type", words=True), *(Column(metric_title(m), m) for m in metrics)],
        [
            Row(None, (words(t, 60), *(metric_cell(figures, f"type.{t}.{m}") for m in metrics)))
            for t in types
        ],
        notes,
    )


def confusion(figures: MetricSet) -> Table:
    columns = [Column("", words=True), Column("answered"), Column("refused or failed")]
    if not (m := figures.confusion):
        return Table("", columns, [])
    lines = [
        ("has an expected answer", f"tp {m.tp:,}", f"fn {m.fn:,}"),
        ("must be refused", f"fp {m.fp:,}", f"tn {m.tn:,}"),
    ]
    return Table("Confusion matrix", columns, [Row(None, tuple(map(Cell, line))) for line in lines])


def distributions(figures: MetricSet) -> Table:
    stems = [
        name.removesuffix(".p50")
        for name, value in figures.metrics.items()
        if name.endswith(".p50") and value is not None and not name.startswith("type.")
    ]
    rows = [
        Row(
            None,
            (
                Cell(one_line(stem, 80), metric=f"{stem}.p50"),
                *(metric_cell(figures, f"{stem}.{statistic}") for statistic in STATISTICS),
                Cell(figure("requests", figures.samples.get(f"{stem}.p50"))),
            ),
        )
        for stem in stems
    ]
    columns = [Column("time", words=True), *map(Column, [*STATISTICS, "samples"])]
    return Table("Every time", columns, rows, folded=True)


def single_figures(figures: MetricSet) -> Table:
    """A row for each metric that is neither part of a distribution nor about one query type."""

    def row(metric: str) -> Row:
        cell = metric_cell(figures, metric)
        name = Cell(one_line(metric, 80), metric=metric)
        return Row(None, (name, replace(cell, interval=""), Cell(cell.interval)))

    rows = [
        row(metric)
        for metric in figures.metrics
        if not metric.startswith("type.")
        and f"{metric.rpartition('.')[0]}.p50" not in figures.metrics
    ]
    columns = [Column("metric", words=True), Column("value"), Column("95% interval")]
    return Table("Every metric", columns, rows, folded=True)
