"""Lays tables and sentences out in plain text, within a terminal's 100 columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import simple_separated_format, tabulate
from wcwidth import width, wrap

from bench.report.messages import Line
from bench.report.model import Table

WIDTH = 100


@dataclass(frozen=True)
class TextColumn:
    """One column, ready to print."""

    heading: str
    texts: list[str]
    left: bool = False

    @property
    def width(self) -> int:
        """A heading may take two lines."""
        words = self.heading.split()
        halves = [(" ".join(words[:i]), " ".join(words[i:])) for i in range(len(words) + 1)]
        heading = min(max(map(width, pair)) for pair in halves)
        return max(1, heading, *map(width, self.texts))


def text_columns(table: Table) -> list[TextColumn]:
    return [
        TextColumn(column.label, [row.cells[i].inline for row in table.rows], column.words)
        for i, column in enumerate(table.columns)
    ]


def fits(columns: Sequence[TextColumn], gap: int) -> bool:
    return sum(strip.width + gap for strip in columns) - gap <= WIDTH


def grid(keys: list[TextColumn], columns: list[TextColumn]) -> str:
    """Columns that do not fit go into a further table, which repeats the keys."""
    parts: list[list[TextColumn]] = [[]]
    for strip in columns:
        if parts[-1] and not strip.left and not fits([*keys, *parts[-1], strip], 1):
            parts.append([])
        parts[-1].append(strip)
    return "\n\n".join(_tabulate(keys + part) for part in parts)


def _tabulate(columns: list[TextColumn]) -> str:
    gap = 1 if fits(columns, 1) and not fits(columns, 2) else 2
    widths = [strip.width for strip in columns]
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
    for texts in zip(*(strip.texts for strip in columns), strict=True):
        rows += lines(texts)
    return tabulate(
        rows,
        tablefmt=simple_separated_format(" " * gap),
        colalign=["left" if strip.left else "right" for strip in columns],
        disable_numparse=True,
    )


def paragraph(text: str, hang: str = "") -> str:
    return "\n".join(
        wrap(
            text,
            WIDTH,
            initial_indent=hang,
            subsequent_indent=" " * len(hang),
            break_on_hyphens=False,
        )
    )


def tagged(lines: Sequence[Line]) -> str:
    indent = max((len(line.tag) for line in lines), default=0) + 2
    return "\n".join(paragraph(line.text, line.tag.ljust(indent)) for line in lines)


def blocks(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
