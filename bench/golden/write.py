"""Items as our own JSONL, which reads back as the same items."""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec

from bench.golden.columns import claim, misspelt
from bench.golden.item import Item


def to_row(item: Item) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field in Item.__struct_fields__:
        value = getattr(item, field)
        if field in ("expected_answer", "updated_answer"):
            if value is not msgspec.UNSET:
                row[field] = value[0] if value and len(value) == 1 else value
        elif value and field != "extra":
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
    return name == "extra" or (field is not None and (rank == 0 or field not in row))


def to_jsonl(items: Iterable[Item]) -> bytes:
    return b"".join(
        msgspec.json.format(msgspec.json.encode(to_row(item)), indent=0) + b"\n" for item in items
    )


def digest(items: Iterable[Item]) -> str:
    """Equal for two sets of the same items, whatever their order and file format."""
    each = (hashlib.sha256(msgspec.json.encode(item, order="sorted")).digest() for item in items)
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16]
