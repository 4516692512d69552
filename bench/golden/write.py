"""Items as JSONL, CSV or XLSX that reads back as the same items."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput, GoldbenchError
from bench.files.replace import replace_file
from bench.files.sheets import csv_text, xlsx_bytes
from bench.golden.columns import OPTIONAL_FIELDS, claim, misspelt
from bench.golden.item import Item
from bench.golden.refusals import answers_reading
from bench.golden.spread import is_alternative, near_miss_column, numbered_field
from bench.golden.table import json_text, to_table

# In a run's copy, on rows that use OPTIONAL_FIELDS. Without it, those names are the user's own.
COPY_MARK = "goldbench_format"


def to_row(item: Item) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field in Item.__struct_fields__:
        value = getattr(item, field)
        if field in ("expected_answer", "updated_answer"):
            if value is not msgspec.UNSET:
                alone = value and len(value) == 1 and answers_reading(value) != "plain"
                row[field] = value[0] if alone else value
        elif field == "near_misses" and value:
            row[field] = [to_row(miss) for miss in value]
        elif field == "expected_tools" and value is not None:
            row[field] = list(value)
        elif value and field != "extra":
            row[field] = value
    filled = [field for field, value in row.items() if value]
    for name, value in item.extra.items():
        if name in OPTIONAL_FIELDS and name in row and row[name] == value:
            continue
        if _would_be_taken(name, filled):
            row.setdefault("extra", {})[name] = value
        else:
            row[name] = value
    return row


def _would_be_taken(name: str, fields: Collection[str]) -> bool:
    """Whether the reader would mistake a user's own field, beside these, for one of ours."""
    if name in ("extra", COPY_MARK) or near_miss_column(name):
        return True
    if field := numbered_field(name) or ("expected_answer" if is_alternative(name) else None):
        return field not in fields or name.lower().startswith(field)
    field, rank = claim(name) or (misspelt(name), 1)
    return field is not None and (rank == 0 or field not in fields)


def to_jsonl(items: Iterable[Item]) -> bytes:
    return b"".join(json_text(to_row(item)).encode() + b"\n" for item in items)


def to_copy(items: Iterable[Item]) -> bytes:
    """The JSONL that a run keeps, for `read_copy`."""
    lines = []
    for row in map(to_row, items):
        if any(
            field in one for one in (row, *row.get("near_misses", ())) for field in OPTIONAL_FIELDS
        ):
            row[COPY_MARK] = 2
        lines.append(json_text(row).encode() + b"\n")
    return b"".join(lines)


def require_new(path: Path, suffixes: Sequence[str] = (".jsonl",)) -> None:
    if path.suffix.lower() not in suffixes:
        raise BadInput(f"the name must end in {' or '.join(suffixes)}.", path)
    if os.path.lexists(path):
        raise BadInput("exists already, and is never overwritten. Choose another name.", path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", path) from None


def _encode(items: Sequence[Item], suffix: str) -> bytes:
    if suffix == ".jsonl":
        return to_jsonl(items)
    headings, rows = to_table([to_row(item) for item in items])
    if suffix == ".csv":
        return csv_text([headings, *rows]).encode()
    widths = {
        name: min(60, 2 + max(len(name), *(len(row[column].encode()) for row in rows)))
        for column, name in enumerate(headings)
    }
    return xlsx_bytes("golden", widths, rows)


def write_new(path: Path, items: Sequence[Item]) -> None:
    """Writes a whole file or none, and never over another. Its suffix says the format."""
    require_new(path, (".jsonl", ".csv", ".xlsx"))
    data = _encode(items, path.suffix.lower())
    try:
        replace_file(path, data)
    except OSError as error:
        raise GoldbenchError(f"{path}: cannot be written: {error.strerror}.") from None


def digest(items: Iterable[Item]) -> str:
    """Equal for two sets of the same items, whatever their order and file format."""
    each = (hashlib.sha256(msgspec.json.encode(item, order="sorted")).digest() for item in items)
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16]
