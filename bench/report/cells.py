"""Builds the cells and tables that hold metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.report.format import figure, span, unit_of
from bench.report.model import Cell, Column, Link, Row, Table, Tone
from bench.report.names import listed, metric_title, numbered
from bench.store.summary import MetricSet
from bench.text.escape import one_line
from bench.text.language import _, translate


def words(text: str, limit: int = 300, tone: Tone = "") -> Cell:
    return Cell(one_line(text, limit), tone=tone)


def count_cell(count: int, listing: str, tone: Tone = "", **filters: object) -> Cell:
    """A count of replies, which links to them."""
    if not count:
        return Cell("0")
    link = Link(listing, {name: str(value) for name, value in filters.items()})
    return Cell(f"{count:,}", tone=tone, link=link)


def metric_column(metric: str) -> Column:
    return Column(metric_title(metric), metric)


def bound_sign(figures: MetricSet, metric: str) -> str:
    """Marks a time that includes the load generator's own lag."""
    return "≤" if figures.is_upper_bound(metric) else ""


def metric_cell(figures: MetricSet, metric: str) -> Cell:
    value = figures.metrics.get(metric)
    unscored = figures.unscored.get(metric, 0)
    if value is None:
        why = one_line(translate(figures.not_measured.get(metric, ""))).rstrip(".")
        return Cell(figure(metric, None), unscored=unscored, why=why)
    interval = figures.intervals.get(metric)
    return Cell(
        bound_sign(figures, metric) + figure(metric, value),
        interval=span(metric, interval) if interval else "",
        of=figures.samples.get(metric) if unit_of(metric) == "share" else None,
        unscored=unscored,
    )


def metric_table(title: str, rows: Mapping[int, MetricSet], metrics: Sequence[str]) -> Table:
    """A row for each configuration that has any of the metrics."""
    return Table(
        title,
        [metric_column(metric) for metric in metrics],
        [
            Row(number, tuple(metric_cell(figures, metric) for metric in metrics))
            for number, figures in rows.items()
            if any(metric in figures.metrics for metric in metrics)
        ],
    )


def named(table: Table, names: Mapping[int, str]) -> Table:
    """For the page: each row starts with its configuration, so that rows can be sorted."""
    table = replace(table, notes=table.notes + gaps(table, len(names)))
    if len(names) < 2:
        return table
    rows = [
        Row(row.number, (words(f"#{row.number} · {names[row.number or 1]}", 100), *row.cells))
        for row in table.rows
    ]
    return replace(
        table, columns=[Column(_("Configuration"), words=True), *table.columns], rows=rows
    )


def merged(table: Table, total: int) -> Table:
    """For text: configurations whose rows read the same share them."""
    table = replace(table, notes=table.notes + gaps(table, total))
    if total < 2:
        return table
    by_number: dict[int, list[tuple[Cell, ...]]] = {}
    for row in table.rows:
        cells = tuple(replace(cell, interval="") for cell in row.cells)
        by_number.setdefault(row.number or 0, []).append(cells)
    alike: dict[tuple[tuple[Cell, ...], ...], list[int]] = {}
    for n, lines in by_number.items():
        alike.setdefault(tuple(lines), []).append(n)
    rows = []
    for (first, *others), numbers in alike.items():
        rows.append(Row(None, (Cell(numbered(numbers, total).removeprefix("#")), *first)))
        rows += [Row(None, (Cell(""), *cells)) for cells in others]
    return replace(table, columns=[Column("#", words=True), *table.columns], rows=rows)


def gaps(table: Table, total: int) -> list[str]:
    """A sentence for each reason why a figure is a dash."""
    labels: dict[str, dict[str, None]] = {}
    numbers: dict[str, set[int]] = {}
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell.why:
                labels.setdefault(cell.why, {})[column.label] = None
                numbers.setdefault(cell.why, set()).add(row.number or 1)
    sentences = []
    for why, missing in labels.items():
        scope = [numbered(numbers[why], total)] if len(numbers[why]) < total else []
        if len(missing) < len(table.columns):
            scope.append(listed(list(missing)))
        if scope:
            sentences.append(_("Not measured ({scope}): {why}.", scope=": ".join(scope), why=why))
        else:
            sentences.append(_("Not measured: {why}.", why=why))
    return sentences
