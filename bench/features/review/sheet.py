"""The sheet that people fill in: written for any spreadsheet program, and read back as saved."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bench.errors import BadInput
from bench.files.read import read_rows
from bench.files.sheets import MAX_CELL, csv_text, xlsx_bytes
from bench.golden.conversations import History, history_of
from bench.golden.item import Item
from bench.scoring.labels import Opinion
from bench.store.reply import Reply

SUFFIXES = (".xlsx", ".csv")
_WIDTHS = {
    "earlier turns": 50,
    "question": 40,
    "expected": 28,
    "answer": 60,
    "verdict": 12,
    "rating": 9,
    "note": 28,
    "retrieved": 80,
    "id": 14,
    "key": 20,
}
_OPINIONS: dict[Opinion, str] = {
    "right": "correct yes y true 1 ok pass ✓ ✔ √ 对 正确 是",
    "wrong": "incorrect no n false 0 fail x × ✗ ✘ 错 错误 不对 否",
    "refused": "refusal refuse 拒答 拒绝",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")


class Filled(Struct):
    line: int
    key: str
    verdict: Opinion | None
    rating: int | None
    note: str


def sheet_bytes(sample: Sequence[tuple[str, Item, Reply]], suffix: str) -> bytes:
    """The scorer's verdict is left off, so that it cannot lead the reader."""
    widths = dict(_WIDTHS)
    if not any(history_of(item) for _key, item, _reply in sample):
        del widths["earlier turns"]
    rows = []
    for key, item, reply in sample:
        expected = "(must be refused)" if item.must_refuse else "(not scored)"
        cells = {
            "earlier turns": _transcript(history_of(item)),
            "question": item.query,
            "expected": "\nor: ".join(item.expected_answer or (expected,)),
            "answer": reply.answer,
            "retrieved": "\n\n".join(reply.contexts or reply.context_ids or ()),
            "id": item.id,
            "key": key,
        }
        rows.append([_fit(cells.get(name, "")) for name in widths])
    if suffix == ".csv":
        return csv_text([widths, *rows], numbers=True).encode()
    inputs: dict[str, list[str | int]] = {"verdict": [*_OPINIONS], "rating": [1, 2, 3, 4, 5]}
    return xlsx_bytes("review", widths, rows, inputs=inputs | {"note": []}, row_height=90)


def _transcript(history: History) -> str:
    """Where a cell cannot hold it all, the latest turns matter most."""
    text = "\n".join(f"User: {turn.query}\nService: {turn.answer}" for turn in history)
    return text[-MAX_CELL:]


def _fit(text: str) -> str:
    text = _CONTROL.sub("", text)
    return text if len(text) <= MAX_CELL else text[:MAX_CELL] + " (cut short)"


def filled_rows(path: Path) -> Iterator[Filled]:
    """The rows that have a verdict, a rating or a note."""
    table = read_rows(path, lambda name: name.lower() in ("key", "verdict", "rating", "note"))
    for row in table.rows:
        cells = {name.lower(): str(cell or "") for name, cell in row.items()}
        if "key" not in cells or not cells.keys() & {"verdict", "rating"}:
            raise BadInput(
                "needs the column 'key', and 'verdict' or 'rating'. "
                "Fill in the sheet from `goldbench review export`, and keep its headings.",
                path,
            )
        verdict, rating = (
            unicodedata.normalize("NFKC", cells.get(name, "")).strip(" '.。\ufe0f").lower()
            for name in ("verdict", "rating")
        )
        opinion = next((o for o, also in _OPINIONS.items() if verdict in (o, *also.split())), None)
        if verdict and not opinion:
            problem = f"the verdict {cells['verdict'][:40]!r} is not right, wrong or refused."
            if not verdict.isascii() and path.suffix.lower() == ".csv":
                problem += " If that is not what you typed, save the sheet as CSV UTF-8 or XLSX."
            raise BadInput(problem, path, row.line)
        if rating and not re.fullmatch(r"[1-5]([.,]0+| ?/ ?5| ?分)?", rating):
            problem = f"the rating {cells['rating'][:40]!r} is not a whole number from 1 to 5."
            raise BadInput(problem, path, row.line)
        note = " ".join(cells.get("note", "").split())[:500]
        if verdict or rating or note:
            yield Filled(row.line, cells["key"], opinion, int(rating[0]) if rating else None, note)
