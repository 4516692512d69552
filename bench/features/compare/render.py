"""What `compare` found: for the terminal, as Markdown and as a page."""

from collections.abc import Sequence
from dataclasses import replace

from bench.features.compare.result import (
    Comparison,
    ConfigurationPair,
    FlippedQuestion,
    MetricChange,
)
from bench.metrics.registry import define
from bench.report import markdown
from bench.report.failures import listing, shown_text
from bench.report.format import DASH, counted, difference, percent, quantity
from bench.report.html import fill
from bench.report.layout import blocks, paragraph, tagged, text_table
from bench.report.messages import notice_lines
from bench.report.model import (
    Cell,
    Column,
    IntervalBar,
    ListedReply,
    Listing,
    Remark,
    Row,
    Table,
    Tone,
    Topic,
)
from bench.report.names import setting_text
from bench.text.escape import one_line

MOST_FLIPS = 5  # outside the page, which lists them all
MOST_PAIRS = 100
FLIP_BYTES = 3_000_000


def render_comparison(comparison: Comparison) -> str:
    def pair_text(pair: ConfigurationPair) -> str:
        table = replace(_changes(pair, brief=True), title=_title(pair))
        return blocks(text_table(table), tagged(_remarks(pair) + _flips(pair)))

    return blocks(
        *map(pair_text, comparison.pairs),
        tagged(notice_lines(comparison.warnings)),
        paragraph(f"{comparison.verdict.upper()}: {one_line(comparison.reason)}"),
    )


def comparison_files(comparison: Comparison) -> dict[str, str]:
    pairs = sorted(comparison.pairs, key=lambda pair: pair.verdict == "pass")[:MOST_PAIRS]
    topics = [Topic("Warnings", remarks=notice_lines(comparison.warnings))]
    for pair in pairs:
        flipped = [_flipped(pair.flipped, FLIP_BYTES // len(pairs))] if pair.flipped else []
        topics.append(Topic(_title(pair), "", _remarks(pair), [_changes(pair)], listings=flipped))
    facts = {"Base": comparison.base, "New": comparison.new}
    page = fill("comparison", comparison.verdict, comparison.reason, facts, topics)
    subject = f"{comparison.new} against {comparison.base}"
    text = markdown.within_limit(
        markdown.heading(comparison.verdict, subject, comparison.reason),
        markdown.bullets(notice_lines(comparison.warnings)),
        *(
            blocks(
                f"### {markdown.escaped(_title(pair))}",
                markdown.pipe_table(_changes(pair, brief=True)),
                markdown.bullets(_remarks(pair) + _flips(pair)),
            )
            for pair in pairs
        ),
    )
    return {"compare.html": page, "compare.md": text}


def _title(pair: ConfigurationPair) -> str:
    return f"{one_line(pair.name, 200)} ({counted(pair.questions, 'question')} on both sides)"


def _ordered(pair: ConfigurationPair, *, brief: bool = False) -> list[tuple[str, MetricChange]]:
    """The gated metrics, then the others: each at its deepest k, and if brief, only if changed."""
    gated = [(name, c) for name, c in pair.metrics.items() if c.tolerance is not None]
    others: dict[str, tuple[str, MetricChange]] = {}
    for name, change in pair.metrics.items():
        if change.tolerance is None and (change.base, change.new) != (None, None):
            family = name.partition("@")[0]
            kept = others.get(family, (name, change))[0]
            if (len(name), name) >= (len(kept), kept):
                others[family] = name, change
    return gated + [
        (n, c) for n, c in others.values() if not brief or c.change != "unclear" or c.note
    ]


def _changes(pair: ConfigurationPair, *, brief: bool = False) -> Table:
    rows = []
    notes: dict[str, list[str]] = {}
    levels: dict[float, list[str]] = {}
    for name, change in _ordered(pair, brief=brief):
        tones: dict[str, Tone] = {"better": "good", "worse": "warn", "unclear": ""}
        verdict = Cell(change.change, tone=tones[change.change])
        cells = (
            Cell(one_line(name, 60), metric=name),
            Cell(DASH if change.base is None else quantity(name, change.base)),
            Cell(DASH if change.new is None else quantity(name, change.new)),
            Cell(difference(name, change.difference)),
            Cell(_ends(name, change)),
            Cell(
                "" if change.tolerance is None else difference(name, change.tolerance).lstrip("+")
            ),
            Cell("REGRESSION", tone="bad") if change.regression else verdict,
            Cell("", bar=_interval_bar(name, change)),
        )
        rows.append(Row(None, cells))
        if change.note:
            notes.setdefault(change.note, []).append(name)
        if change.interval and change.confidence != 0.95:
            levels.setdefault(change.confidence, []).append(name)
    wider = "".join(
        f"; {level * 100:.4g}% for {', '.join(names)}" for level, names in levels.items()
    )
    hidden = len(pair.metrics) - len(rows)
    rest = f" compare --json has {counted(hidden, 'more metric')}." if hidden else ""
    figures = map(Column, ["base", "new", "difference", "interval", "tolerance"])
    return Table(
        "",
        [Column("metric", words=True), *figures, Column("change", words=True), Column("")],
        rows,
        [
            one_line(
                f"Intervals are 95%{wider}. Only a metric with a tolerance can fail the run.{rest}"
            ),
            *(one_line(f"{', '.join(names)}: {note}") for note, names in notes.items()),
        ],
    )


def _ends(name: str, change: MetricChange) -> str:
    if not change.interval:
        return DASH
    low, high = (difference(name, end) for end in change.interval)
    return f"{low.split()[0].removesuffix('/s')} to {high}"


def _interval_bar(name: str, change: MetricChange) -> IntervalBar | None:
    if not change.interval or change.difference is None:
        return None
    reach = max(map(abs, [*change.interval, change.difference, change.tolerance or 0])) or 1
    definition = define(name)
    worse = -1 if definition and definition.better == "higher" else 1

    def at(value: float) -> float:
        return round(50 + 46 * value / reach, 1)

    tolerance = None if change.tolerance is None else at(worse * change.tolerance)
    return IntervalBar(
        at(change.difference), at(change.interval[0]), at(change.interval[1]), tolerance
    )


def _remarks(pair: ConfigurationPair) -> list[Remark]:
    settings = [
        Remark("setting", "", one_line(f"{s.key}: {setting_text(s.base)} -> {setting_text(s.new)}"))
        for s in pair.settings
    ]
    return settings + notice_lines(pair.warnings)


def _flips(pair: ConfigurationPair) -> list[Remark]:
    lines = [
        Remark(
            q.change,
            "good" if q.change == "better" else "bad",
            f'{one_line(q.query, 100)} Was "{one_line(q.base_answer, 60)}",'
            f' now "{one_line(q.new_answer, 60)}".',
        )
        for q in pair.flipped[:MOST_FLIPS]
    ]
    if pair.flipped[MOST_FLIPS:]:
        worse = sum(q.change == "worse" for q in pair.flipped)
        text = f"{worse:,} questions got worse and {len(pair.flipped) - worse:,} better, in all."
        lines.append(Remark("flipped", "", text))
    return lines


def _flipped(questions: Sequence[FlippedQuestion], budget: int) -> Listing:
    entries = (
        ListedReply(
            shown_text(q.query),
            q.change,
            f"{one_line(q.id, 80)} · right in {percent(q.base_right)} of replies,"
            f" now {percent(q.new_right)}",
            [("Base", shown_text(q.base_answer)), ("New", shown_text(q.new_answer))],
            [],
            "good" if q.change == "better" else "bad",
        )
        for q in questions
    )
    return listing("Questions that flipped", entries, len(questions), budget, "compare --json")
