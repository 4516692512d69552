"""JSON and JSONL files, as objects that know their line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from msgspec import Struct

from bench.errors import BadInput
from bench.files.decoding import AnyPath

MAX_COLUMNS = 1000

_HALF_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')
_LINE = re.compile(r"^.*$", re.MULTILINE)


class RowPlace(NamedTuple):
    line: int
    sheet: str | None = None  # only where several sheets were read

    def __str__(self) -> str:
        return f"{self.line} of {self.sheet!r}" if self.sheet else str(self.line)


class FileRow(dict[str, Any]):
    """A mapping from a file, and where it starts."""

    __slots__ = ("line", "sheet")
    line: int
    sheet: str | None

    @classmethod
    def at(cls, line: int, fields: Any, sheet: str | None = None) -> "FileRow":
        row = cls(fields)
        row.line, row.sheet = line, sheet
        return row

    @property
    def place(self) -> RowPlace:
        return RowPlace(self.line, self.sheet)

    def with_fields(self, fields: Any) -> "FileRow":
        """Another row at the same place."""
        return FileRow.at(self.line, fields, self.sheet)


class FileRows(Struct):
    """What a file of any format holds."""

    rows: list[FileRow]
    notes: list[str] = []  # what the reader decided, for the user to see
    cells: bool = False  # every value is a cell's text, and an empty one is ""
    empty_rows: int = 0  # how many were skipped


def jsonl_rows(text: str, path: AnyPath) -> Iterator[FileRow]:
    """The object on each line. Blank lines and `#` or `//` comments are skipped."""
    for number, line in content_lines(text):
        value = _decode(_PLAIN, line.removesuffix(","), path, number)
        if not isinstance(value, dict):
            raise BadInput('each line must be one JSON object: {"name": "value"}.', path, number)
        yield FileRow.at(number, value)


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, found in enumerate(_LINE.finditer(text), 1):
        # Files joined with `cat` keep a byte-order mark at each seam.
        line = found[0].lstrip("\ufeff").strip()
        if line and not line.startswith(("#", "//")):
            yield number, line


def json_tree(text: str, path: AnyPath) -> Any:
    """A whole JSON document, whose objects are rows."""
    lines = _opening_lines(text)
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: FileRow.at(next(lines), _unique(pairs)),
        parse_constant=_no_constant,
        strict=False,
    )
    return _decode(decoder, text, path, None)


def _opening_lines(text: str) -> Iterator[int]:
    """The first line of each object, in the order that they close and the decoder builds them."""
    line, counted, opened = 1, 0, []
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            line += text.count("\n", counted, token.start())
            counted = token.start()
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name!r} is given twice in one object. Keep one")
    return fields


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value. Write null for none")


_PLAIN = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant, strict=False)


def _decode(decoder: json.JSONDecoder, text: str, path: AnyPath, line: int | None) -> Any:
    try:
        value = decoder.decode(text)
        if _HALF_CHARACTER.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        near = text[max(0, error.pos - 20) : error.pos + 20].strip()
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}, near {near!r}"
        if re.search(r",\s*[\]}]$", text[max(0, error.pos - 200) : error.pos + 1]):
            problem += ". Remove the comma before the closing bracket"
        raise BadInput(f"not valid JSON: {problem}.", path, line or error.lineno) from None
    except UnicodeEncodeError:
        raise BadInput("a \\uD800-\\uDFFF escape lacks its other half.", path, line) from None
    except ValueError as error:
        raise BadInput(f"{error}.", path, line) from None
    except RecursionError:
        raise BadInput("the JSON is nested too deeply.", path, line) from None
    return value
