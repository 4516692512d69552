"""A golden set from a file, or from rows given in code."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.golden.columns import how_to_map
from bench.golden.formats import read_rows
from bench.golden.item import Item
from bench.golden.parse import Parser, is_row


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
    """Reads any format. `columns` maps our fields to the file's names; `vectors` is an .npy."""
    columns = columns or {}
    found = read_rows(Path(path), columns, sheet)
    if not found.rows:
        raise BadInput("holds no items. An item has a query and an expected_answer.", path)
    if vectors is not None:
        from bench.golden.vectors import attach_vectors

        attach_vectors(found.rows, columns.get("vector"), vectors, path)
    starts = [row.line for row in found.rows]
    parser = Parser(found.rows, starts, path, columns=columns, cells=found.cells)
    items = parser.items()
    lines = {
        one.id: line
        for item, line in zip(items, starts, strict=True)
        for one in (item, *item.near_misses)
    }
    notes = found.notes + parser.notes()
    if len(items) > 1 and all(item.must_refuse for item in items):
        notes.append(
            "Every item is one to refuse. If the answers are just not filled in, leave them "
            f"unscored: {how_to_map('expected_answer', '')}"
        )
    return GoldenSet(items, lines, notes)


def parse_items(rows: Sequence[Mapping[str, Any]]) -> list[Item]:
    return parse_golden(rows).items


def parse_golden(rows: Sequence[Mapping[str, Any]]) -> GoldenSet:
    """Items given in code or in a request, under the same names and rules as in a file."""
    if not isinstance(rows, list | tuple) or not rows or not all(map(is_row, rows)):
        raise BadInput('give a list of items such as {"query": "...", "expected_answer": "..."}.')
    parser = Parser(rows, range(1, len(rows) + 1))
    return GoldenSet(parser.items(), {}, parser.notes())
