"""report.html: what goes on it, and how much."""

from collections.abc import Sequence
from datetime import datetime

from bench.report import breakdown, failures, messages, tables
from bench.report.charts import across, single
from bench.report.format import DASH, counted, number
from bench.report.html import fill
from bench.report.model import Cell, Column, Row, Table, Topic, gaps, merged, words
from bench.report.names import labels, setting_headings, setting_text
from bench.store.summary import ConfigurationSummary, Details, Results, Summary
from bench.text.escape import one_line

MOST_CONFIGURATIONS = 200
MOST_SECTIONS = 24
FAILURE_BYTES = 2_500_000
SECTION_LIST_BYTES = 1_500_000  # for all the flipped questions and false hits


def render_page(results: Results, topics: Sequence[Topic] = ()) -> str:
    summary = results.summary
    everything = tables.by_number(summary)
    notable = _by_interest(summary)
    rows = {n: everything[n] for n in sorted(notable[:MOST_CONFIGURATIONS])}
    details = {n: results.details[n - 1] for n in notable}
    close = [n for n in notable if everything[n].metrics.get("requests")][:MOST_SECTIONS]
    names = dict(enumerate(labels(summary.configurations), 1))
    charts = [
        *across.sweeps(rows),
        *across.percentiles(summary, details),
        *across.trade_offs(summary, rows),
        *single.risk_coverage(summary.risk_coverage),
        *across.stage_times(summary, rows),
    ]
    views = [_close_up(n, names[n], everything[n], details[n], len(close)) for n in sorted(close)]
    failed = failures.failures(details, len(everything), FAILURE_BYTES)
    sections = [
        *topics,
        Topic("Result", tables=[_headline(rows, summary)] if rows else []),
        Topic("Warnings", remarks=messages.warning_lines(summary)),
        Topic("SLOs", remarks=messages.slo_lines(summary)),
        Topic("Findings", remarks=messages.advice_lines(summary)),
        Topic("Charts", "charts", charts=charts),
        Topic("Close-up", "close-up", views=views, opened=f"c{close[0]}" if close else ""),
        Topic("Failures", "failures", listings=[failed] if failed.total else []),
        Topic(
            "Tables", "tables", tables=[merged(t, len(names), names) for t in tables.further(rows)]
        ),
    ]
    return fill(summary.scenario, summary.verdict, summary.reason, _facts(summary), sections)


def _by_interest(summary: Summary) -> list[int]:
    """What a reader looks for first: the setting to ship after a pass, or else what went wrong."""
    chosen = {choice.name for choice in summary.recommendations}
    rows = tables.by_number(summary)

    def interest(n: int) -> tuple[bool, bool, float]:
        c = rows[n]
        first = c.name in chosen if summary.verdict == "pass" else c.verdict == summary.verdict
        return first, c.verdict != "pass", c.rate or c.concurrency or 0

    return sorted(rows, key=interest, reverse=True)


def _facts(summary: Summary) -> dict[str, str]:
    started = datetime.fromisoformat(summary.started).strftime("%Y-%m-%d %H:%M %Z").strip()
    requests = sum(int(c.metrics.get("requests") or 0) for c in summary.configurations)
    return {
        "Target": one_line(summary.target, 200),
        "Started": started,
        "Golden set": f"{counted(summary.golden_items, 'item')} ({summary.golden_digest[:8]})",
        "Counted requests": f"{requests:,}",
        "Scorer": one_line(summary.scorer, 200),
    }


def _headline(rows: tables.Numbered, summary: Summary) -> Table:
    table = tables.headline(rows, gated=3)
    headings = setting_headings(summary.configurations)
    chosen = {choice.name for choice in summary.recommendations}

    def row(n: int, c: ConfigurationSummary, cells: tuple[Cell, ...]) -> Row:
        settings = (
            setting_text(c.settings[key]) if key in c.settings else DASH for key in headings
        )
        mark = " ★" if c.name in chosen else ""
        verdict = Cell(c.verdict + mark, tone=messages.VERDICT_TONES[c.verdict])
        return Row(n, (Cell(str(n)), verdict, *(words(text, 80) for text in settings), *cells))

    notes = [f"{table.notes[0]} Under a figure are its 95% interval and its denominator, n."]
    tones = {cell.tone for line in table.rows for cell in line.cells}
    notes[0] += " Red broke an SLO." * ("bad" in tones)
    notes[0] += " Amber held an SLO, but is too close to call." * ("warn" in tones)
    notes[0] += " ★ is recommended for its load." * any(chosen)
    if len(rows) < len(summary.configurations):
        notes.append(
            f"{len(rows)} of {len(summary.configurations):,} are shown; summary.csv has all."
        )
    return Table(
        "",
        [*(Column(h, words=True) for h in ["#", "verdict", *headings.values()]), *table.columns],
        [row(n, c, line.cells) for (n, c), line in zip(rows.items(), table.rows, strict=True)],
        notes + gaps(table, len(summary.configurations)),
        cards=True,
    )


def _close_up(n: int, name: str, c: ConfigurationSummary, details: Details, among: int) -> Topic:
    budget = SECTION_LIST_BYTES // (2 * among)
    slowest = Table(
        "Slowest requests",
        [Column("ms"), Column("trace id", words=True), Column("question", words=True)],
        [
            Row(
                None,
                (Cell(number(slow.latency_ms)), words(slow.trace_id or ""), words(slow.query, 120)),
            )
            for slow in details.slowest[:20]
        ],
    )
    differs = c.degradation.stream_differs if c.degradation else []
    streamed = Table(
        "Streamed text that was never the unstreamed text",
        [Column("questions"), Column("ids", words=True)],
        [Row(None, (Cell(f"{len(differs):,}"), words(", ".join(differs), 600)))] if differs else [],
    )
    charts = single.timeline(details.timeline) + single.load_stages(c)
    shown = [breakdown.confusion(c), breakdown.query_types(c), streamed, slowest]
    shown += [breakdown.distributions(c), breakdown.single_figures(c)]
    listings = failures.flips(c, budget), failures.false_hits(c, budget)
    return Topic(
        f"#{n} {one_line(name, 100)} ({c.verdict})",
        f"c{n}",
        charts=charts + single.risk_coverage(c.risk_coverage),
        tables=[table for table in shown if table.rows],
        listings=[listing for listing in listings if listing.total],
    )
