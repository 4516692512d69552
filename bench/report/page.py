"""report.html: its topics, in order, and how much of each it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bench.report import breakdown, conversations, failures, messages, tables
from bench.report.cells import gaps, metric_column, named, words
from bench.report.charts import across, single
from bench.report.html import fill
from bench.report.model import (
    VERDICT_NAMES,
    VERDICT_TONES,
    Cell,
    Column,
    Listing,
    Row,
    Table,
    Topic,
)
from bench.report.names import labels, sentences, spelled_out
from bench.report.opening import by_interest, opening_of
from bench.store.details import Results
from bench.store.summary import Summary
from bench.text.escape import one_line
from bench.text.language import _, translate

MOST_CONFIGURATIONS = 200
MOST_CLOSE_UPS = 24


def render_page(results: Results, topics: Sequence[Topic] = ()) -> str:
    """`topics` are a feature's own, and follow the opening."""
    summary = results.summary
    everything, names = tables.by_number(summary), labels(summary.configurations)
    notable = by_interest(summary)
    rows = {n: everything[n] for n in sorted(notable[:MOST_CONFIGURATIONS])}
    details = {n: results.details[n - 1] for n in notable}
    close = [n for n in notable if everything[n].metrics.get("requests")][:MOST_CLOSE_UPS]
    charts = [
        *across.sweeps(rows),
        *across.trade_offs(summary, rows),
        *across.percentiles(summary, details),
        *single.risk_coverage(summary.risk_coverage),
        *across.stage_times(summary, rows),
    ]

    def with_names(*found: Table) -> list[Table]:
        return [named(table, names) for table in found if table.rows]

    def if_any(listing: Listing) -> list[Listing]:
        return [listing] if listing.total else []

    slos = [slo for c in summary.configurations for slo in c.slos]
    own = [
        Topic(_("Results"), "results", tables=[_main_table(summary, rows, names)] if rows else []),
        Topic(
            _("Service-level objectives (SLOs)"),
            remarks=messages.slo_remarks(summary),
            note=spelled_out(summary.reason, slos),
        ),
        Topic(
            _("Leaks between conversations"), "leaks", listings=if_any(failures.leaks(rows, names))
        ),
        Topic(_("Findings"), remarks=messages.finding_remarks(summary)),
        Topic(_("Conversations"), "turns", tables=with_names(conversations.by_turn(rows))),
        Topic(_("Charts"), "charts", charts=charts),
        Topic(
            _("Questions that load made wrong"),
            "under-load",
            tables=with_names(tables.under_load(rows), tables.quality_change(rows)),
            listings=if_any(failures.flips(rows, names)),
        ),
        Topic(
            _("False cache hits"), "false-hits", listings=if_any(failures.false_hits(rows, names))
        ),
        Topic(
            _("Failures"),
            "failures",
            tables=with_names(tables.errors(rows), tables.causes(rows)),
            listings=if_any(failures.failures(details, names)),
        ),
        Topic(
            _("Close-up"),
            "close-up",
            views=[_close_up(results, n, names[n]) for n in sorted(close)],
            opened=f"c{close[0]}" if close else "",
            note=_cut_note(len(close), len(everything)),
        ),
        Topic(_("More figures"), "tables", tables=with_names(*tables.measurements(rows))),
        Topic(_("Other notes"), remarks=messages.warning_remarks(summary, ["note"])),
    ]
    return fill(summary.scenario, opening_of(summary, topics), _facts(summary), [*topics, *own])


def _cut_note(shown: int, total: int) -> str:
    if shown == total:
        return ""
    return _("{shown:,} of {total:,} configurations are shown here.", shown=shown, total=total)


def _facts(summary: Summary) -> dict[str, str]:
    started = datetime.fromisoformat(summary.started).strftime("%Y-%m-%d %H:%M %Z").strip()
    return {
        _("Service"): one_line(summary.target, 200),
        _("Started"): started,
        _("Fingerprint of the golden set"): summary.golden_digest[:8],
        _("Answers scored by"): translate(one_line(summary.scorer, 200)),
    }


def _main_table(summary: Summary, rows: tables.Numbered, names: Mapping[int, str]) -> Table:
    table = tables.headline(rows, gated=3)
    table = replace(table, columns=[metric_column(column.metric) for column in table.columns])
    chosen = {choice.name for choice in summary.recommendations if choice.name}
    key = [
        _(
            "Under a figure are its 95% interval, in which the true value likely lies, "
            "and n, the number of replies that it rests on."
        )
    ]
    tones = {cell.tone for row in table.rows for cell in row.cells}
    if "bad" in tones:
        key.append(_("Red missed an objective."))
    if "warn" in tones:
        key.append(_("Amber met an objective, but is too close to call."))
    if chosen:
        key.append(_("★ is recommended for its load."))
    notes = [*table.notes, sentences(*key, _cut_note(len(rows), len(names)))]
    notes += gaps(table, len(names))
    if len(names) == 1:
        return replace(table, notes=notes)

    lines = []
    for (n, c), row in zip(rows.items(), table.rows, strict=True):
        verdict = _(VERDICT_NAMES[c.verdict]) + ("\xa0★" if c.name in chosen else "")
        harmed = c.verdict == "pass" and c.degradation and c.degradation.beyond_noise
        tone = "warn" if harmed else VERDICT_TONES[c.verdict]
        keys = words(f"#{n} · {names[n]}", 120), Cell(verdict, tone=tone)
        lines.append(Row(n, (*keys, *row.cells)))
    headings = [Column(_("Configuration"), words=True), Column(_("Verdict"), words=True)]
    return Table("", [*headings, *table.columns], lines, notes)


def _close_up(results: Results, n: int, name: str) -> Topic:
    c, details = results.summary.configurations[n - 1], results.details[n - 1]
    differs = c.degradation.stream_differs if c.degradation else []
    streamed = Table(
        _("Questions whose streamed text was never the unstreamed text"),
        [Column(_("Questions")), Column(_("Ids"), words=True)],
        [Row(None, (Cell(f"{len(differs):,}"), words(", ".join(differs), 600)))] if differs else [],
    )
    shown = [
        breakdown.slowest(details.slowest, datetime.fromisoformat(results.summary.started)),
        breakdown.confusion(c, n, details.failures),
        breakdown.query_types(c, n, details.failures),
        streamed,
        breakdown.distributions(c),
        breakdown.single_figures(c),
    ]
    return Topic(
        f"#{n} · {one_line(name, 100)} ({_(VERDICT_NAMES[c.verdict])})",
        f"c{n}",
        charts=[
            *single.timeline(details.timeline),
            *single.load_stages(c),
            *single.risk_coverage(c.risk_coverage),
        ],
        tables=[table for table in shown if table.rows],
    )
