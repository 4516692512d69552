"""A golden set from a file, or from rows given in code."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import UNSET, Struct

from bench.errors import BadInput
from bench.golden.item import Item
from bench.golden.parse import Parser, is_row
from bench.golden.rows import jsonl_rows
from bench.golden.text import AnyPath


class GoldenSet(Struct, frozen=True):
    items: list[Item]
    lines: dict[str, int]  # by id; a near miss has the line of its item
    notes: list[str]  # what the reader decided, for the user to see

    def describe(self) -> str:
        count = len(self.items)
        parts = [f"{sum(item.must_refuse for item in self.items):,} to refuse"]
        if unscored := sum(item.expected_answer is UNSET for item in self.items):
            parts.append(f"{unscored:,} unscored")
        if drafts := sum(item.unreviewed for item in self.items):
            parts.append(f"{drafts:,} model-drafted and unreviewed")
        return f"{count:,} {'item' if count == 1 else 'items'}: {', '.join(parts)}"


def read_golden(
    path: AnyPath,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    vectors: AnyPath | None = None,
) -> GoldenSet:
    found = list(jsonl_rows(path))
    if not found:
        raise BadInput("holds no items.", path)
    parser = Parser([row for _, row in found], [line for line, _ in found], path, columns=columns)
    items = parser.items()
    lines = {
        one.id: line
        for item, line in zip(items, parser.lines, strict=True)
        for one in (item, *item.near_misses)
    }
    return GoldenSet(items, lines, parser.notes())


def parse_items(rows: Sequence[Mapping[str, Any]]) -> list[Item]:
    """Items given in code or in a request, under the same names and rules as in a file."""
    if not isinstance(rows, list | tuple) or not rows or not all(map(is_row, rows)):
        raise BadInput('give a list of items such as {"query": "...", "expected_answer": "..."}.')
    return Parser(rows, range(1, len(rows) + 1)).items()
