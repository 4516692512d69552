"""What `trend` found: for the terminal, and as a page."""

from collections.abc import Sequence
from dataclasses import replace

from bench.features.trend.charts import track_charts
from bench.features.trend.result import Changed, LastingChange, Trend
from bench.features.trend.steps import LASTING
from bench.features.trend.tracks import Measurement, Track
from bench.metrics.registry import is_quality
from bench.report.cells import metric_column, words
from bench.report.format import DASH, figure, quantity, span
from bench.report.html import fill
from bench.report.layout import blocks, text_table
from bench.report.model import (
    VERDICT_NAMES,
    VERDICT_TONES,
    Cell,
    Column,
    Opening,
    Remark,
    Row,
    Table,
    Tone,
    Topic,
)
from bench.report.names import listed, metric_label, sentences, stored
from bench.report.terminal import render_opening
from bench.text.escape import one_line
from bench.text.language import N_, _, ngettext

_RECENT_RUNS = 30  # the terminal shows these; the page folds the others
_FEWEST_RUNS = 5  # of each configuration
_RUNS_IN_A_TABLE = 200
_ROWS_ON_PAGE = 800  # shared among the configurations
_MOST_SENTENCES = 6
_MOST_FLAKY = 10  # in the terminal
_MOST_TRACKS = 12  # with charts and runs; every one has its changes listed
_ONLY_ON_PAGE = ("latency_ms.p50", "ttft_ms.p95", "hallucination_rate")

_MARKS: dict[Changed, str] = {
    "golden_set": N_("new golden set"),
    "scorer": N_("new scorer"),
    "scenario": N_("other scenario"),
    "load": N_("other load"),
}
_CHANGES = {
    "worse": N_("{metric} got worse at {run}, from {before} to {after}."),
    "better": N_("{metric} got better at {run}, from {before} to {after}."),
}


def render_trend(trend: Trend, tracks: Sequence[Track]) -> str:
    recent, count = [], max(_FEWEST_RUNS, _RECENT_RUNS // max(1, len(tracks)))
    for track in tracks[-_MOST_TRACKS:]:
        metrics = [name for name in track.tolerances if name not in _ONLY_ON_PAGE]
        table = _runs_table(trend, track.measurements[-count:], metrics)
        notes = _cut_note(track, count)
        recent.append(replace(table, title=one_line(track.name, 200), notes=notes))
    flaky = _flaky_table(trend, tracks)
    flaky = replace(flaky, title=_("Flaky questions"), rows=flaky.rows[:_MOST_FLAKY])
    changes = replace(_changes_table(trend, tracks), title=_("Lasting changes"))
    tables = [table for table in (*recent, changes, flaky) if table.rows]
    return blocks(render_opening(_opening(trend, tracks)), *map(text_table, tables))


def render_page(trend: Trend, tracks: Sequence[Track]) -> str:
    def if_any(table: Table) -> list[Table]:
        return [table] if table.rows else []

    shown = tracks[-_MOST_TRACKS:]
    views = [_view(trend, t, n, _ROWS_ON_PAGE // len(shown)) for n, t in enumerate(shown, 1)]
    key = _(
        "A ring marks the first run of a lasting change, and a cross a change of golden set, "
        "scorer, scenario or load. Pale lines show each run's 95% interval, without the "
        "scorer's error. An invalid run is a gap."
    )
    if len(tracks) > len(views):
        cut = N_("{shown:,} of {total:,} configurations are shown here.")
        key = sentences(key, _(cut, shown=len(views), total=len(tracks)))
    topics = [
        Topic(_("Lasting changes"), "changes", tables=if_any(_changes_table(trend, tracks))),
        Topic(_("Flaky questions"), "flaky", tables=if_any(_flaky_table(trend, tracks))),
        Topic(_("Speed and quality of each run"), "runs", views=views, opened="c1", note=key),
    ]
    names = dict.fromkeys(each.run.summary.scenario for t in tracks for each in t.measurements)
    facts = {_("First run"): trend.runs[0].path, _("Latest run"): trend.runs[-1].path}
    return fill(listed(list(names), 3), _opening(trend, tracks), facts, topics)


def _opening(trend: Trend, tracks: Sequence[Track]) -> Opening:
    tested = ngettext(
        "The history has {count:,} run, from {first} to {last}.",
        "The history has {count:,} runs, from {first} to {last}.",
        len(trend.runs),
        first=_time(trend, 0),
        last=_time(trend, -1),
    )
    rule = _("A change is lasting when it is beyond the usual noise for three runs or more.")
    still_worse = _still_worse(trend, tracks)
    tone: Tone = ""
    advice = []
    if still_worse:
        at = max(change.at for change in still_worse)
        metrics = dict.fromkeys(metric_label(c.metric) for c in still_worse if c.at == at)
        message = N_("Worse since {run}: {metrics}.")
        headline, tone = _(message, run=_run_name(trend, at), metrics=listed([*metrics], 4)), "bad"
        message = N_("Look at what changed just before that run, with `goldbench compare {runs}`.")
        advice = [_(message, runs=one_line(f"{trend.runs[at - 1].path} {trend.runs[at].path}"))]
    elif trend.changes:
        headline, tone = _("The service has changed, and nothing has stayed worse."), "good"
    elif sum(run.verdict != "invalid" for run in trend.runs) < 2 * LASTING:
        message = N_("It takes {count:,} valid runs to find a lasting change.")
        headline = _(message, count=2 * LASTING)
    else:
        headline = _("No lasting change in speed or quality was found.")
    found = [_change_text(trend, tracks, c) for c in _largest_changes(trend)[:_MOST_SENTENCES]]
    if trend.marks:
        at = trend.marks[-1].at
        message = N_(
            "The method last changed at {run}: {marks}. Runs are compared only with those that "
            "have the same golden set and, for quality, the same scorer."
        )
        found.append(_(message, run=_run_name(trend, at), marks=_marks_text(trend, at)))
    if flaky := len({question.id for question in trend.flaky}):
        found.append(
            ngettext(
                "{count:,} question is flaky: it keeps going wrong and recovering.",
                "{count:,} questions are flaky: they keep going wrong and recovering.",
                flaky,
            )
        )
    cautions = [Remark(_("warning"), "warn", stored(text)) for text in trend.warnings]
    verdict = trend.runs[-1].verdict
    paragraphs = [sentences(tested, rule)]
    return Opening(verdict, tone, headline, paragraphs, found, advice, cautions, title=_("history"))


def _largest_changes(trend: Trend) -> list[LastingChange]:
    """Newest first: one for each run and direction, in speed and in quality."""

    def size(change: LastingChange) -> float:
        return abs(change.after - change.before) / (abs(change.after) + abs(change.before))

    largest = {(c.at, c.change, is_quality(c.metric)): c for c in sorted(trend.changes, key=size)}
    return [largest[key] for key in sorted(largest, reverse=True)]


def _still_worse(trend: Trend, tracks: Sequence[Track]) -> list[LastingChange]:
    """The changes for the worse that no later one has made good, to within the tolerance."""
    tolerances = {track.name: track.tolerances for track in tracks}
    latest = {(change.configuration, change.metric): change for change in trend.changes}
    found = []
    for change in (each for each in trend.changes if each.change == "worse"):
        now = latest[change.configuration, change.metric].after
        loss = now - change.before if change.after > change.before else change.before - now
        tolerance = tolerances[change.configuration].get(change.metric)
        if not tolerance or loss > tolerance.around(change.before):
            found.append(change)
    return found


def _time(trend: Trend, at: int) -> str:
    return trend.runs[at].started[:16].replace("T", " ")


def _tags(trend: Trend, at: int, longest: int = 40) -> str:
    tags = trend.runs[at].tags.items()
    return one_line(", ".join(f"{key}={one_line(value, longest)}" for key, value in tags), 200)


def _run_name(trend: Trend, at: int) -> str:
    details = ", ".join(filter(None, (_time(trend, at), _tags(trend, at, 16))))
    return _("run #{number:d} ({details})", number=at + 1, details=details)


def _marks_text(trend: Trend, at: int) -> str:
    return _(", ").join(_(_MARKS[mark.changed]) for mark in trend.marks if mark.at == at)


def _change_text(trend: Trend, tracks: Sequence[Track], change: LastingChange) -> str:
    text = _(
        _CHANGES[change.change],
        metric=metric_label(change.metric),
        run=_run_name(trend, change.at),
        before=quantity(change.metric, change.before),
        after=quantity(change.metric, change.after),
    )
    if len(tracks) > 1:
        name = one_line(change.configuration, 100)
        text = sentences(text, _("That is for {configuration}.", configuration=name))
    if marks := _marks_text(trend, change.at):
        text = sentences(text, _("The method changed there too: {marks}.", marks=marks))
    return text


def _run_columns() -> list[Column]:
    return [Column(heading, words=True) for heading in (_("Run"), _("Started, UTC"), _("Tags"))]


def _run_cells(trend: Trend, at: int) -> tuple[Cell, ...]:
    return Cell(f"#{at + 1}"), Cell(_time(trend, at)), Cell(_tags(trend, at))


def _by_configuration(table: Table, names: Sequence[str], tracks: Sequence[Track]) -> Table:
    """Adds each row's configuration, where there are several."""
    if len(tracks) < 2:
        return table
    rows = [Row(None, (*r.cells, words(n, 100))) for r, n in zip(table.rows, names, strict=True)]
    columns = [*table.columns, Column(_("Configuration"), words=True)]
    return replace(table, columns=columns, rows=rows)


def _changes_table(trend: Trend, tracks: Sequence[Track]) -> Table:
    newest_first = trend.changes[::-1]
    columns = [*_run_columns(), Column(_("Metric"), words=True), Column(_("Change"), words=True)]
    columns += [Column(_("Before")), Column(_("After"))]
    rows = []
    for change in newest_first:
        metric = Cell(metric_label(change.metric, brief=True), metric=change.metric)
        worse = change.change == "worse"
        way = Cell(_("worse"), tone="bad") if worse else Cell(_("better"), tone="good")
        levels = (Cell(quantity(change.metric, level)) for level in (change.before, change.after))
        rows.append(Row(None, (*_run_cells(trend, change.at), metric, way, *levels)))
    names = [change.configuration for change in newest_first]
    return _by_configuration(Table("", columns, rows), names, tracks)


def _flaky_table(trend: Trend, tracks: Sequence[Track]) -> Table:
    columns = [Column(_("Id"), words=True), Column(_("Question"), words=True)]
    columns += [Column(_("Runs with a wrong answer")), Column(_("Runs"))]
    rows = [
        Row(None, (words(q.id), words(q.query), Cell(f"{q.wrong_runs:,}"), Cell(f"{q.runs:,}")))
        for q in trend.flaky
    ]
    names = [question.configuration for question in trend.flaky]
    return _by_configuration(Table("", columns, rows), names, tracks)


def _runs_table(trend: Trend, measurements: Sequence[Measurement], metrics: list[str]) -> Table:
    columns = [*_run_columns(), Column(_("Verdict"), words=True), *map(metric_column, metrics)]
    marked = {mark.at for mark in trend.marks} & {each.at for each in measurements}
    if marked:
        columns.append(Column(_("Method"), words=True))
    began = {(c.at, c.configuration, c.metric): c.change for c in trend.changes}
    rows = []
    for each in measurements:
        verdict = each.figures.verdict
        cells = [Cell(_(VERDICT_NAMES[verdict]), tone=VERDICT_TONES[verdict])]
        cells += [_figure(each, m, began.get((each.at, each.figures.name, m))) for m in metrics]
        if marked:
            cells.append(Cell(_marks_text(trend, each.at) if each.at in marked else ""))
        rows.append(Row(None, (*_run_cells(trend, each.at), *cells)))
    return Table("", columns, rows)


def _figure(measurement: Measurement, metric: str, change: str | None) -> Cell:
    value, interval = measurement.value(metric), measurement.figures.interval(metric)
    if value is None:
        return Cell(DASH)
    tone: Tone = "" if change is None else "good" if change == "better" else "bad"
    return Cell(figure(metric, value), span(metric, interval) if interval else "", tone=tone)


def _cut_note(track: Track, shown: int) -> list[str]:
    if len(track.measurements) <= shown:
        return []
    return [
        _("Only the latest {count:,} runs are listed. The page's charts have all.", count=shown)
    ]


def _view(trend: Trend, track: Track, number: int, most_rows: int) -> Topic:
    titles = {each.at: _run_name(trend, each.at) for each in track.measurements}
    newest_first, tables = track.measurements[::-1][:most_rows], []
    starts = [0, *range(_RECENT_RUNS, len(newest_first), _RUNS_IN_A_TABLE)]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        part = newest_first[start:end]
        title = _("Runs #{first:d} to #{last:d}", first=part[-1].at + 1, last=part[0].at + 1)
        table = _runs_table(trend, part, list(track.tolerances))
        tables.append(replace(table, title=title, folded=start > 0))
    tables[-1].notes.extend(_cut_note(track, most_rows))
    charts = track_charts(trend, track, titles)
    return Topic(one_line(track.name, 100), f"c{number}", charts=charts, tables=tables)
