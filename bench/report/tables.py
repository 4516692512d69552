"""The tables across a run's configurations. One with no rows is left out of every output."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bench.report.format import DASH, difference, figure
from bench.report.model import Cell, Column, Row, Table, metric_cell, metric_table, words
from bench.report.names import CAUSES, FLIPS, metric_title
from bench.store.summary import ConfigurationSummary, MetricSet, SloResult, Summary

Numbered = Mapping[int, ConfigurationSummary]

HEADLINE = {
    "ttft_ms.p50": "TTFT",
    "latency_ms.p95": "P95",
    "latency_ms.p99": "P99",
    "qps": "QPS",
    "good_qps": "good QPS",
    "error_rate": "errors",
    "coverage": "coverage",
    "hallucination_rate": "hallucination",
    "faithfulness": "faithfulness",
}
SEARCH_HEADLINE = {"latency_ms.p50": "P50"} | {
    metric: HEADLINE[metric] for metric in ("latency_ms.p95", "latency_ms.p99", "qps", "error_rate")
}
MOST_NAMED = 12  # stages or cache layers, which the service names and so could flood
QUALITY = ["coverage", "hallucination_rate", "faithfulness", "false_answer_rate", "accuracy"]


def by_number(summary: Summary) -> dict[int, ConfigurationSummary]:
    return dict(enumerate(summary.configurations, 1))


def names_like(pattern: str, rows: Mapping[int, MetricSet]) -> list[re.Match[str]]:
    """Among the metrics that some row has a value for."""
    pairs = (pair for figures in rows.values() for pair in figures.metrics.items())
    names = dict.fromkeys(name for name, value in pairs if value is not None)
    return [found for name in names if (found := re.fullmatch(pattern, name))]


def is_close(slo: SloResult) -> bool:
    """A limit that the user never stated is not worth a call for a larger sample."""
    return slo.held and slo.too_close and not slo.implied


def headline(rows: Numbered, gated: int = 0) -> Table:
    """With up to `gated` more columns, for other metrics that have an SLO, the broken first."""
    columns = dict(HEADLINE)
    note = "Times are in ms: the median TTFT, and P95 and P99 of the whole reply."
    if not all(c.streamed for c in rows.values()):
        note += " Without streaming, the first text comes with the last, so TTFT equals latency."
    found = retrieval(rows).columns
    judged = (
        c.metrics.get("coverage") is not None or "coverage" in c.unscored for c in rows.values()
    )
    if found and not any(judged):
        columns = SEARCH_HEADLINE | {column.metric: column.label for column in found[:3]}
        note = "Times are in ms. No answer was scored, so quality is that of the retrieval."
    slos = sorted((slo for c in rows.values() for slo in c.slos), key=lambda slo: slo.held)
    others = list(dict.fromkeys(slo.metric for slo in slos if slo.metric not in columns))
    columns |= {metric: metric_title(metric) for metric in others[:gated]}

    def cell(c: ConfigurationSummary, metric: str) -> Cell:
        if c.metrics.get("requests") == 0:
            return Cell(DASH, why="no counted request was sent")
        plain = metric_cell(c, metric)
        slos = [slo for slo in c.slos if slo.metric == metric and c.verdict != "invalid"]
        if any(not slo.held for slo in slos):
            return replace(plain, tone="bad")
        return replace(plain, tone="warn") if any(map(is_close, slos)) else plain

    return Table(
        "Configurations",
        [Column(label, metric) for metric, label in columns.items()],
        [Row(n, tuple(cell(c, metric) for metric in columns)) for n, c in rows.items()],
        [note],
    )


def further(rows: Numbered) -> list[Table]:
    """Every table across configurations that has data, but for the headline."""
    tables = [
        under_load(rows),
        quality_change(rows),
        load_stages(rows),
        cache_risks(rows),
        cache(rows),
        repeats(rows),
        retrieval(rows),
        causes(rows),
        errors(rows),
        time_by_stage(rows),
        usage(rows),
        generator(rows),
    ]
    return [table for table in tables if table.rows]


def cache(rows: Numbered) -> Table:
    """Leaves out columns that would only say again what another does."""
    rates = [c.metrics.get("cache_hit_rate") for c in rows.values()]
    columns = {"cache_hit_rate": "hit rate", "intended_hit_rate": "intended"}
    if any(0 < (rate or 0) < 1 for rate in rates):
        columns |= _contrast("hit", "miss")
    for layer in names_like(r"cache_hit_rate\.(.+)", rows)[:MOST_NAMED]:
        if [c.metrics.get(layer[0]) for c in rows.values()] != rates:
            columns[layer[0]] = f"{layer[1]} hits"
    intended = [c.metrics.get("intended_hit_rate") for c in rows.values()]
    surprising = any(rate not in (None, aim) for rate, aim in zip(rates, intended, strict=True))
    telling = surprising or len(columns) > 2
    return metric_table("Cache hits and misses", rows if telling else {}, columns)


def repeats(rows: Numbered) -> Table:
    """Where a cache may be at work, and there are both."""
    mixed = {
        n: c
        for n, c in rows.items()
        if 0 < (c.metrics.get("repeat_rate") or 0) < 1 and c.metrics.get("intended_hit_rate") != 0
    }
    columns = {"repeat_rate": "repeats"} | _contrast("first", "repeat")
    return metric_table("First asks and repeats", mixed, columns)


def _contrast(*slices: str) -> dict[str, str]:
    metrics = {"latency_ms.p50": "P50 ms", "latency_ms.p95": "P95 ms", "accuracy": "accuracy"}
    return {f"{s}.{metric}": f"{s} {label}" for metric, label in metrics.items() for s in slices}


def cache_risks(rows: Numbered) -> Table:
    columns = {
        "false_hit_rate": "false hits",
        "paraphrase_hit_rate": "paraphrase hits",
        "stale_rate": "stale answers",
        "time_to_fresh_s": "seconds to fresh",
    }
    # These are measured only on request, so a reason for having no figure is worth a row.
    metrics = [m for m in columns if any(m in c.metrics for c in rows.values())]
    return Table(
        "False hits and stale answers",
        [Column(columns[metric], metric) for metric in metrics],
        [
            Row(n, tuple(metric_cell(c, metric) for metric in metrics))
            for n, c in rows.items()
            if any(metric in c.metrics for metric in metrics)
        ],
    )


def retrieval(rows: Numbered) -> Table:
    def at(pattern: str) -> list[str]:
        return [
            m[0] for m in sorted(names_like(pattern + r"@(\d+)", rows), key=lambda m: int(m[1]))
        ]

    recalls = at("recall")
    names = [*at("ann_recall")[-1:], *recalls[:1], *recalls[-2:], "mrr", *at("ndcg")[-1:]]
    columns = {name: name.replace("ann_", "ANN ") for name in [*names, "groundedness"]}
    return metric_table("Retrieval and grounding", rows, columns)


def usage(rows: Numbered) -> Table:
    columns = {
        "ttfo_ms.p50": "first answer P50 ms",
        "itl_ms.p50": "event gap P50 ms",
        "itl_ms.p99": "event gap P99 ms",
        "tpot_ms.p50": "per token P50 ms",
        "tokens_per_s": "tokens/s",
        "cost_per_1k_requests": "cost per 1k",
    }
    if all(c.metrics.get("ttfo_ms.p50") == c.metrics.get("ttft_ms.p50") for c in rows.values()):
        del columns["ttfo_ms.p50"]  # without reasoning, it is the TTFT again
    return metric_table("Tokens and cost", rows, columns)


def generator(rows: Numbered) -> Table:
    columns = {
        "offered_qps": "offered QPS",
        "qps": "QPS",
        "send_lag_ms.p99": "send lag P99 ms",
        "loop_lag_ms.p99": "loop lag P99 ms",
        "generator_cpu": "CPU",
        "unsent": "unsent",
    }
    return metric_table("The load generator", rows, columns)


def load_stages(rows: Numbered) -> Table:
    columns = {
        "requests": "requests",
        "offered_qps": "offered QPS",
        "qps": "QPS",
        "ttft_ms.p50": "TTFT ms",
        "latency_ms.p95": "P95 ms",
        "latency_ms.p99": "P99 ms",
        "error_rate": "errors",
        "accuracy": "accuracy",
    }
    stages = [(n, stage) for n, c in rows.items() for stage in c.stages]
    metrics = [m for m in columns if any(s.metrics.get(m) is not None for _, s in stages)]
    return Table(
        "Stages of load",
        [Column("stage", words=True), *(Column(columns[m], m) for m in metrics)],
        [
            Row(n, (words(s.name, 40), *(Cell(figure(m, s.metrics.get(m))) for m in metrics)))
            for n, s in stages
        ],
    )


def time_by_stage(rows: Numbered) -> Table:
    columns = {m[0]: m[1] for m in names_like(r"stage_ms\.(.+)\.mean", rows)[:MOST_NAMED]}
    return metric_table("Time by stage, mean ms", rows, columns)


def under_load(rows: Numbered) -> Table:
    paired = {n: (c, c.degradation) for n, c in rows.items() if c.degradation}
    kinds = [k for k in FLIPS if any(f.how == k for _, d in paired.values() for f in d.flips)]
    verdicts = {True: Cell("yes", tone="bad"), False: Cell("no"), None: Cell(DASH)}
    return Table(
        "Right when unloaded, and not under load",
        [
            Column("degraded", "degraded_rate"),
            Column("noise", "noise_rate"),
            Column("beyond noise"),
            Column("questions that flipped", words=True),
        ],
        [
            Row(
                n,
                (
                    metric_cell(c, "degraded_rate"),
                    metric_cell(c, "noise_rate"),
                    verdicts[d.beyond_noise],
                    words(_tally([FLIPS[k] for k in kinds for f in d.flips if f.how == k])),
                ),
            )
            for n, (c, d) in paired.items()
        ],
    )


def _tally(names: list[str]) -> str:
    return ", ".join(f"{name} {names.count(name)}" for name in dict.fromkeys(names)) or "none"


def quality_change(rows: Numbered) -> Table:
    paired = {n: c.degradation for n, c in rows.items() if c.degradation}
    metrics = [
        m
        for m in [*QUALITY, "groundedness"]
        if any(d.reference.get(m) is not None for d in paired.values())
    ]
    table = Table(
        "Quality when unloaded, and its change under load",
        [Column("", words=True), *(Column(m.replace("_", " "), m) for m in metrics)],
        [],
    )
    for n, d in paired.items():
        unloaded = (Cell(figure(m, d.reference.get(m))) for m in metrics)
        changes = (Cell(difference(m, d.change.get(m))) for m in metrics)
        table.rows.extend(
            [Row(n, (Cell("unloaded"), *unloaded)), Row(n, (Cell("change"), *changes))]
        )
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
