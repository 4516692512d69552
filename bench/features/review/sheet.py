"""The sheet that people fill in: written for any spreadsheet program, and read back as saved."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bench.errors import BadInput
from bench.files.tables import read_table
from bench.golden.item import Item
from bench.scoring.people import Opinion
from bench.store.reply import Reply

SUFFIXES = (".xlsx", ".csv")
MAX_CELL = 32_000  # a spreadsheet's cell holds little more
_WIDTHS = {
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
    rows = [list(_WIDTHS)]
    for key, item, reply in sample:
        expected = "(must be refused)" if item.must_refuse else "(not scored)"
        cells = {
            "question": item.query,
            "expected": "\nor: ".join(item.expected_answer or (expected,)),
            "answer": reply.answer,
            "retrieved": "\n\n".join(reply.contexts or reply.context_ids or ()),
            "id": item.id,
            "key": key,
        }
        rows.append([_fit(cells.get(name, "")) for name in _WIDTHS])
    return _csv(rows) if suffix == ".csv" else _xlsx(rows)


def _fit(text: str) -> str:
    text = _CONTROL.sub("", text)
    return text if len(text) <= MAX_CELL else text[:MAX_CELL] + " (cut short)"


def _csv(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    # Without the apostrophe, a cell could run as a formula, and 1/2 or 007 would change.
    risky = re.compile(r"\s*[=+\-@＝＋－＠]|[\d\W]+(?:[eE][\d\W]+)?$")
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [f"'{cell}" if risky.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def _xlsx(rows: list[list[str]]) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet("review")
        heading = book.add_format({"bold": True, "bottom": 1})
        text = book.add_format({"text_wrap": True, "valign": "top", "quote_prefix": True})
        blank = book.add_format({"valign": "top", "bg_color": "#FFF8DC", "border": 4})
        for number, row in enumerate(rows):
            for column, (name, cell) in enumerate(zip(_WIDTHS, row, strict=True)):
                if number and name in ("verdict", "rating", "note"):
                    sheet.write_blank(number, column, None, blank)
                else:
                    # The library would write "<r>...</r>" into the file as markup.
                    cell = f"{cell} " if cell.endswith("</r>") else cell
                    sheet.write_string(number, column, cell, text if number else heading)
            sheet.set_row(number, 90 if number else 18)
        for column, width in enumerate(_WIDTHS.values()):
            sheet.set_column(column, column, width)
        for name, choices in (("verdict", list(_OPINIONS)), ("rating", [1, 2, 3, 4, 5])):
            column = list(_WIDTHS).index(name)
            rule = {"validate": "list", "source": choices}
            sheet.data_validation(1, column, len(rows) - 1, column, rule)
        sheet.freeze_panes(1, 0)
    return data.getvalue()


def filled_rows(path: Path) -> Iterator[Filled]:
    """The rows that have a verdict, a rating or a note."""
    table = read_table(path, lambda name: name.lower() in ("key", "verdict", "rating", "note"))
    for row in table.rows:
        cells = {name.lower(): cell for name, cell in row.items()}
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
