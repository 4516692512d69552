"""A golden set from a file, or from rows given in code."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.read import read_rows
from bench.files.rows import FileRows
from bench.golden.beir import are_beir_queries, join_judgments
from bench.golden.columns import how_to_map, is_query, likeness
from bench.golden.item import Item
from bench.golden.layouts import rows_of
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
    found = _rows(Path(path), columns, sheet)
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


def _rows(path: Path, columns: Mapping[str, str], sheet: str | None) -> FileRows:
    if path.is_dir():
        if not (path / "queries.jsonl").is_file():
            raise BadInput(
                "is a folder with no queries.jsonl. Name a file, or a BEIR folder.", path
            )
        path /= "queries.jsonl"
    split = sheet if path.suffix.lower() == ".jsonl" else None  # of a BEIR set
    found = read_rows(
        path,
        partial(likeness, given=columns),
        sheet=None if split else sheet,
        layout=partial(rows_of, is_query=partial(is_query, given=columns)),
    )
    if found.rows and {"query-id", "corpus-id"} <= found.rows[0].keys() and not columns:
        raise BadInput("holds BEIR's judgments. Give the queries.jsonl that they go with.", path)
    if "query" not in columns and are_beir_queries(found.rows):
        return join_judgments(found.rows, path, split)
    if split:
        raise BadInput("is not a spreadsheet, so it has no sheet to choose.", path)
    return found


def parse_items(rows: Sequence[Mapping[str, Any]]) -> list[Item]:
    return parse_golden(rows).items


def parse_golden(rows: Sequence[Mapping[str, Any]]) -> GoldenSet:
    """Items given in code or in a request, under the same names and rules as in a file."""
    if not isinstance(rows, list | tuple) or not rows or not all(map(is_row, rows)):
        raise BadInput('give a list of items such as {"query": "...", "expected_answer": "..."}.')
    parser = Parser(rows, range(1, len(rows) + 1))
    return GoldenSet(parser.items(), {}, parser.notes())
