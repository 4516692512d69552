"""Items as our own JSONL, which reads back as the same items."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput, GoldbenchError
from bench.golden.columns import claim, misspelt
from bench.golden.item import Item


def to_row(item: Item) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field in Item.__struct_fields__:
        value = getattr(item, field)
        if field in ("expected_answer", "updated_answer"):
            if value is not msgspec.UNSET:
                row[field] = value[0] if value and len(value) == 1 else value
        elif value and field not in ("extra", "expected_tools"):  # `extra` has those as given
            row[field] = [to_row(miss) for miss in value] if field == "near_misses" else value
    for name, value in item.extra.items():
        if _would_be_taken(name, row):
            row.setdefault("extra", {})[name] = value
        else:
            row[name] = value
    return row


def _would_be_taken(name: str, row: dict[str, Any]) -> bool:
    """Whether the reader would mistake a user's own field, at the top level, for one of ours."""
    field, rank = claim(name) or (misspelt(name), 1)
    if field == "expected_tools":
        return False
    return name == "extra" or (field is not None and (rank == 0 or field not in row))


def to_jsonl(items: Iterable[Item]) -> bytes:
    return b"".join(
        msgspec.json.format(msgspec.json.encode(to_row(item)), indent=0) + b"\n" for item in items
    )


def require_new(path: Path) -> None:
    if path.suffix.lower() != ".jsonl":
        raise BadInput("the set is written as JSONL, so its name must end in .jsonl.", path)
    if os.path.lexists(path):
        raise BadInput("exists already, and is never overwritten. Choose another name.", path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", path) from None


def write_new(path: Path, items: Iterable[Item]) -> None:
    """Writes a whole file or none, and never over another."""
    require_new(path)
    data = to_jsonl(items)
    try:
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        if not isinstance(error, FileExistsError):
            path.unlink(missing_ok=True)
        raise GoldbenchError(f"{path}: cannot be written: {error.strerror}.") from None


def digest(items: Iterable[Item]) -> str:
    """Equal for two sets of the same items, whatever their order and file format."""
    each = (hashlib.sha256(msgspec.json.encode(item, order="sorted")).digest() for item in items)
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16]
