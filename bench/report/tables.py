"""The tables across a run's configurations. One with no rows is left out of every output."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from bench.metrics.metric import Metric
from bench.metrics.registry import CORE, GROUPS, HEADLINE, METRICS, define, is_quality, split_name
from bench.report.format import DASH, difference, figure
from bench.report.model import Cell, Column, Row, Table, metric_cell, metric_table, words
from bench.report.names import CAUSES, FLIPS, metric_title
from bench.store.summary import ConfigurationSummary, MetricSet, SloResult, Summary

Numbered = Mapping[int, ConfigurationSummary]

MOST_NAMED = 12  # stages, cache layers or custom measures, of which there could be any number
CORE_QUALITY = [name for name in CORE if is_quality(name)]
# These groups are folded away, unless the scenario asked for one of their metrics.
_BACKGROUND = {"Tokens and cost", "The load generator", "Wording"}


def by_number(summary: Summary) -> dict[int, ConfigurationSummary]:
    return dict(enumerate(summary.configurations, 1))


def shown_names(metric: Metric, rows: Mapping[int, MetricSet]) -> list[str]:
    """The names under which a row of the registry appears in a table."""
    found = dict.fromkeys(name for figures in rows.values() for name in figures.metrics)
    names = [name for name in found if define(name) is metric and not split_name(name)[0]]
    # A check of quality that the scenario asked for is shown even when it gave no figure.
    if not (metric.needs and is_quality(metric.name)):
        names = [n for n in names if any(f.metrics.get(n) is not None for f in rows.values())]
    if metric.distribution:
        endings = (".mean",) if "NAME" in metric.name else (".p50", ".p99")
        names = [name for name in names if name.endswith(endings)]
    if metric.name.endswith("@k"):
        return sorted(names, key=lambda name: int(name.partition("@")[2]))[-1:]
    return names[:MOST_NAMED]


def is_close(slo: SloResult) -> bool:
    """Whether a stated SLO held, but its interval crosses the limit."""
    return slo.held and slo.too_close and not slo.implied


def headline(rows: Numbered, gated: int = 0) -> Table:
    """The main table, with up to `gated` more columns for other metrics that have an SLO."""
    columns = dict(HEADLINE)
    note = "Times are in ms: the median TTFT, and P95 and P99 of the whole reply."
    if not all(c.streamed for c in rows.values()):
        note += " Without streaming, the first text comes with the last, so TTFT equals latency."
    recalls = [
        name
        for row in ("ann_recall@k", "recall@k", "mrr")
        for name in shown_names(METRICS[row], rows)
    ]
    if recalls and not any(map(_has_answers, rows.values())):
        speeds = ["latency_ms.p95", "latency_ms.p99", "qps", "error_rate"]
        columns = {"latency_ms.p50": "P50"} | {name: HEADLINE[name] for name in speeds}
        columns |= {name: metric_title(name) for name in recalls}
        note = "Times are in ms. No answer was scored, so quality is that of the retrieval."
    broken_first = sorted((slo for c in rows.values() for slo in c.slos), key=lambda slo: slo.held)
    others = list(dict.fromkeys(slo.metric for slo in broken_first if slo.metric not in columns))
    columns |= {metric: metric_title(metric) for metric in others[:gated]}
    return Table(
        "",
        [Column(label, metric) for metric, label in columns.items()],
        [Row(n, tuple(_judged_cell(c, metric) for metric in columns)) for n, c in rows.items()],
        [note],
    )


def _has_answers(c: ConfigurationSummary) -> bool:
    return c.metrics.get("coverage") is not None or "coverage" in c.unscored


def _judged_cell(c: ConfigurationSummary, metric: str) -> Cell:
    """A figure, coloured by its SLO."""
    if c.metrics.get("requests") == 0:
        return Cell(DASH, why="no counted request was sent")
    cell = metric_cell(c, metric)
    slos = [slo for slo in c.slos if slo.metric == metric and c.verdict != "invalid"]
    if any(not slo.held for slo in slos):
        return replace(cell, tone="bad")
    return replace(cell, tone="warn") if any(map(is_close, slos)) else cell


def further(rows: Numbered) -> list[Table]:
    """Every table across configurations that has data, but for the headline."""
    tables = [
        under_load(rows),
        quality_change(rows),
        load_stages(rows),
        errors(rows),
        causes(rows),
        _contrast(rows, "Cache hits and misses", "cache_hit_rate", "hit", "miss"),
        _contrast(rows, "First asks and repeats", "repeat_rate", "first", "repeat"),
        *(_group(title, metrics, rows) for title, metrics in GROUPS.items()),
    ]
    return [table for table in tables if table.rows]


def _group(title: str, metrics: list[Metric], rows: Numbered) -> Table:
    """One group of the registry, less what the main table has."""
    shown = {name: m for m in metrics for name in shown_names(m, rows) if name not in HEADLINE}
    asked_for = any(metric.needs for metric in shown.values())
    return replace(
        metric_table(title, rows, list(shown)), folded=title in _BACKGROUND and not asked_for
    )


def _contrast(rows: Numbered, title: str, share: str, *slices: str) -> Table:
    """Two slices side by side, for the configurations that have both and may use a cache."""
    mixed = {
        n: c
        for n, c in rows.items()
        if 0 < (c.metrics.get(share) or 0) < 1
        and (c.metrics.get("intended_hit_rate") != 0 or c.metrics.get("cache_hit_rate"))
    }
    metrics = ("latency_ms.p50", "latency_ms.p95", "accuracy")
    return metric_table(title, mixed, [share, *(f"{s}.{m}" for m in metrics for s in slices)])


def load_stages(rows: Numbered) -> Table:
    stages = [(n, stage) for n, c in rows.items() for stage in c.stages]
    metrics = [
        name
        for name in ["requests", "offered_qps", *HEADLINE]
        if any(stage.metrics.get(name) is not None for _n, stage in stages)
    ]
    return Table(
        "Stages of load",
        [Column("stage", words=True), *(Column(metric_title(m), m) for m in metrics)],
        [
            Row(n, (words(s.name, 40), *(Cell(figure(m, s.metrics.get(m))) for m in metrics)))
            for n, s in stages
        ],
    )


def under_load(rows: Numbered) -> Table:
    verdicts = {True: Cell("yes", tone="bad"), False: Cell("no"), None: Cell(DASH)}
    metrics = ["degraded_rate", "noise_rate"]
    columns = [Column(metric_title(metric), metric) for metric in metrics]
    columns += [Column("beyond noise"), Column("questions that flipped", words=True)]
    table = Table("Right when unloaded, and not under load", columns, [])
    for n, c in rows.items():
        if c.degradation:
            kinds = Counter(FLIPS[flip.how] for flip in c.degradation.flips)
            tally = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
            rates = (metric_cell(c, metric) for metric in metrics)
            table.rows.append(Row(n, (*rates, verdicts[c.degradation.beyond_noise], words(tally))))
    return table


def quality_change(rows: Numbered) -> Table:
    paired = {n: c.degradation for n, c in rows.items() if c.degradation}
    metrics = [
        m for m in CORE_QUALITY if any(d.reference.get(m) is not None for d in paired.values())
    ]
    columns = [Column("", words=True), *(Column(metric_title(m), m) for m in metrics)]
    table = Table("Quality when unloaded, and its change under load", columns, [])
    for n, d in paired.items():
        unloaded = (Cell(figure(m, d.reference.get(m))) for m in metrics)
        changes = (Cell(difference(m, d.change.get(m))) for m in metrics)
        table.rows.append(Row(n, (Cell("unloaded"), *unloaded)))
        table.rows.append(Row(n, (Cell("change"), *changes)))
    return table


def causes(rows: Numbered) -> Table:
    seen = [cause for cause in CAUSES if any(c.causes.get(cause) for c in rows.values())]
    return Table(
        "Replies that were not right, by cause",
        [Column("requests", "requests"), *(Column(CAUSES[cause]) for cause in seen)],
        [
            Row(n, (metric_cell(c, "requests"), *(Cell(f"{c.causes.get(k, 0):,}") for k in seen)))
            for n, c in rows.items()
            if any(c.causes.values())
        ],
    )


def errors(rows: Numbered) -> Table:
    return Table(
        "Errors by kind",
        [Column("kind", words=True), Column("count"), Column("example", words=True)],
        [
            Row(n, (words(error.kind), Cell(f"{error.count:,}"), words(error.example)))
            for n, c in rows.items()
            for error in c.errors
        ],
    )
