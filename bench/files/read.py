"""The one reader of a user's rows: JSONL, JSON, YAML, CSV, TSV, Parquet or a spreadsheet."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from bench.errors import BadInput
from bench.files.decoding import MAX_FILE_BYTES, AnyPath, read_noted_text
from bench.files.parquet import parquet_rows
from bench.files.rows import FileRow, FileRows, content_lines, json_tree, jsonl_rows
from bench.files.tables import Wanted, text_table, workbook_table

Layout = Callable[[Any, Path], list[FileRow]]  # finds the rows in a JSON or YAML document
Trim = Callable[[FileRow], FileRow]

MAX_ROWS = 10_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_NOT_READ = (".arrow", ".gz", ".zip", ".numbers", ".docx", ".pdf", ".pkl")


def listed_rows(tree: Any, path: Path) -> list[FileRow]:
    """The usual layout: a list of objects, bare or under one key, or a single object."""
    if isinstance(tree, FileRow):
        lists = [value for value in tree.values() if isinstance(value, list) and value]
        nested = [value for value in lists if isinstance(value[0], FileRow)]
        return listed_rows(nested[0], path) if len(nested) == 1 else [tree]
    if not isinstance(tree, list) or not all(isinstance(row, FileRow) for row in tree):
        raise BadInput('must hold a list of objects such as {"name": "value"}.', path)
    return tree


def read_rows(
    file: AnyPath,
    wanted: Wanted,
    *,
    sheet: str | None = None,
    layout: Layout = listed_rows,
    max_bytes: int = MAX_FILE_BYTES,
    max_rows: int = MAX_ROWS,
    trim: Trim | None = None,
) -> FileRows:
    """A file's rows. In a table, the header is the early row with the most `wanted` names.

    `trim` saves memory: it gives what is needed of each line of JSONL, as soon as that is read.
    """
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return workbook_table(path, wanted, sheet)
    if sheet is not None:
        raise BadInput("is not a spreadsheet, so it has no sheet to choose.", path)
    if suffix == ".parquet":
        return FileRows(layout(parquet_rows(path, max_bytes, max_rows), path))
    if suffix in _NOT_READ:
        formats = "JSONL, JSON, CSV, TSV, XLSX, Parquet or YAML"
        raise BadInput(f"{suffix} files are not read. Save it as {formats}.", path)
    text, notes = read_noted_text(path, max_bytes)
    if text.count("\n") > 3 * max_rows:  # a row may take several lines
        raise BadInput(f"is too long: the limit is {max_rows:,} rows.", path)
    found = _text_rows(_unfenced(text), path, wanted, layout, trim)
    found.notes[:0] = notes
    return found


def _text_rows(
    text: str, path: Path, wanted: Wanted, layout: Layout, trim: Trim | None
) -> FileRows:
    suffix = path.suffix.lower()
    opening = [line for _, line in islice(content_lines(text), 2)]
    if not opening:
        return FileRows([])
    if suffix in (".yaml", ".yml"):
        from bench.files.yaml_tree import yaml_documents

        return FileRows([row for tree in yaml_documents(text, path) for row in layout(tree, path)])
    says_json = suffix in (".json", ".jsonl", ".ndjson")
    if not says_json and (suffix in (".csv", ".tsv") or opening[0][0] not in "[{"):
        return text_table(text, path, wanted)
    # People save each kind of JSON under the other's name, so the first lines decide.
    if _is_one_document(opening, suffix):
        uncommented = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
        return FileRows(layout(json_tree(uncommented, path), path))
    blank_lines = len(re.findall(r"(?m)^[^\S\n]*\n", text))
    rows = [trim(row) if trim else row for row in jsonl_rows(text, path)]
    return FileRows(layout(rows, path), empty_rows=blank_lines)


def _is_one_document(opening: list[str], suffix: str) -> bool:
    first = opening[0]
    if first.startswith("[") or first == "{":
        return True
    if len(opening) > 1 and opening[1].startswith("{") and first.removesuffix(",").endswith("}"):
        return False
    return suffix not in (".jsonl", ".ndjson")


def _unfenced(text: str) -> str:
    """Text pasted from a chat, without the Markdown fence around it. Lines keep their numbers."""
    opening = re.match(r"\s*+(```\w*)[ \t]*\n", text)
    if opening is None or not text.rstrip().endswith("\n```"):
        return text
    return text[: opening.start(1)] + text[opening.end(1) :].rstrip().removesuffix("```")
