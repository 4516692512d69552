"""What a report is made of. The terminal, Markdown and HTML each lay it out their own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bench.report.format import figure, span, unit_of
from bench.report.geometry import Chart
from bench.report.names import metric_title, numbered
from bench.store.summary import MetricSet
from bench.text.escape import one_line

Tone = Literal["", "good", "bad", "warn"]


@dataclass(frozen=True)
class IntervalBar:
    """A difference as percentages of its own scale, on which no change is 50."""

    middle: float
    low: float
    high: float
    tolerance: float | None


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    of: int | None = None  # a share's denominator
    unscored: int = 0
    why: str = ""  # it was not measured
    tone: Tone = ""
    metric: str = ""  # that the text names
    bar: IntervalBar | None = None

    @property
    def basis(self) -> str:
        if self.of is None:
            return f"{self.unscored:,} unscored" if self.unscored else ""
        if self.unscored:
            return f"{self.of:,} of {self.of + self.unscored:,} scored"
        return f"n={self.of:,}"

    @property
    def inline(self) -> str:
        return f"{self.text} ({self.basis.removeprefix('n=')})" if self.basis else self.text


@dataclass(frozen=True)
class Column:
    label: str
    metric: str = ""  # whose definition explains it
    words: bool = False  # text, not figures


@dataclass(frozen=True)
class Row:
    number: int | None  # of the configuration that it is about
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    folded: bool = False  # on the page
    cards: bool = False  # on a phone, each row becomes a card


@dataclass(frozen=True)
class Remark:
    """A sentence with a one-word label, such as a warning."""

    tag: str
    tone: Tone
    text: str


@dataclass(frozen=True)
class ListedReply:
    question: str
    tag: str
    aside: str
    shown: list[tuple[str, str]]  # label and text
    folded: list[tuple[str, str]]
    tone: Tone = "bad"


@dataclass(frozen=True)
class Listing:
    title: str
    entries: list[ListedReply]
    total: int
    source: str  # where those that did not fit can be found


@dataclass(frozen=True)
class Topic:
    """One section of a report. The terminal and Markdown show its remarks and tables."""

    title: str
    anchor: str = ""  # with one, the page's navigation links to it
    remarks: Sequence[Remark] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    views: Sequence["Topic"] = ()  # the page shows one of these at a time
    opened: str = ""  # the anchor of the view that is shown first

    def __bool__(self) -> bool:
        return any((self.remarks, self.tables, self.charts, self.listings, self.views))


def metric_cell(figures: MetricSet, metric: str) -> Cell:
    value = figures.metrics.get(metric)
    unscored = figures.unscored.get(metric, 0)
    if value is None:
        why = one_line(figures.not_measured.get(metric, ""))
        return Cell(figure(metric, None), unscored=unscored, why=why)
    interval = figures.intervals.get(metric)
    return Cell(
        figure(metric, value),
        interval=span(metric, interval) if interval else "",
        of=figures.samples.get(metric) if unit_of(metric) == "share" else None,
        unscored=unscored,
    )


def metric_table(title: str, rows: Mapping[int, MetricSet], metrics: Sequence[str]) -> Table:
    """A row for each configuration that has any of the metrics."""
    return Table(
        title,
        [Column(metric_title(metric), metric) for metric in metrics],
        [
            Row(number, tuple(metric_cell(figures, metric) for metric in metrics))
            for number, figures in rows.items()
            if any(metric in figures.metrics for metric in metrics)
        ],
    )


def words(text: str, limit: int = 300, tone: Tone = "") -> Cell:
    return Cell(one_line(text, limit), tone=tone)


def merged(table: Table, total: int, names: Mapping[int, str] | None = None) -> Table:
    """Names each row's configuration in a column. Those whose rows read the same share them."""
    by_number: dict[int, list[tuple[Cell, ...]]] = {}
    for row in table.rows:
        by_number.setdefault(row.number or 0, []).append(row.cells)
    alike: dict[tuple[tuple[Cell, ...], ...], list[int]] = {}
    for n, lines in by_number.items():
        alike.setdefault(tuple(lines), []).append(n)

    headings = [] if total < 2 else ["#", "configuration"] if names else ["#"]
    if len(alike) == 1 and len(by_number) == total:
        headings = headings[:1]
    rows = []
    for shared, numbers in alike.items():
        name = names.get(numbers[0], "") if names and len(numbers) == 1 else ""
        who = [numbered(numbers, total).removeprefix("#"), one_line(name, 100)]
        for i, cells in enumerate(shared):
            keys = (Cell("" if i else text) for text in who[: len(headings)])
            rows.append(Row(None, (*keys, *cells)))
    columns = [*(Column(heading, words=True) for heading in headings), *table.columns]
    return replace(table, columns=columns, rows=rows, notes=table.notes + gaps(table, total))


def gaps(table: Table, total: int) -> list[str]:
    """A sentence for each reason why a figure is a dash."""
    reasons: dict[str, tuple[dict[str, None], set[int]]] = {}
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell.why:
                names, numbers = reasons.setdefault(cell.why, ({}, set()))
                names[column.label] = None
                numbers.update([row.number] if row.number and total > 1 else [])
    sentences = []
    for why, (names, numbers) in reasons.items():
        where = f" in {numbered(numbers, total)}" if numbers else ""
        what = "" if len(names) == len(table.columns) else f" ({', '.join(names)})"
        sentences.append(f"Not measured{where}{what}: {why.rstrip('.')}.")
    return sentences
