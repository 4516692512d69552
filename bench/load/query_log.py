"""Reads a log of queries and their times, in any format that a golden set may have."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput
from bench.files.decoding import MEGABYTE
from bench.files.read import read_rows
from bench.files.rows import FileRow, FileRows
from bench.golden import values
from bench.golden.columns import claim, listed, name_key
from bench.golden.dialogues import last_question
from bench.golden.item import Item
from bench.golden.lookup import match_items
from bench.load.log_times import BadTime, read_times
from bench.scenario.load import Replay

MAX_BYTES = 200 * MEGABYTE
MAX_QUERIES = 1_000_000
_WHOLE_ROWS = 100

# Likeliest first. A query also goes by each name that it has in a golden set.
_OFFSETS = ("offset", "elapsed", "seconds", "offset_sec")
_NAMES = {
    "time": (
        *("timestamp", "time", "ts", "at", "offset", "时间", "datetime", "created_at", "created"),
        *("start_time", "started_at", "request_time", "event_time", "create_time", "asked_at"),
        *("提问时间", "请求时间", "创建时间", "时间戳", "日期时间", *_OFFSETS, "date", "日期"),
    ),
    "query": (
        *("query", "question", "prompt", "问题", "user_message", "message", "utterance"),
        *("text", "content", "用户输入", "提问内容", "内容"),
    ),
}


class QueryLog(msgspec.Struct, frozen=True):
    offsets: list[float]  # seconds after the first query, in order
    queries: list[str]
    notes: list[str] = []  # what the reader decided, for the user to see


def describe_log(log: QueryLog, items: Sequence[Item]) -> list[str]:
    matches = match_items(log.queries, items)
    scored = sum(matches[query] is not None for query in log.queries)
    counts = f"{scored:,} in the golden set, {len(log.queries) - scored:,} only timed"
    return [f"{len(log.queries):,} logged queries: {counts}", *log.notes]


def read_log(source: Replay | str) -> QueryLog:
    replay = Replay(source) if isinstance(source, str) else source
    if not Path(replay.path).is_file():
        raise BadInput("a query log must be a file, such as JSONL, CSV or XLSX.", replay.path)
    stat = Path(replay.path).stat()
    return _read_once(replay, stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=1)  # every configuration of a matrix asks for the same log
def _read_once(replay: Replay, *_version: int) -> QueryLog:
    path = replay.path
    given = {"time": replay.columns.time, "query": replay.columns.query}
    found = _rows(replay, given)
    if len(found.rows) > MAX_QUERIES:
        raise BadInput(f"a log may have {MAX_QUERIES:,} queries. Replay a part.", path)
    if not found.rows:
        raise BadInput("holds no queries. Each row needs a time and a query.", path)
    names = list(dict.fromkeys(name for row in found.rows for name in row))
    time_columns, query_columns = (_columns(names, field, given[field], path) for field in given)
    date_columns = [name for name in names if name_key(name) in ("date", "日期")]
    time, query = time_columns[0], query_columns[0]

    rows, texts, queries = [], [], []
    distinct: dict[str, str] = {}  # a repeated query is kept in memory once
    for row in found.rows:
        if not (asked := _text(row, query_columns, path)):
            continue
        if not (text := _text(row, time_columns, path)):
            raise BadInput(
                f"this query has no {time!r}. Give it one, or remove it.", path, row.line
            )
        if date_columns and ":" in text[:3]:  # the day and the time of day have a column each
            text = f"{_text(row, date_columns, path)} {text}".strip()
        rows.append(row)
        texts.append(text)
        queries.append(distinct.setdefault(asked, asked))
    if not rows:
        raise BadInput(f"holds no queries: {query!r} is empty in every row.", path)
    try:
        times, notes = read_times(texts, offsets=name_key(time) in map(name_key, _OFFSETS))
    except BadTime as error:
        raise BadInput(str(error), path, rows[error.index].line) from None
    if len(set(times)) < 2:
        raise BadInput("a query log needs queries at two or more different times.", path)

    notes = [*found.notes, f"Took the time from {time!r} and the query from {query!r}.", *notes]
    if skipped := found.empty_rows + len(found.rows) - len(rows):
        notes.append(f"Skipped {skipped:,} empty row{'s' * (skipped > 1)}.")
    order = sorted(range(len(times)), key=times.__getitem__)
    offsets = [times[index] - times[order[0]] for index in order]
    return QueryLog(offsets, [queries[index] for index in order], notes)


def _rows(replay: Replay, given: dict[str, str | None]) -> FileRows:
    outer_fields = {name.partition(".")[0] for name in given.values() if name}

    @lru_cache(maxsize=1024)
    def wanted(name: str) -> int:
        return sum(_rank(name, field, given[field]) is not None for field in given)

    def trim(row: FileRow) -> FileRow:
        """A log may hold whole replies too. Its first rows stay whole, to name their columns."""
        if row.line <= _WHOLE_ROWS:
            return row
        kept = (name for name in row if wanted(name) or name in outer_fields)
        return row.with_fields((sys.intern(name), row[name]) for name in kept)

    return read_rows(
        replay.path,
        wanted,
        trim=trim,
        sheet=replay.sheet,
        max_bytes=MAX_BYTES,
        max_rows=MAX_QUERIES,
    )


@lru_cache(maxsize=1024)
def _rank(name: str, field: str, given: str | None) -> float | None:
    """How likely a column is to hold a field: 0 is the likeliest, and None not at all."""
    if len(name) > 100:
        return None
    known = [given] if given else _NAMES[field]
    keys = [name_key(each) for each in known]
    if name_key(name) in keys:
        return keys.index(name_key(name))
    if field == "query" and not given and (found := claim(name)) and found.field == "query":
        return 3 + found.rank / 10  # after the first four names above
    return None


def _columns(names: Sequence[str], field: str, given: str | None, path: str) -> list[str]:
    """The columns that may hold a field, likeliest first. Rows of JSON may differ in which."""
    ranks = {name: rank for name in names if (rank := _rank(name, field, given)) is not None}
    if given in ranks or (given and not ranks and given.partition(".")[0] in names):
        return [str(given)]
    if not ranks:
        missing = f"no column named {given!r}" if given else f"no {field}"
        raise BadInput(
            f"found {missing} among the columns {listed(names)}. Name them in the scenario: "
            "replay: {path: ..., columns: {time: NAME, query: NAME}}",
            path,
        )
    return sorted(ranks, key=ranks.__getitem__)


def _text(row: FileRow, columns: list[str], path: str) -> str:
    """The first of these columns that the row has. `request.query` is a field inside another."""
    name = next(filter(row.__contains__, columns), columns[0])
    value: Any = row.get(name)
    if name not in row:
        value = row
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
    try:
        return values.text(last_question(value))
    except values.WrongValue as error:
        raise BadInput(f"{name!r} {error}", path, row.line) from None
