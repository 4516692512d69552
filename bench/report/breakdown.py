"""Tables about one set of figures: a configuration's, or those of a scored file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bench.metrics.metric import STATISTICS
from bench.metrics.registry import split_name
from bench.report.cells import count_cell, metric_cell, metric_column, words
from bench.report.failures import outcome
from bench.report.format import DASH, figure, number
from bench.report.model import Cell, Column, Row, Table
from bench.report.names import STATISTIC_NAMES
from bench.report.tables import CORE_QUALITY, FAILURES
from bench.store.details import Failure, SlowRequest
from bench.store.summary import MetricSet
from bench.text.escape import one_line
from bench.text.language import _


def query_types(figures: MetricSet, n: int = 1, failures: Sequence[Failure] = ()) -> Table:
    """With `failures`, a column counts each type's wrong replies in configuration `n`."""
    prefixes = (split_name(name)[0] for name in figures.metrics if name.startswith("type."))
    types = dict.fromkeys(prefix.removeprefix("type.")[:-1] for prefix in prefixes if prefix)
    metrics = [
        m
        for m in [*CORE_QUALITY, "latency_ms.p95"]
        if any(figures.metrics.get(f"type.{t}.{m}") is not None for t in types)
    ]
    notes = [_("A dash: the type has no reply that the metric is taken over.")]
    if any(figures.metrics.get(f"type.{t}.hallucination_rate") == 1 for t in types):
        notes.append(
            _(
                "Where a type must always be refused, one answer makes its hallucination rate "
                "100%. The false answer rate says how often it was answered."
            )
        )
    columns = [Column(_("Type"), words=True), *map(metric_column, metrics)]
    if failures:
        columns.insert(1, Column(_("Wrong replies")))
    rows = []
    for t in types:
        cells = [words(t, 60), *(metric_cell(figures, f"type.{t}.{m}") for m in metrics)]
        if failures:
            wrong = sum(failure.count for failure in failures if failure.query_type == t)
            cells.insert(1, count_cell(wrong, FAILURES, configuration=n, type=cells[0].text))
        rows.append(Row(None, tuple(cells)))
    return Table(_("By question type"), columns, rows, notes)


def confusion(figures: MetricSet, n: int = 1, failures: Sequence[Failure] | None = None) -> Table:
    """With `failures`, a last column counts the replies in each cell that were not right."""
    title = _("Answered or refused (the confusion matrix)")
    columns = [Column(_("The question"), words=True), Column(_("The service"), words=True)]
    columns += [Column(_("Known as"), words=True), Column(_("Replies"))]
    matrix = figures.confusion
    if not matrix or not matrix.tp + matrix.fp + matrix.tn + matrix.fn:
        return Table(title, columns, [])
    answerable, unanswerable = _("has an answer"), _("must be refused")
    answered, declined = _("answered"), _("refused or failed")
    lines = {
        "tp": (answerable, answered, _("true positive (tp)"), matrix.tp),
        "fn": (answerable, declined, _("false negative (fn)"), matrix.fn),
        "fp": (unanswerable, answered, _("false positive (fp)"), matrix.fp),
        "tn": (unanswerable, declined, _("true negative (tn)"), matrix.tn),
    }
    wrong: Counter[str] = Counter()
    for failure in failures or ():
        wrong[outcome(failure)] += failure.count
    rows = []
    for key, (*texts, count) in lines.items():
        cells = [*map(Cell, texts), Cell(f"{count:,}")]
        if failures is not None:
            cells.append(count_cell(wrong[key], FAILURES, "bad", configuration=n, outcome=key))
        rows.append(Row(None, tuple(cells)))
    if failures is not None:
        columns.append(Column(_("Of those, wrong")))
    note = _(
        "It sorts replies by whether the service answered, so a true positive may still be a "
        "wrong answer. A failed request counts as a refusal here, and is never right."
    )
    return Table(title, columns, rows, [note])


def slowest(requests: Sequence[SlowRequest], started: datetime) -> Table:
    def row(request: SlowRequest) -> Row:
        clock = (started + timedelta(seconds=request.start)).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
        texts = [request.id or DASH, request.query]
        if traced:
            texts.insert(0, request.trace_id or DASH)
        cells = [Cell(number(request.latency_ms)), Cell(clock), *(words(t, 120) for t in texts)]
        if failed:
            cells.append(words(request.error or DASH, 40, "bad" if request.error else ""))
        return Row(None, tuple(cells))

    traced = any(request.trace_id for request in requests)
    failed = any(request.error for request in requests)
    columns = [Column(_("Latency, ms")), Column(_("Started, {zone}", zone=started.strftime("%Z")))]
    headings = [_("Question id"), _("Question")]
    if traced:
        headings.insert(0, _("Trace or request id"))
    columns += [Column(label, words=True) for label in headings]
    if failed:
        columns.append(Column(_("Error"), words=True))
    notes = []
    if not traced:
        notes.append(
            _("The service sent no request id. Set `target.traceparent: true` to send a trace id.")
        )
    return Table(_("Slowest requests"), columns, [*map(row, requests)], notes)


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
    headings = [_(STATISTIC_NAMES[s]) if s in STATISTIC_NAMES else s.upper() for s in STATISTICS]
    columns = [Column(_("Metric"), words=True), *map(Column, [*headings, _("samples")])]
    return Table(_("Every time, in ms"), columns, rows, folded=True)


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
    columns = [Column(_("Metric"), words=True), Column(_("Value")), Column(_("95% interval"))]
    return Table(_("Every other metric"), columns, rows, folded=True)
