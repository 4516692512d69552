"""A golden set from a file, or from rows given in code."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.read import read_rows
from bench.files.rows import FileRow, FileRows, RowPlace
from bench.golden.beir import are_beir_queries, join_judgments
from bench.golden.columns import NAMES, OPTIONAL_FIELDS, field_of, how_to_map, is_query, likeness
from bench.golden.dialogues import turn_rows
from bench.golden.item import Item
from bench.golden.layouts import rows_of
from bench.golden.notes import reading_notes
from bench.golden.parse import Parser, is_row
from bench.golden.promptfoo import read_assertions
from bench.golden.write import COPY_MARK


class GoldenSet(Struct, frozen=True):
    items: list[Item]
    places: dict[str, RowPlace]  # by id; a near miss has the place of its item
    notes: list[str]  # what the reader decided, for the user to see
    doubtful: list[tuple[RowPlace, str]] = []  # answers that may be meant as refusals
    summary: str = ""  # describes it in place of its counts

    def describe(self) -> str:
        if self.summary:
            return self.summary
        count = len(self.items)
        parts = [f"{sum(item.must_refuse for item in self.items):,} to refuse"]
        if unscored := sum(item.expected_answer is UNSET for item in self.items):
            parts.append(f"{unscored:,} unscored")
        if drafts := sum(item.unreviewed for item in self.items):
            parts.append(f"{drafts:,} model-drafted and unreviewed")
        if dialogues := len({item.conversation for item in self.items} - {None}):
            turns = sum(item.conversation is not None for item in self.items)
            noun = "conversation" if dialogues == 1 else "conversations"
            parts.append(f"{turns:,} in {dialogues:,} {noun}")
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
    if "expected_answer" not in columns:
        found.notes += read_assertions(found.rows)
    rows = _turn_rows(found.rows, columns, cells=found.cells)
    if vectors is not None:
        from bench.golden.vectors import attach_vectors

        attach_vectors(rows, columns.get("vector"), vectors, path)
    _qualify_by_sheet(rows, columns)
    parser = Parser(rows, path, columns=columns, cells=found.cells)
    items = parser.items()
    places = {
        one.id: row.place
        for item, row in zip(items, rows, strict=True)
        for one in (item, *item.near_misses)
    }
    notes = found.notes + reading_notes(parser)
    if len(items) > 1 and all(item.must_refuse for item in items):
        notes.append(
            "Every item is one to refuse. If the answers are just not filled in, leave them "
            f"unscored: {how_to_map('expected_answer', '')}"
        )
    return GoldenSet(items, places, notes, parser.doubtful)


def read_copy(path: Path) -> list[Item]:
    """A run's own copy of its set. Nothing is guessed, so an old run keeps its meaning."""
    rows = read_rows(path, bool).rows
    if not rows:
        raise BadInput("holds no items. Restore it, or start a new run.", path)
    marks = [row.pop(COPY_MARK, None) for row in rows]
    fields = [field for field in NAMES if any(marks) or field not in OPTIONAL_FIELDS]
    return Parser(rows, path, exact=fields).items()


def _turn_rows(
    rows: list[FileRow], columns: Mapping[str, str], *, cells: bool = False
) -> list[FileRow]:
    asks = cache(partial(is_query, given=columns))
    return [turn for row in rows for turn in turn_rows(row, asks, cells=cells)]


def _qualify_by_sheet(rows: list[FileRow], columns: Mapping[str, str]) -> None:
    """Where each sheet numbers its rows or conversations anew, their names gain the sheet's."""
    if not rows[0].sheet:
        return
    for field in ("id", "conversation"):
        cells = [
            (row, name)
            for row in rows
            for name, cell in row.items()
            if cell and (name == columns.get(field) or field_of(name) == field)
        ]
        by_sheet = {(row.sheet, row[name]) for row, name in cells}
        if len({value for _, value in by_sheet}) < len(by_sheet):  # two sheets share a value
            for row, name in cells:
                row[name] = f"{row.sheet}-{row[name]}"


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
    parser = Parser(_turn_rows([FileRow.at(at, row) for at, row in enumerate(rows, 1)], {}))
    return GoldenSet(parser.items(), {}, reading_notes(parser))
