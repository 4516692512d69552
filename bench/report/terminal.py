"""The result of a run, or of scoring a file, as it is printed."""

from collections.abc import Sequence
from dataclasses import replace

from bench.report import breakdown, messages, tables
from bench.report.cells import gaps, merged
from bench.report.format import DASH, figure
from bench.report.layout import (
    TextColumn,
    blocks,
    fits,
    grid,
    paragraph,
    tagged,
    text_columns,
    text_table,
)
from bench.report.model import Cell, Opening, Remark, Row, Topic
from bench.report.names import labelled, labels, setting_headings, setting_text, stored
from bench.report.opening import opening_of
from bench.store.summary import MetricSet, Summary
from bench.text.language import _


def render(summary: Summary, topics: Sequence[Topic] = ()) -> str:
    """The verdict is also the last line, which is what stays on the screen."""
    rows, opening = tables.by_number(summary), opening_of(summary, topics)
    further = [merged(table, len(rows)) for table in tables.further(rows) if not table.folded]
    return blocks(
        render_opening(opening),
        *(blocks(*map(text_table, topic.tables), tagged(topic.remarks)) for topic in topics),
        _main_table(summary) if rows else "",
        *map(text_table, further),
        tagged(messages.finding_remarks(summary)),
        tagged(messages.slo_remarks(summary)),
        tagged(messages.warning_remarks(summary, ["note"])),
        paragraph(labelled(opening.label, stored(summary.reason))),
    )


def render_opening(opening: Opening) -> str:
    lines = [
        Remark("" if place else heading, "", text)
        for heading, texts in opening.parts
        for place, text in enumerate(texts)
    ]
    headline = paragraph(opening.headline, f"{opening.label}  ")
    return blocks(headline, tagged(lines), tagged(opening.cautions))


def render_figures(figures: MetricSet) -> str:
    """The metrics of answers that were scored with no run."""
    metrics = breakdown.single_figures(figures)
    notes = [_("(n) is the number of replies that a share rests on.")]
    for name, value, _interval in (row.cells for row in metrics.rows):
        if value.why:
            notes.append(_("Not measured ({scope}): {why}.", scope=name.text, why=value.why))
    shown = [
        replace(metrics, title="", notes=notes),
        breakdown.confusion(figures),
        breakdown.query_types(figures),
    ]
    return blocks(*(text_table(table) for table in shown if table.rows))


def _main_table(summary: Summary) -> str:
    """The settings are columns if they fit, and else a key above the table."""
    configurations = summary.configurations
    table = tables.headline(tables.by_number(summary))
    errors_at = [column.metric for column in table.columns].index("error_rate")

    def brief(row: Row) -> Row:
        """Errors are shown as a count of the requests, which then need not be said again."""
        metrics = configurations[(row.number or 1) - 1].metrics
        requests = metrics.get("requests")
        cells = [
            replace(c, of=None) if c.of == requests and not c.unscored else c for c in row.cells
        ]
        if requests:
            errors = figure("errors", metrics.get("errors"))
            cells[errors_at] = Cell(f"{errors}/{figure('requests', requests)}")
        return Row(row.number, tuple(cells))

    table = replace(table, rows=[brief(row) for row in table.rows])
    figures, numbers = text_columns(table), []
    if len(configurations) > 1:
        numbers.append(TextColumn("#", [str(row.number) for row in table.rows]))
    settings = [
        TextColumn(
            heading.replace("_", " "),
            [setting_text(c.settings[key]) if key in c.settings else DASH for c in configurations],
            left=True,
        )
        for key, heading in setting_headings(configurations).items()
    ]
    key = ""
    if (numbers or settings) and not (settings and fits(numbers + settings + figures, 1)):
        key = tagged([Remark(f"#{n}", "", label) for n, label in labels(configurations).items()])
        settings = []
    notes = [*table.notes, _("(n) is the number of replies that a share rests on.")]
    notes += gaps(table, len(configurations))
    return blocks(key, "\n".join([grid(numbers, settings + figures), *map(paragraph, notes)]))
