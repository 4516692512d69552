"""A spreadsheet's cells as the text that its author sees.

calamine reads the values. It passes on neither number formats nor failed formulas, so for XLSX
those are looked up here: 15% must not become 0.15, nor #REF! an empty cell that means "refuse".
"""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bench.errors import BadInput
from bench.files.decoding import MEGABYTE, AnyPath, read_bytes
from bench.files.rows import FileRows

MAX_UNPACKED_BYTES = 256 * MEGABYTE
MAX_CELLS = 10_000_000  # in the rectangle from A1 to the last value

_BUILT_IN_FORMATS = {
    "1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%",
    **dict.fromkeys(("5", "6", "37", "38", "41", "42"), "#,##0"),  # currency and accounting
    **dict.fromkeys(("7", "8", "39", "40", "43", "44"), "#,##0.00"),
}  # fmt: skip
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[_*].|\\[^%]|[\\\s$€£¥￥()]')
_DIGITS = re.compile(r"([#,0]*[#0])(?:\.([0#]+))?(%?)")
_LOST = "\0"  # starts the text of a cell whose value is missing; no real cell can hold it


class Workbook:
    def __init__(self, path: AnyPath) -> None:
        self.path = path
        data = io.BytesIO(read_bytes(path, MAX_UNPACKED_BYTES))
        with self._reading():
            self.archive = zipfile.ZipFile(data) if zipfile.is_zipfile(data) else None
            parts = self.archive.infolist() if self.archive else []
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // MEGABYTE
                raise BadInput(f"unpacks to over the limit of {limit} MB. Save it as CSV.", path)
            data.seek(0)
            self.book = CalamineWorkbook.from_filelike(data)
        self._is_ods = any(part.filename == "content.xml" for part in parts)
        sheets = [one for one in self.book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        self.names = [one.name for one in sheets]
        self.visible = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]

    def rows(self, name: str) -> list[tuple[int, list[str]]]:
        with self._reading():
            shown = dict(self._shown_otherwise(name))
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
            grid = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for (row, column), text in shown.items():
            grid.extend([] for _ in range(row + 1 - len(grid)))
            grid[row].extend([""] * (column + 1 - len(grid[row])))
            grid[row][column] = text
        # A cell merged downwards belongs to each of its rows. One merged across is a heading.
        filled = [any(cells) for cells in grid]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in range(top + 1, min(bottom + 1, len(grid))):
                if filled[row] and left < min(len(grid[top]), len(grid[row])):
                    grid[row][left] = grid[top][left]
        return list(enumerate(grid, 1))

    def refuse_lost_cells(self, sheet: str, table: FileRows, wanted: Callable[[str], int]) -> None:
        for row in table.rows:
            for name, cell in row.items():
                if cell.startswith(_LOST):
                    row[name] = ""
                    if wanted(name):
                        problem = f"in the sheet {sheet!r}, {name!r} {cell[1:]}"
                        raise BadInput(problem, self.path, row.line)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        damage = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
        try:
            yield
        except (*damage, LookupError, ValueError, OverflowError, RuntimeError) as error:
            raise BadInput(
                f"cannot be read as a spreadsheet ({error}). "
                "Save it again as .xlsx with no password, or as CSV.",
                self.path,
            ) from None

    def _part(self, name: str) -> ElementTree.Element:
        if self.archive is None or name not in self.archive.namelist():
            return ElementTree.Element("absent")
        return ElementTree.fromstring(self.archive.read(name))

    def _sheet_part(self, name: str) -> str | None:
        links = {one.get("Id"): one for one in self._part("xl/_rels/workbook.xml.rels")}
        for sheet in self._part("xl/workbook.xml").iterfind(".//{*}sheet"):
            if sheet.get("name") == name:
                [link] = (value for key, value in sheet.items() if key.endswith("}id"))
                return "xl/" + links[link].attrib["Target"].removeprefix("/").removeprefix("xl/")
        return None

    def _number_formats(self) -> dict[str, str]:
        styles = self._part("xl/styles.xml")
        codes = _BUILT_IN_FORMATS | {
            one.attrib["numFmtId"]: one.attrib["formatCode"]
            for one in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        used = styles.iterfind("{*}cellXfs/{*}xf")
        return {str(place): codes.get(xf.get("numFmtId", ""), "") for place, xf in enumerate(used)}

    def _shown_otherwise(self, name: str) -> Iterator[tuple[tuple[int, int], str]]:
        """Cells whose text is not their bare value. Also refuses a sheet too large to load."""
        if self.archive is None or (part := self._sheet_part(name)) is None:
            return
        formats = self._number_formats()
        height = width = 0
        for _, element in ElementTree.iterparse(self.archive.open(part)):
            if not element.tag.endswith("}row"):
                continue
            for cell in element:
                if len(cell) and (place := re.fullmatch(r"([A-Z]{1,3})(\d+)", cell.get("r", ""))):
                    row, column = int(place[2]), _column_number(place[1])
                    height, width = max(height, row), max(width, column)
                    if height * width > MAX_CELLS:
                        raise BadInput(
                            f"the sheet {name!r} reaches {place[0]}, past the limit of "
                            f"{MAX_CELLS:,} cells. Clear stray cells, or save it as CSV.",
                            self.path,
                        )
                    if text := _shown(cell, formats.get(cell.get("s", ""), "")):
                        yield (row - 1, column - 1), text
            element.clear()


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _shown(cell: ElementTree.Element, number_format: str) -> str | None:
    kind = cell.get("t", "n")
    if kind in ("s", "inlineStr", "str", "b", "d"):
        return None
    value = cell.findtext("{*}v")
    if kind == "e":
        return f"{_LOST}holds the error {value}. Fix its formula, or type the value."
    if not value:
        unsaved = f"{_LOST}is a formula with no saved result. Open the file and save it again."
        return None if cell.find("{*}f") is None else unsaved
    digits = _DIGITS.fullmatch(_DECORATION.sub("", number_format.split(";")[0]))
    if digits is None:
        return None
    whole, decimals, percent = digits.groups("")
    with localcontext(rounding=ROUND_HALF_UP):  # as spreadsheets round
        number = Decimal(f"{float(value):.15g}") * (100 if percent else 1)
        text = f"{number:z.{len(decimals)}f}"
    if percent:
        return f"{text}%"
    if re.fullmatch("00+", whole) and not decimals:
        return text.zfill(len(whole))
    return _text(float(text))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, datetime | time | timedelta):
        return re.sub(r"(\d:\d\d):00$", r"\1", str(value)).removeprefix("0")
    return str(value).replace("\r\n", "\n").strip()
