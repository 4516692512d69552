"""From a golden file of any format to its rows."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from bench.errors import BadInput
from bench.files.decoding import read_noted_text
from bench.files.rows import FileRow, FileRows, content_lines, json_tree, jsonl_text_rows, unfenced
from bench.files.tables import WORKBOOK_SUFFIXES, read_table, text_table
from bench.golden.beir import join_judgments
from bench.golden.columns import is_query, likeness
from bench.golden.layouts import rows_of

_FORMATS = "A golden set is a JSONL, JSON, CSV, TSV, XLSX or YAML file, or a BEIR folder."


def read_rows(path: Path, columns: Mapping[str, str], sheet: str | None) -> FileRows:
    if path.is_dir():
        if not (path / "queries.jsonl").is_file():
            raise BadInput(f"is a folder with no queries.jsonl. {_FORMATS}", path)
        path /= "queries.jsonl"
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return read_table(path, partial(likeness, given=columns), sheet)
    if suffix in (".parquet", ".arrow", ".gz", ".zip", ".numbers", ".docx", ".pdf", ".pkl"):
        raise BadInput(f"{suffix} files are not read. {_FORMATS}", path)
    text, notes = read_noted_text(path)
    table = _text_rows(unfenced(text), path, columns)
    if table.rows and {"query-id", "corpus-id"} <= table.rows[0].keys() and not columns:
        raise BadInput("holds BEIR's judgments. Give the queries.jsonl that they go with.", path)
    if "query" not in columns and _are_beir_queries(table.rows):
        table = join_judgments(table.rows, path, sheet)
    elif sheet is not None:
        raise BadInput("is not a spreadsheet, so it has no sheet to choose.", path)
    table.notes[:0] = notes
    return table


def _text_rows(text: str, path: Path, columns: Mapping[str, str]) -> FileRows:
    asks = partial(is_query, given=columns)
    suffix = path.suffix.lower()
    opening = [line for _, line in islice(content_lines(text), 2)]
    if not opening:
        return FileRows([])
    if suffix in (".yaml", ".yml"):
        from bench.files.yaml_tree import yaml_documents

        return FileRows(
            [r for tree in yaml_documents(text, path) for r in rows_of(tree, path, asks)]
        )
    says_json = suffix in (".json", ".jsonl", ".ndjson")
    if not says_json and (suffix in (".csv", ".tsv") or opening[0][0] not in "[{"):
        return text_table(text, path, partial(likeness, given=columns))
    # People save each kind of JSON under the other's name, so the first lines decide.
    if _is_one_document(opening, suffix):
        uncommented = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
        return FileRows(rows_of(json_tree(uncommented, path), path, asks))
    rows = [FileRow.at(line, row) for line, row in jsonl_text_rows(text, path)]
    return FileRows(rows_of(rows, path, asks))


def _is_one_document(opening: list[str], suffix: str) -> bool:
    first = opening[0]
    if first.startswith("[") or first == "{":
        return True
    if len(opening) > 1 and opening[1].startswith("{") and first.removesuffix(",").endswith("}"):
        return False
    return suffix not in (".jsonl", ".ndjson")


def _are_beir_queries(rows: list[FileRow]) -> bool:
    if not rows or not all("_id" in row and "text" in row for row in rows):
        return False
    return not any(is_query(name, {}) for name in rows[0])
