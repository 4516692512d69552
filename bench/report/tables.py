"""The tables across a run's configurations. One with no rows is left out of every output."""

from collections.abc import Mapping
from dataclasses import replace

from bench.metrics.metric import Metric
from bench.metrics.registry import (
    CORE,
    GROUPS,
    HEADLINE,
    METRICS,
    QUALITY_GROUPS,
    define,
    is_quality,
    split_name,
)
from bench.report.cells import count_cell, metric_cell, metric_column, metric_table, words
from bench.report.conversations import by_turn, leak_table
from bench.report.format import DASH, difference, figure
from bench.report.model import Cell, Column, Row, Table
from bench.report.names import CAUSES, FLIPS, metric_title, sentences
from bench.results.health import SATURATED
from bench.store.summary import ConfigurationSummary, MetricSet, SloResult, Summary
from bench.text.escape import one_line
from bench.text.language import _, translate

Numbered = Mapping[int, ConfigurationSummary]

FAILURES, FLIPPED = (
    "failure-list",
    "flipped-list",
)  # the anchors of the listings that counts link to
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
        endings: tuple[str, ...] = (".mean",) if "NAME" in metric.name else (".p50", ".p99")
        if metric.name == "latency_ms":  # caches are ranked by its mean
            endings += (".mean",)
        names = [name for name in names if name.endswith(endings)]
    if metric.name.endswith("@k"):
        return sorted(names, key=lambda name: int(name.partition("@")[2]))[-1:]
    return names[:MOST_NAMED]


def is_close(slo: SloResult) -> bool:
    """Whether a stated SLO held, but its interval crosses the limit."""
    return slo.held and slo.too_close and not slo.implied


def is_judged(c: ConfigurationSummary, slo: SloResult) -> bool:
    """Whether an SLO's result stands. A saturated generator spoils times, but not answers."""
    flaws = {notice.code for notice in c.warnings if notice.invalidates}
    untimed = is_quality(slo.metric) or slo.metric == "error_rate"
    return not slo.lag_decides and (c.verdict != "invalid" or (flaws == {SATURATED} and untimed))


def headline(rows: Numbered, gated: int = 0) -> Table:
    """The main table, with up to `gated` more columns for other metrics that have an SLO."""
    columns = {name: translate(heading) for name, heading in HEADLINE.items()}
    times = _(
        "Latency is the time to the end of a reply: 95% of replies took no longer than P95, and "
        "99% no longer than P99. QPS is replies a second."
    )
    first_text = _("TTFT is the median time to the first token. Times are in ms.")
    if not all(c.streamed for c in rows.values()):
        unstreamed = _("Without streaming, all text comes at once, so TTFT equals latency.")
        first_text = sentences(first_text, unstreamed)
    quality = _(
        "Good replies are right and fast enough. Accuracy is the share of replies that were "
        "right, and coverage the share that were not refusals. The hallucination rate is the "
        "share of answers that went to questions with no answer. Faithfulness is the share of "
        "the other answers that were right."
    )
    notes = [sentences(times, first_text), quality]
    recalls = [
        name
        for row in ("ann_recall@k", "recall@k", "mrr")
        for name in shown_names(METRICS[row], rows)
    ]
    retrieved = shown_names(METRICS["redundancy@k"], rows)
    only_retrieved = recalls or (retrieved and not any(c.streamed for c in rows.values()))
    if only_retrieved and not any(map(_has_answers, rows.values())):
        speeds = ["latency_ms.p95", "latency_ms.p99", "qps", "error_rate"]
        columns = {"latency_ms.p50": "P50"} | {name: columns[name] for name in speeds}
        columns |= {name: metric_title(name) for name in recalls}
        note = _("Times are in ms. No answer was scored, so quality is that of retrieval.")
        if not recalls:
            note = _(
                "Times are in ms. No answer was scored. To measure retrieval, give the questions "
                "a `source`."
            )
        notes = [times, note]
    if measured := shown_names(METRICS["setup.NAME"], rows):
        timed = shown_names(METRICS["setup_s"], rows)
        columns |= {name: metric_title(name) for name in timed + measured}
    if all(c.synthetic for c in rows.values()):
        columns, notes = _token_columns(rows), [times, *_token_notes(rows)]
    if any(c.is_upper_bound(name) for c in rows.values() for name in columns):
        notes.append(_("≤: the load generator ran late, so the service's own time may be less."))
    broken_first = sorted((slo for c in rows.values() for slo in c.slos), key=lambda slo: slo.held)
    others = list(dict.fromkeys(slo.metric for slo in broken_first if slo.metric not in columns))
    columns |= {metric: metric_title(metric) for metric in others[:gated]}
    return Table(
        "",
        [Column(label, metric) for metric, label in columns.items()],
        [Row(n, tuple(_judged_cell(c, metric) for metric in columns)) for n, c in rows.items()],
        notes,
    )


def _token_columns(rows: Numbered) -> dict[str, str]:
    """For synthetic prompts. A column that no configuration can fill is left out."""
    columns = {
        "ttft_ms.p50": _("TTFT"),
        "ttft_ms.p95": _("TTFT P95"),
        "tpot_ms.p50": _("TPOT"),
        "itl_ms.p50": _("ITL"),
        "itl_ms.p99": _("ITL P99"),
        "latency_ms.p95": _("P95"),
        "qps": _("QPS"),
        "input_tokens_per_s": _("input tokens/s"),
        "tokens_per_s": _("output tokens/s"),
        "error_rate": _("errors"),
        "accuracy": _("accuracy"),
    }
    return {
        name: heading
        for name, heading in columns.items()
        if name == "error_rate" or any(c.metrics.get(name) is not None for c in rows.values())
    }


def _token_notes(rows: Numbered) -> list[str]:
    notes = [
        _(
            "TTFT is the time to the first token, TPOT the time for each later token, and ITL the "
            "gap between two pieces of a stream. Each is a median unless marked, in ms."
        )
    ]
    if not all(c.streamed for c in rows.values()):
        notes.append(_("Without `stream: true`, TTFT equals latency, and there is no TPOT or ITL."))
    if any(c.metrics.get("accuracy") is not None for c in rows.values()):
        notes.append(_("Accuracy is the share of replies that gave the code hidden in the prompt."))
    return notes


def _has_answers(c: ConfigurationSummary) -> bool:
    return c.metrics.get("coverage") is not None or "coverage" in c.unscored


def _judged_cell(c: ConfigurationSummary, metric: str) -> Cell:
    """A figure, coloured by its SLO."""
    if c.metrics.get("requests") == 0:
        return Cell(DASH, why=_("no counted request was sent"))
    cell = metric_cell(c, metric)
    slos = [slo for slo in c.slos if slo.metric == metric and is_judged(c, slo)]
    if any(not slo.held for slo in slos):
        return replace(cell, tone="bad")
    return replace(cell, tone="warn") if any(map(is_close, slos)) else cell


def further(rows: Numbered) -> list[Table]:
    """Every table across configurations that has data, but for the main one."""
    tables = [
        leak_table(rows),
        by_turn(rows),
        under_load(rows),
        quality_change(rows),
        errors(rows),
        causes(rows),
    ]
    return [table for table in [*tables, *measurements(rows)] if table.rows]


def measurements(rows: Numbered) -> list[Table]:
    """The figures that the main table has no room for."""
    hits = _contrast(rows, _("Cache hits and misses"), "cache_hit_rate", "hit", "miss")
    repeats = _contrast(rows, _("First asks and repeats"), "repeat_rate", "first", "repeat")
    return [
        load_stages(rows),
        hits,
        replace(repeats, folded=bool(hits.rows)),
        *(_group(title, metrics, rows) for title, metrics in GROUPS.items()),
    ]


def _group(title: str, metrics: list[Metric], rows: Numbered) -> Table:
    """One group of the registry, less what the main table has."""
    shown = {name: m for m in metrics for name in shown_names(m, rows) if name not in HEADLINE}
    if title in QUALITY_GROUPS and all(c.synthetic for c in rows.values()):
        shown = {name: metric for name, metric in shown.items() if metric.needs}
    asked_for = any(metric.needs for metric in shown.values())
    table = metric_table(translate(title), rows, list(shown))
    costs = any(metric.unit == "cost" for metric in shown.values())
    currencies = dict.fromkeys(one_line(c.currency, 20) for c in rows.values() if c.currency)
    notes = [_("Costs are in {currency}.", currency=each) for each in currencies if costs]
    folded = title in _BACKGROUND and not (asked_for or costs)
    return replace(table, notes=[*table.notes, *notes], folded=folded)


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
        _("Stages of load"),
        [Column(_("Stage"), words=True), *(metric_column(m) for m in metrics)],
        [
            Row(n, (words(s.name, 40), *(Cell(figure(m, s.metrics.get(m))) for m in metrics)))
            for n, s in stages
        ],
    )


def under_load(rows: Numbered) -> Table:
    verdicts = {True: Cell(_("yes"), tone="bad"), False: Cell(_("no")), None: Cell(DASH)}
    paired = {n: c.degradation for n, c in rows.items() if c.degradation}
    kinds = [k for k in FLIPS if any(f.how == k for d in paired.values() for f in d.flips)]
    metrics = ["degraded_rate", "noise_rate"]
    columns = [*map(metric_column, metrics), Column(_("More than chance"))]
    columns += [Column(_("Replies: {cause}", cause=_(FLIPS[kind]))) for kind in kinds]
    table = Table(_("Right without load, and wrong under it"), columns, [])
    for n, d in paired.items():
        cells = [*(metric_cell(rows[n], metric) for metric in metrics), verdicts[d.beyond_noise]]
        for kind in kinds:
            count = sum(flip.count for flip in d.flips if flip.how == kind)
            cells.append(count_cell(count, FLIPPED, configuration=n, cause=kind))
        table.rows.append(Row(n, tuple(cells)))
    return table


def quality_change(rows: Numbered) -> Table:
    paired = {n: c.degradation for n, c in rows.items() if c.degradation}
    metrics = [
        m for m in CORE_QUALITY if any(d.reference.get(m) is not None for d in paired.values())
    ]
    columns = [Column(_("Figure"), words=True), *(metric_column(m) for m in metrics)]
    table = Table(_("Quality when unloaded, and its change under load"), columns, [])
    for n, d in paired.items():
        unloaded = (Cell(figure(m, d.reference.get(m))) for m in metrics)
        changes = (Cell(difference(m, d.change.get(m))) for m in metrics)
        table.rows.append(Row(n, (Cell(_("unloaded")), *unloaded)))
        table.rows.append(Row(n, (Cell(_("change")), *changes)))
    return table


def causes(rows: Numbered) -> Table:
    seen = [cause for cause in CAUSES if any(c.causes.get(cause) for c in rows.values())]
    columns = [metric_column("requests"), *(Column(_(CAUSES[cause])) for cause in seen)]
    table = Table(_("Replies that were not right, by cause"), columns, [])
    for n, c in rows.items():
        if any(c.causes.values()):
            counts = (
                count_cell(c.causes.get(k, 0), FAILURES, configuration=n, cause=k) for k in seen
            )
            table.rows.append(Row(n, (metric_cell(c, "requests"), *counts)))
    return table


def errors(rows: Numbered) -> Table:
    columns = [Column(_("Kind"), words=True), Column(_("Count")), Column(_("Example"), words=True)]
    table = Table(_("Errors by kind"), columns, [])
    for n, c in rows.items():
        for error in c.errors:
            count = Cell(f"{error.count:,}")
            if c.causes.get("request_failed"):  # only scored questions are listed
                count = count_cell(error.count, FAILURES, configuration=n, error=error.kind)
            table.rows.append(Row(n, (words(error.kind), count, words(error.example))))
    return table
