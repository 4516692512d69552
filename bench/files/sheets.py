"""Writes CSV and XLSX files in which no text can run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

MAX_CELL = 32_000  # characters; Excel splits a row at a cell of more than 32,767

_BOM = "\ufeff"  # without it, Excel reads Chinese in the system's code page
_FORMULA = r"\s*[=+\-@＝＋－＠]"
_FORMULA_START = re.compile(_FORMULA)
_NUMBER_LIKE = re.compile(r"[\d\W]+(?:[eE][\d\W]+)?")
# An apostrophe that is closed again is a quotation mark: '--force' does what?
_GUARDED = re.compile(rf"'(?={_FORMULA})(?!.*'(?!\w))", re.DOTALL)


def guard(text: str, *, numbers: bool = False) -> str:
    """Text for a CSV cell, with an apostrophe in front if a spreadsheet would run it.

    `numbers` also guards text such as 007 and 1/2, which a spreadsheet would change.
    """
    if _FORMULA_START.match(text) or (numbers and _NUMBER_LIKE.fullmatch(text)):
        return "'" + text
    return text


def unguard(cell: str) -> str:
    """The text that `guard` kept from running as a formula."""
    return cell[1:] if _GUARDED.match(cell) else cell


def csv_text(rows: Iterable[Iterable[object]], *, numbers: bool = False) -> str:
    """A whole CSV file, with every text guarded."""
    out = io.StringIO()
    csv.writer(
        out, lineterminator="\n", quoting=csv.QUOTE_ALL if numbers else csv.QUOTE_MINIMAL
    ).writerows(
        [guard(cell, numbers=numbers) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return _BOM + out.getvalue()


def xlsx_bytes(
    name: str,
    widths: Mapping[str, int],
    rows: Sequence[Sequence[str]],
    *,
    inputs: Mapping[str, Sequence[str | int]] | None = None,
    row_height: int | None = None,
) -> bytes:
    """A workbook of one sheet, whose headings are the keys of `widths` and whose cells are text.

    `inputs` names the columns that a person fills in, each with the choices to offer, if any.
    """
    import xlsxwriter

    inputs = inputs or {}
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet(name)
        bold = book.add_format({"bold": True, "bottom": 1})
        text = book.add_format({"text_wrap": True, "valign": "top", "quote_prefix": True})
        blank = book.add_format({"valign": "top", "bg_color": "#FFF8DC", "border": 4})
        for column, (heading, width) in enumerate(widths.items()):
            sheet.set_column(column, column, width)
            sheet.write_string(0, column, _not_markup(heading), bold)
            if choices := inputs.get(heading):
                rule = {"validate": "list", "source": list(choices)}
                sheet.data_validation(1, column, len(rows), column, rule)
        for number, row in enumerate(rows, 1):
            sheet.set_row(number, row_height)
            for column, (heading, cell) in enumerate(zip(widths, row, strict=True)):
                if heading in inputs:
                    sheet.write_blank(number, column, None, blank)
                elif cell:
                    sheet.write_string(number, column, _not_markup(cell), text)
        sheet.freeze_panes(1, 0)
    return data.getvalue()


def _not_markup(cell: str) -> str:
    """XlsxWriter would put "<r>...</r>" into the file as markup."""
    return f"{cell} " if cell.endswith("</r>") else cell
