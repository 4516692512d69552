"""Reads a timestamped query log: JSONL, or CSV with a header."""

import csv
import io
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput
from bench.files.decoding import MEGABYTE, read_text

MAX_BYTES = 200 * MEGABYTE
MAX_QUERIES = 1_000_000
TIME_FIELDS = ("timestamp", "time", "@timestamp", "ts", "at", "offset", "时间")
QUERY_FIELDS = ("query", "question", "prompt", "问题")


class QueryLog(msgspec.Struct, frozen=True):
    offsets: list[float]  # seconds after the first query, in order
    queries: list[str]


def read_log(path: str) -> QueryLog:
    file = Path(path)
    if not file.is_file():
        raise BadInput("a query log must be a file of JSONL or CSV.", path)
    stat = file.stat()
    return _read_once(file, stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=1)  # every configuration of a matrix asks for the same log
def _read_once(file: Path, *_version: int) -> QueryLog:
    entries: list[tuple[float, str]] = []
    distinct: dict[str, str] = {}
    first_kind = None
    for line, row in _rows(file):
        if len(entries) == MAX_QUERIES:
            raise BadInput(f"a log may have {MAX_QUERIES:,} queries. Replay a part.", file, line)
        fields = {str(name).strip().lower(): value for name, value in row.items()}
        try:
            seconds, kind = _seconds(_field(fields, TIME_FIELDS))
            query = _field(fields, QUERY_FIELDS)
            if not isinstance(query, str) or not query.strip():
                raise ValueError("the query must be text, and not empty.")
            if kind != (first_kind := first_kind or kind):
                raise ValueError(
                    f"this time is {kind}, but the first is {first_kind}. Use one form."
                )
        except ValueError as problem:
            raise BadInput(str(problem), file, line) from None
        entries.append((seconds, distinct.setdefault(query, query)))
    entries.sort(key=lambda entry: entry[0])
    if not entries or entries[0][0] == entries[-1][0]:
        raise BadInput("a query log needs queries at two or more different times.", file)
    return QueryLog([at - entries[0][0] for at, _ in entries], [query for _, query in entries])


def _rows(file: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    text = read_text(file, MAX_BYTES)
    if file.suffix.lower() in (".csv", ".tsv"):
        delimiter = max(",\t;", key=text[:1000].partition("\n")[0].count)
        table = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        try:
            for row in table:
                if None in row:
                    raise csv.Error(f"more cells than headings. Quote text that has '{delimiter}'")
                if any(row.values()):
                    yield table.line_num, row
        except csv.Error as problem:
            raise BadInput(f"cannot read this row: {problem}.", file, table.line_num) from None
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, msgspec.json.decode(line, type=dict[str, Any])
            except (msgspec.DecodeError, RecursionError) as problem:
                example = '{"timestamp": "2026-03-01T09:00:00Z", "query": "..."}'
                raise BadInput(f"{problem}. Write lines like {example}", file, number) from None


def _field(fields: dict[str, Any], names: tuple[str, ...]) -> object:
    for name in names:
        if name in fields:
            return fields[name]
    raise ValueError(
        f"there is no '{names[0]}' field. It may also be named {', '.join(names[1:])}."
    )


def _seconds(value: object) -> tuple[float, str]:
    """The time in seconds, and its form: times of two forms cannot be compared."""
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isfinite(number):
        if abs(number) < 1e8:
            return number, "an offset"
        # Unix time in milliseconds or finer: as seconds it would be past the year 5000.
        while abs(number) > 1e11:
            number /= 1000
        if not 5e8 < number < 4e9:  # 1985 to 2096; 20260301090000 would play far too fast
            raise ValueError(f"{text[:40]} is no Unix time. Write dates as 2026-03-01T09:00:00Z.")
        return number, "Unix time"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"cannot read the time {text[:40]!r}. Write seconds, or 2026-03-01T09:00:00Z."
        ) from None
    if moment.tzinfo:
        return moment.timestamp(), "a date with a time zone"
    return moment.replace(tzinfo=UTC).timestamp(), "a date without a time zone"
