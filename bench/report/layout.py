"""Lays tables and sentences out in plain text, within a terminal's 100 columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import simple_separated_format, tabulate
from wcwidth import width, wrap

from bench.report.model import Remark, Table

WIDTH = 100


@dataclass(frozen=True)
class TextColumn:
    """One column, ready to print."""

    heading: str
    texts: list[str]
    left: bool = False

    @property
    def width(self) -> int:
        """A long heading takes several lines, broken between words."""
        longest_word = max(map(width, self.heading.split()), default=1)
        return max(min(longest_word, 14), width(self.heading) // 3, *map(width, self.texts))


def text_columns(table: Table) -> list[TextColumn]:
    return [
        TextColumn(column.label, [row.cells[i].inline for row in table.rows], column.words)
        for i, column in enumerate(table.columns)
    ]


def text_table(table: Table) -> str:
    """A table with its title and notes. If it must be split, its first column is repeated."""
    columns = text_columns(table)
    keys = 1 if columns[0].left else 0
    lines = [paragraph(table.title), grid(columns[:keys], columns[keys:])]
    return "\n".join(filter(None, [*lines, *map(paragraph, table.notes)]))


def fits(columns: Sequence[TextColumn], gap: int) -> bool:
    return sum(column.width + gap for column in columns) - gap <= WIDTH


def grid(keys: list[TextColumn], columns: list[TextColumn]) -> str:
    """Columns that do not fit go into a further table, which repeats the keys."""
    parts: list[list[TextColumn]] = [[]]
    for column in columns:
        if parts[-1] and not column.left and not fits([*keys, *parts[-1], column], 1):
            parts.append([])
        parts[-1].append(column)
    return "\n\n".join(_tabulate(keys + part) for part in parts)


def _tabulate(columns: list[TextColumn]) -> str:
    gap = 1 if fits(columns, 1) and not fits(columns, 2) else 2
    widths = [column.width for column in columns]
    while sum(widths) + gap * (len(widths) - 1) > WIDTH:  # the widest words wrap first
        widest = max(
            range(len(widths)), key=lambda i: (columns[i].left and widths[i] > 12, widths[i])
        )
        widths[widest] -= 1

    rules = list(widths)
    if gap == 1:  # the room that is left goes to the figures, from the narrowest
        for i in sorted(range(1, len(rules)), key=rules.__getitem__):
            rules[i] += not columns[i].left and sum(rules) + len(rules) <= WIDTH

    def lines(texts: Sequence[str], at_foot: bool = False) -> list[tuple[str, ...]]:
        cells = [wrap(t, w) if width(t) > w else [t] for t, w in zip(texts, widths, strict=True)]
        blanks = [[""] * (max(map(len, cells)) - len(cell)) for cell in cells]
        padded = [b + c if at_foot else c + b for c, b in zip(cells, blanks, strict=True)]
        return list(zip(*padded, strict=True))

    # Headings go in as rows, because tabulate pads real ones by two columns that we cannot spare.
    rows = [*lines([s.heading for s in columns], at_foot=True), tuple("-" * w for w in rules)]
    for texts in zip(*(column.texts for column in columns), strict=True):
        rows += lines(texts)
    return tabulate(
        rows,
        tablefmt=simple_separated_format(" " * gap),
        colalign=["left" if column.left else "right" for column in columns],
        disable_numparse=True,
    )


def paragraph(text: str, hang: str = "") -> str:
    return "\n".join(
        wrap(
            text,
            WIDTH,
            initial_indent=hang,
            subsequent_indent=" " * width(hang),
            break_on_hyphens=False,
        )
    )


def tagged(lines: Sequence[Remark]) -> str:
    indent = max((width(line.tag) for line in lines), default=0) + 2
    paragraphs = []
    for line in lines:
        tag = line.tag + " " * (indent - width(line.tag))
        if line.title:
            paragraphs.append(paragraph(line.title, tag))
        paragraphs.append(paragraph(line.text, " " * indent if line.title else tag))
    return "\n".join(paragraphs)


def blocks(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
