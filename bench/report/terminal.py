"""The result of a run, or of scoring a file, as it is printed."""

from collections.abc import Sequence
from dataclasses import replace

from bench.report import breakdown, tables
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
from bench.report.messages import advice_lines, slo_lines, warning_lines
from bench.report.model import Cell, Remark, Row, Topic, gaps, merged
from bench.report.names import labels, setting_headings, setting_text
from bench.store.summary import MetricSet, Summary
from bench.text.escape import one_line


def render(summary: Summary, topics: Sequence[Topic] = ()) -> str:
    rows = tables.by_number(summary)
    return blocks(
        _headline(summary) if rows else "",
        *(
            text_table(merged(table, len(rows)))
            for table in tables.further(rows)
            if not table.folded
        ),
        *(blocks(*map(text_table, topic.tables), tagged(topic.remarks)) for topic in topics),
        tagged(advice_lines(summary)),
        tagged(slo_lines(summary)),
        tagged(warning_lines(summary)),
        paragraph(f"{summary.verdict.upper()}: {one_line(summary.reason)}"),
    )


def render_figures(figures: MetricSet) -> str:
    """The metrics of answers that were scored with no run."""
    metrics = breakdown.single_figures(figures)
    notes = ["(n) is a share's denominator."]
    for name, value, _interval in (row.cells for row in metrics.rows):
        if value.why:
            notes.append(f"Not measured ({name.text}): {value.why.rstrip('.')}.")
    shown = [replace(metrics, notes=notes), breakdown.confusion(figures)]
    shown.append(breakdown.query_types(figures))
    return blocks(*(text_table(table) for table in shown if table.rows))


def _headline(summary: Summary) -> str:
    configurations = summary.configurations
    table = tables.headline(tables.by_number(summary))

    # Errors are shown as a count of the requests, which then need not be said again.
    def brief(row: Row) -> Row:
        metrics = configurations[(row.number or 1) - 1].metrics
        requests = metrics.get("requests")
        errors = Cell(f"{figure('errors', metrics.get('errors'))}/{figure('requests', requests)}")
        cells = [
            replace(c, of=None) if c.of == requests and not c.unscored else c for c in row.cells
        ]
        if requests:
            cells[[column.metric for column in table.columns].index("error_rate")] = errors
        return Row(row.number, tuple(cells))

    table = replace(table, rows=[brief(row) for row in table.rows])
    figures = text_columns(table)
    number = (
        [TextColumn("#", [str(row.number) for row in table.rows])] if configurations[1:] else []
    )
    settings = [
        TextColumn(
            heading.replace("_", " "),
            [setting_text(c.settings[key]) if key in c.settings else DASH for c in configurations],
            left=True,
        )
        for key, heading in setting_headings(configurations).items()
    ]
    legend = ""
    if not settings or not fits(number + settings + figures, 1):
        named = enumerate(labels(configurations), 1)
        legend = tagged([Remark(f"#{n}", "", label) for n, label in named if number or settings])
        settings = []
    notes = [f"{table.notes[0]} (n) is a denominator.", *gaps(table, len(configurations))]
    return blocks(legend, "\n".join([grid(number, settings + figures), *map(paragraph, notes)]))
