"""The result of a run, or of scoring a file, as it is printed."""

from dataclasses import replace

from bench.report import breakdown, tables
from bench.report.capacity import capacity, capacity_trials
from bench.report.format import DASH, figure
from bench.report.layout import TextColumn, blocks, fits, grid, paragraph, tagged, text_columns
from bench.report.messages import Line, advice_lines, slo_lines, warning_lines
from bench.report.model import Cell, Row, Table, gaps, merged
from bench.report.names import labels, setting_headings, setting_text
from bench.store.summary import MetricSet, Summary
from bench.text.escape import one_line


def render(summary: Summary) -> str:
    rows = tables.by_number(summary)
    further = [
        tables.cache(rows),
        tables.repeats(rows),
        tables.cache_risks(rows),
        tables.retrieval(rows),
        tables.load_stages(rows),
        tables.time_by_stage(rows),
        tables.quality_change(rows),
        tables.under_load(rows),
        tables.causes(rows),
        tables.errors(rows),
        capacity_trials(summary),
        capacity(summary),
    ]
    return blocks(
        _headline(summary) if rows else "",
        *(_further(table, len(rows)) for table in further if table.rows),
        tagged(advice_lines(summary)),
        tagged(slo_lines(summary)),
        tagged(warning_lines(summary)),
        paragraph(f"{summary.verdict.upper()}: {one_line(summary.reason)}"),
    )


def render_figures(figures: MetricSet) -> str:
    """For answers that were scored with no run."""
    metrics = breakdown.single_figures(figures)
    reasons = [
        f"Not measured ({row.cells[0].text}): {row.cells[1].why.rstrip('.')}."
        for row in metrics.rows
        if row.cells[1].why
    ]
    return blocks(
        "\n".join(
            [
                grid([], text_columns(metrics)),
                "(n) is a share's denominator.",
                *map(paragraph, reasons),
            ]
        ),
        *(
            "\n".join(
                [
                    grid(text_columns(table)[:1], text_columns(table)[1:]),
                    *map(paragraph, table.notes),
                ]
            )
            for table in (breakdown.confusion(figures), breakdown.query_types(figures))
            if table.rows
        ),
    )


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
        legend = tagged([Line(f"#{n}", "", label) for n, label in named if number or settings])
        settings = []
    notes = [f"{table.notes[0]} (n) is a denominator.", *gaps(table, len(configurations))]
    return blocks(legend, "\n".join([grid(number, settings + figures), *map(paragraph, notes)]))


def _further(table: Table, total: int) -> str:
    rows = [Row(r.number, tuple(replace(c, interval="") for c in r.cells)) for r in table.rows]
    table = merged(replace(table, rows=rows), total)
    columns, keys = text_columns(table), int(total > 1)
    text = grid(columns[:keys], columns[keys:])
    return "\n".join([table.title, text, *map(paragraph, table.notes)])
