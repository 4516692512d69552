"""What `compare` found: for the terminal, as Markdown and as a page."""

from dataclasses import replace

from bench.features.compare.opening import comparison_opening, ranked_metrics, warnings_of
from bench.features.compare.result import Comparison, ConfigurationPair, MetricChange
from bench.metrics.registry import define
from bench.report import markdown
from bench.report.failures import shown_answer, shown_text, within
from bench.report.format import DASH, difference, percent, quantity
from bench.report.html import fill
from bench.report.layout import blocks, paragraph, tagged, text_table
from bench.report.model import (
    Cell,
    Column,
    Facet,
    IntervalBar,
    ListedReply,
    Listing,
    Remark,
    Row,
    Table,
    Tone,
    Topic,
)
from bench.report.names import labelled, metric_label, sentences, setting_text, stored
from bench.report.terminal import render_opening
from bench.text.escape import one_line
from bench.text.language import N_, _, ngettext

MOST_FLIPS = 5  # outside the page, which lists them all
MOST_PAIRS = 100
FLIP_BYTES = 3_000_000

_CHANGES = {"better": N_("better"), "worse": N_("worse"), "unclear": N_("unclear")}
_TONES: dict[str, Tone] = {"better": "good", "worse": "warn", "unclear": ""}


def render_comparison(comparison: Comparison) -> str:
    opening = comparison_opening(comparison)
    return blocks(
        render_opening(opening),
        *(
            blocks(text_table(_brief_table(pair)), tagged(_settings(pair) + _first_flips(pair)))
            for pair in comparison.pairs
        ),
        tagged(warnings_of(comparison, ["note"])),
        paragraph(labelled(opening.label, stored(comparison.reason))),
    )


def comparison_files(comparison: Comparison) -> dict[str, str]:
    opening, notes = comparison_opening(comparison), warnings_of(comparison, ["note"])
    numbered = list(enumerate(comparison.pairs, 1))
    pairs = sorted(numbered, key=lambda each: each[1].verdict == "pass")[:MOST_PAIRS]
    topics = [_topic(n, pair, len(numbered), FLIP_BYTES // len(pairs)) for n, pair in pairs]
    topics.append(Topic(_("Other notes"), remarks=notes))
    facts = {_("Base run"): comparison.base, _("New run"): comparison.new}
    facts[_("Pairs shown")] = _("{place:d} of {total:d}", place=len(pairs), total=len(numbered))
    text = markdown.within_limit(
        markdown.opening_text(
            opening, _("{new} against {base}", new=comparison.new, base=comparison.base)
        ),
        *(
            blocks(
                markdown.bullets(_settings(pair) + _first_flips(pair)),
                markdown.folded(_brief_table(pair), is_open=pair.verdict != "pass"),
            )
            for _n, pair in pairs
        ),
        markdown.bullets(notes),
        markdown.reason_text(comparison.reason),
    )
    return {"compare.html": fill(_("comparison"), opening, facts, topics), "compare.md": text}


def _title(pair: ConfigurationPair) -> str:
    return ngettext(
        "{name} ({count:,} question on both sides)",
        "{name} ({count:,} questions on both sides)",
        pair.questions,
        name=one_line(pair.name, 200),
    )


def _topic(n: int, pair: ConfigurationPair, total: int, budget: int) -> Topic:
    """What changed is open, and the rest is folded."""
    metrics = ranked_metrics(pair)
    changed = {name: change for name, change in metrics.items() if change.change != "unclear"}
    rest = {name: change for name, change in metrics.items() if name not in changed}
    tables = [
        _table(_("What changed"), changed, on_page=True),
        replace(_table(_("No clear change"), rest, on_page=True), folded=True),
    ]
    return Topic(
        f"#{n} {_title(pair)}" if total > 1 else _title(pair),
        remarks=_settings(pair),
        tables=[table for table in tables if table.rows],
        listings=[_flipped(n, pair, budget)] if pair.flipped else [],
        folded=total > 1 and pair.verdict == "pass" and not changed and not pair.flipped,
    )


def _brief_table(pair: ConfigurationPair) -> Table:
    """The gated metrics, and the others only where they changed."""
    metrics = {
        name: change
        for name, change in ranked_metrics(pair).items()
        if change.tolerance is not None or change.change != "unclear" or change.note
    }
    table = _table(_title(pair), metrics, on_page=False)
    if hidden := len(pair.metrics) - len(metrics):
        table.notes.append(
            ngettext(
                "compare --json has {count:,} more metric.",
                "compare --json has {count:,} more metrics.",
                hidden,
            )
        )
    return table


def _table(title: str, metrics: dict[str, MetricChange], *, on_page: bool) -> Table:
    """The page names metrics in words, and draws each interval."""
    rows = []
    notes: dict[str, list[str]] = {}
    levels: dict[float, list[str]] = {}
    for name, change in metrics.items():
        label = metric_label(name) if on_page else one_line(name, 60)
        tone = "bad" if change.regression else _TONES[change.change]
        tolerance = "" if change.tolerance is None else difference(name, change.tolerance)
        cells = [
            Cell(label, metric=name),
            Cell(_("REGRESSION") if change.regression else _(_CHANGES[change.change]), tone=tone),
            Cell(DASH if change.base is None else quantity(name, change.base)),
            Cell(DASH if change.new is None else quantity(name, change.new)),
            Cell(difference(name, change.difference)),
            Cell(_ends(name, change)),
            Cell(tolerance.lstrip("+")),
        ]
        if on_page:
            cells.append(Cell("", tone=tone, bar=_interval_bar(name, change)))
        rows.append(Row(None, tuple(cells)))
        if change.note:
            notes.setdefault(change.note, []).append(label)
        if change.interval and change.confidence != 0.95:
            levels.setdefault(change.confidence, []).append(label)

    columns = [Column(_("Metric"), words=True), Column(_("Change"), words=True)]
    columns += map(Column, [_("Base"), _("New"), _("Difference"), _("Interval"), _("Tolerance")])
    key = [_("The true difference likely lies in its 95% interval; pt is percentage points.")]
    for level, names in levels.items():
        message = N_("The interval is {level:.4g}% for {metrics}.")
        key.append(_(message, level=level * 100, metrics=_(", ").join(names)))
    key.append(_("Only a metric with a tolerance can fail the run."))
    if on_page:
        columns.append(Column(""))
        key.append(
            _("In the picture, the solid line is no change and the dashed one the tolerance.")
        )
    reasons = [
        one_line(labelled(_(", ").join(names), stored(note))) for note, names in notes.items()
    ]
    return Table(title, columns, rows, [one_line(sentences(*key)), *reasons])


def _ends(name: str, change: MetricChange) -> str:
    if not change.interval:
        return DASH
    low, high = (difference(name, end) for end in change.interval)
    return _("{low} to {high}", low=low.split()[0].removesuffix("/s"), high=high)


def _interval_bar(name: str, change: MetricChange) -> IntervalBar | None:
    if not change.interval or change.difference is None:
        return None
    reach = max(map(abs, [*change.interval, change.difference, change.tolerance or 0])) or 1
    definition = define(name)
    worse = -1 if definition and definition.better == "higher" else 1

    def at(value: float) -> float:
        return round(50 + 46 * value / reach, 1)

    low, high = change.interval
    tolerance = None if change.tolerance is None else at(worse * change.tolerance)
    return IntervalBar(at(change.difference), at(low), at(high), tolerance)


def _settings(pair: ConfigurationPair) -> list[Remark]:
    changes = (f"{s.key}: {setting_text(s.base)} -> {setting_text(s.new)}" for s in pair.settings)
    return [Remark(_("setting"), "", one_line(text)) for text in changes]


def _first_flips(pair: ConfigurationPair) -> list[Remark]:
    remarks = []
    for q in pair.flipped[:MOST_FLIPS]:
        text = _(
            '{question} Was "{before}", now "{after}".',
            question=one_line(q.query, 100),
            before=one_line(shown_answer(q.base_answer), 60),
            after=one_line(shown_answer(q.new_answer), 60),
        )
        remarks.append(
            Remark(_(_CHANGES[q.change]), "good" if q.change == "better" else "bad", text)
        )
    if pair.flipped[MOST_FLIPS:]:
        worse = sum(q.change == "worse" for q in pair.flipped)
        message = N_("{worse:,} questions got worse and {better:,} better, in all.")
        text = _(message, worse=worse, better=len(pair.flipped) - worse)
        remarks.append(Remark(_("flipped"), "", text))
    return remarks


def _flipped(n: int, pair: ConfigurationPair, budget: int) -> Listing:
    entries = (
        ListedReply(
            shown_text(q.query),
            _(_CHANGES[q.change]),
            _(
                "{id} · right in {before} of replies, now in {after}",
                id=one_line(q.id, 80),
                before=percent(q.base_right),
                after=percent(q.new_right),
            ),
            [(_("Base"), shown_answer(q.base_answer)), (_("New"), shown_answer(q.new_answer))],
            {n: 1},
            {"change": q.change},
            tone="good" if q.change == "better" else "bad",
        )
        for q in pair.flipped
    )
    options: dict[str, str] = {q.change: _(_CHANGES[q.change]) for q in pair.flipped}
    return Listing(
        f"flipped-{n}",
        within(entries, budget),
        [Facet("change", _("Better or worse"), options)],
        len(pair.flipped),
        "compare --json",
        _("Questions whose answers changed"),
        counts_replies=False,
    )
