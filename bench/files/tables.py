"""CSV, TSV and spreadsheets as people save them: the header is found, and every cell is text."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bench.errors import BadInput, suggest
from bench.files.decoding import MAX_FILE_BYTES, AnyPath
from bench.files.rows import MAX_COLUMNS, FileRow, FileRows
from bench.files.sheets import unguard

HEADER_WITHIN_ROWS = 50

Cells = tuple[int, list[str]]  # a row's line, and its cells
Wanted = Callable[[str], int]  # how much a cell looks like a column's name; 0 or False: not at all

_LINE = re.compile(r".*\n|.+")
_NO_SEPARATOR = "\x1f"
_AS_TEXT = re.compile(r'\A="([^"]*)"\Z')  # how exports keep Excel from making 7 of 007
_INVISIBLE = " \u200b\u200c\u200d\u200e\u200f\u2060\ufeff"  # pasted from web pages
_RULE = re.compile(r":?-+:?")  # under a Markdown table's header
_TOTAL = re.compile(r"((grand |sub)?totals?|合计|总计|小计)\W*(\d+\W*\w*)?", re.IGNORECASE)


def text_table(text: str, path: AnyPath, wanted: Wanted) -> FileRows:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = text.removesuffix("\x1a")
    separators = "\t,;|，" if Path(path).suffix.lower() == ".tsv" else ",\t;|，"
    if stated := re.match(r'"?sep=(.)"?.*', text, re.IGNORECASE):
        separators, text = stated[1], text[stated.end() :]
    top = text[: 1 << 20]
    headers = {mark: _find_header(_split(top, mark, path), wanted) for mark in separators}
    separator = max(headers, key=lambda mark: _strength(headers[mark], wanted))
    if len(headers[separator][1]) == 1:
        separator = _NO_SEPARATOR  # a list of questions, whose commas nobody quotes
    try:
        rows = list(_split(text, separator, path, strict=True))
    except BadInput:
        rows = _loosely_quoted(text, separator, path)
        if not rows:
            raise
    return _under_header(rows, path, wanted)


def _split(text: str, separator: str, path: AnyPath, *, strict: bool = False) -> Iterator[Cells]:
    lines = (found[0] for found in _LINE.finditer(text))  # StringIO takes 4 bytes a character
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [unguard(cell.strip()) for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            "a quote opens a cell in this row and does not close it. "
            'Put the whole cell in quotes, and write a quote inside it as "".',
            path,
            line,
        ) from None


def _loosely_quoted(text: str, separator: str, path: AnyPath) -> list[Cells]:
    """Typed tables pad their quoted cells with spaces, or start a bare cell with a quotation."""
    mark = re.escape(separator)
    cell = re.compile(rf'(?:^|(?<={mark})) *+("(?:[^"]|"")*+")([^{mark}\n]*+)', re.MULTILINE)

    def requote(found: re.Match[str]) -> str:
        if not found[2].strip():
            return found[1]
        if "\n" in found[1] or separator in found[1]:
            return found[0]  # a quote left open, which has swallowed other cells
        return '"' + found[0].replace('"', '""') + '"'

    with suppress(BadInput):
        return list(_split(cell.sub(requote, text), separator, path, strict=True))
    return []


def _strength(row: Cells, wanted: Wanted) -> tuple[int, int]:
    names = set(filter(None, row[1]))
    return sum(map(wanted, names)), len(names)


def _find_header(rows: Iterable[Cells], wanted: Wanted) -> Cells:
    early = list(islice((row for row in rows if any(row[1])), HEADER_WITHIN_ROWS))
    best = max(early, key=lambda row: _strength(row, wanted), default=(0, []))
    if not _strength(best, wanted)[0]:
        # No name is known. A title has one cell, so the first row with more is the likeliest.
        return next((row for row in early if _strength(row, wanted)[1] > 1), best)
    return best


def _under_header(rows: list[Cells], path: AnyPath, wanted: Wanted) -> FileRows:
    for _, cells in rows:
        cells[:] = map(_seen, cells)
    start, header = _find_header(rows, wanted)
    names = _column_names(header, path, start, wanted)
    empty = {name: "" for name, cell in zip(names, header, strict=True) if cell}
    if len(empty) > MAX_COLUMNS:
        raise BadInput(f"has over {MAX_COLUMNS:,} columns, which is the limit.", path, start)
    table = FileRows([], cells=True)
    if any(any(cells) for line, cells in rows if line < start):
        table.notes.append(f"Took line {start} as the header, and skipped what is above it.")
    body = [row for row in rows if row[0] > start and any(row[1]) and row[1] != header]
    table.empty_rows = sum(line > start and not any(cells) for line, cells in rows)
    if body and all(map(_RULE.fullmatch, filter(None, body[0][1]))):
        del body[0]
    if body and _is_total(body[-1][1]):
        table.notes.append(f"Skipped line {body.pop()[0]}, a row of totals.")
    comments = []
    for line, cells in body:
        if re.fullmatch(r"#(\s[^?？]*)?", cells[0]) and not any(cells[1:]):
            comments.append(str(line))
        elif any(cells[len(header) :]):
            raise BadInput(
                f"this row has {len(cells)} cells and the header has {len(header)}. "
                "Put quotes around a cell that holds the separator.",
                path,
                line,
            )
        else:
            filled = {name: cell for name, cell in zip(names, cells, strict=False) if cell}
            table.rows.append(FileRow.at(line, empty | filled))
    if comments:
        table.notes.append(f"Skipped lines that start with '# ': {', '.join(comments[:20])}.")
    return table


def _seen(cell: str) -> str:
    if cell.startswith('="'):
        return _AS_TEXT.sub(r"\1", cell)
    return cell if cell.strip(_INVISIBLE) else ""


def _is_total(cells: list[str]) -> bool:
    first, *rest = filter(None, cells)
    counts = all(re.fullmatch(r"[\d.,\s]+", cell) for cell in rest)
    return counts and not first.endswith(("?", "？")) and bool(_TOTAL.fullmatch(first))


def _column_names(header: list[str], path: AnyPath, line: int, wanted: Wanted) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.split())
        if name in names and wanted(name):
            raise BadInput(f"two columns are named {name!r}. Rename one.", path, line)
        names[f"{name or 'column'}_{place}" if not name or name in names else name] = None
    return list(names)


def workbook_table(path: AnyPath, wanted: Wanted, sheet: str | None) -> FileRows:
    """The rows of the sheets that `sheet` names or, without it, of those with the best header."""
    from bench.files.workbook import Workbook

    book = Workbook(path)
    names = book.visible if sheet is None else _named_sheets(sheet, book.names, path)
    sheets = {name: book.rows(name) for name in names}
    scores = {name: _strength(_find_header(rows, wanted), wanted) for name, rows in sheets.items()}
    filled = [name for name, (_, width) in scores.items() if width]
    best = max((score for score, _ in scores.values()), default=0)
    chosen = [name for name in filled if sheet is not None or scores[name][0] == best]
    if len(chosen) > 1 and not best:
        raise BadInput(
            f"the sheets {_quoted(chosen)} could each be the one to read. "
            "Say which, with --sheet NAME or, in a scenario, `sheet: NAME` beside the path.",
            path,
        )
    whole = FileRows([], cells=True)
    if others := [name for name in filled if name not in chosen]:
        noun = "sheets" if len(chosen) > 1 else "sheet"
        whole.notes.append(f"Read the {noun} {_quoted(chosen)}, and not {_quoted(others)}.")
    elif len(chosen) > 1:
        whole.notes.append(f"Read the sheets {_quoted(chosen)} as one. `sheet` chooses among them.")
    for name in chosen:
        table = _under_header(sheets[name], path, wanted)
        book.refuse_lost_cells(name, table, wanted)
        if len(chosen) > 1:
            table.notes = [f"In {name!r}: {note}" for note in table.notes]
            for row in table.rows:
                row.sheet = name
        whole.rows += table.rows
        whole.notes += table.notes
        whole.empty_rows += table.empty_rows
    return whole


def _named_sheets(typed: str, names: list[str], path: AnyPath) -> list[str]:
    """One sheet's name, or several with commas between them."""
    known = {name.strip().lower(): name for name in names}
    parts = [typed] if typed.strip().lower() in known else re.split("[,，]", typed)
    for part in parts:
        if part.strip().lower() not in known:
            raise BadInput(f"has no sheet {part.strip()!r}. {suggest(part, names)}", path)
    return [known[part.strip().lower()] for part in parts]


def _quoted(names: list[str]) -> str:
    return ", ".join(map(repr, names))
