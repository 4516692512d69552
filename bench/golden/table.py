"""A golden set as a table that people can edit, with JSON only where plain text will not do."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from bench.golden import values
from bench.golden.item import Item
from bench.golden.parse import NOT_SCORED
from bench.golden.refusals import answers_reading
from bench.golden.spread import near_miss_column

_FIRST_COLUMNS = ("id", "conversation", "turn", "query", "expected_answer")


def json_text(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def to_table(rows: Sequence[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The headings, and a row of text for each item's row of JSONL."""
    # An empty cell reads back as "", so only a text that every item has gets its own column.
    own = {
        name
        for name in rows[0]
        if name not in (*Item.__struct_fields__, "")
        and name == " ".join(name.split())
        and all(isinstance(row.get(name), str) and row[name] == row[name].strip() for row in rows)
    }
    scored = any(
        "expected_answer" in one for row in rows for one in (row, *row.get("near_misses", ()))
    )
    table = [_cells(row, own, scored=scored) for row in rows]
    names = dict.fromkeys(name for cells in table for name in cells)
    headings = sorted(names, key=_column_order)
    return headings, [[cells.get(name, "") for name in headings] for cells in table]


def _column_order(name: str) -> tuple[int, int]:
    """The main fields, an item's other fields, the near misses, and then the user's own."""
    stem = re.sub(r"_\d+$", "", name)
    if stem in _FIRST_COLUMNS:
        return 0, _FIRST_COLUMNS.index(stem)
    if part := near_miss_column(name):
        return 2, part[0]
    return (1 if name in Item.__struct_fields__ and name != "extra" else 3), 0


def _cells(
    row: dict[str, Any], own: Collection[str], *, scored: bool, near_miss: bool = False
) -> dict[str, str]:
    cells: dict[str, str] = {}
    extra = dict(row.get("extra", {}))
    for name, value in row.items():
        if name == "near_misses":
            cells |= _near_miss_cells(value, scored=scored)
        elif name == "expected_answer" and isinstance(value, tuple) and _are_plain(value):
            spread = not near_miss and answers_reading(value) != "plain"
            cells[name] = value[0] if spread else json_text(value)
            for number, phrase in enumerate(value[1:] if spread else (), 2):
                cells[f"{name}_{number}"] = phrase
        elif name in own:
            cells[name] = value
        elif name not in Item.__struct_fields__:
            extra[name] = value
        elif name != "extra":
            cells[name] = _cell(name, value)
    if scored:
        cells.setdefault("expected_answer", NOT_SCORED)
    if "expected_tools" in row and cells.get("expected_answer") == "":
        cells["expected_answer"] = "[]"  # beside tools, an empty answer is not scored
    if extra:
        cells["extra"] = json_text(extra)
    return cells


def _near_miss_cells(misses: list[dict[str, Any]], *, scored: bool) -> dict[str, str]:
    suffixes = {"query": "", "expected_answer": "_answer"}
    return {
        f"near_miss_{number}{suffixes.get(field, f'_{field}')}": cell
        for number, miss in enumerate(misses, 1)
        for field, cell in _cells(miss, (), scored=scored, near_miss=True).items()
    }


def _are_plain(entries: Sequence[str], separator: str = r"[|\n]") -> bool:
    """Whether a list can be written without JSON."""
    awkward = rf"{separator}|^[\[{{]|[\x00-\x09\x0b-\x1f]"
    return not any(entry == NOT_SCORED or re.search(awkward, entry) for entry in entries)


def _cell(field: str, value: Any) -> str:
    if value is None:
        return "" if field == "expected_answer" else "[]"
    if isinstance(value, str) and field in ("expected_answer", "updated_answer", "query_type"):
        return value if _are_plain([value], r"\|") else json_text([value])
    if isinstance(value, str | int):
        return str(value)
    separator = values.SEPARATORS.get(field) if value and field != "vector" else None
    if separator and _are_plain(value, f"{separator}|[,，、]"):
        return " | ".join(value)
    return json_text(value)
