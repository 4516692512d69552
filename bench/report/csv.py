"""CSV files that are safe to open in a spreadsheet. An empty cell means "not measured"."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import TextIO

from bench.files.sheets import MAX_CELL, csv_text, guard
from bench.golden.item import Item
from bench.metrics.registry import split_name
from bench.report.names import setting_text
from bench.scoring.scored import Scored
from bench.store.details import Results, Second
from bench.store.record import Record
from bench.store.score import Score
from bench.store.summary import Summary
from bench.text.escape import escape_controls, shorten

REQUEST_COLUMNS = (
    *("configuration", "id", "query_type", "query", "start_s", "send_lag_ms", "ttft_ms"),
    *("latency_ms", "error", "status", "detail", "cache_hit", "input_tokens", "output_tokens"),
    *("confidence", "refused", "correct", "groundedness", "cause", "reason", "expected_answer"),
    *("answer", "context_ids", "cut_short", "worker", "trace_id", "sure", "decided_by"),
    *("cached_tokens", "reasoning_tokens", "tool_calls", "conversation", "turn"),
)


def _text(text: str) -> str:
    return shorten(escape_controls(text), MAX_CELL)


def summary_sheet(summary: Summary) -> str:
    configurations = summary.configurations
    keys = list(dict.fromkeys(key for c in configurations for key in c.settings))
    # Most metrics of most slices are empty, and would be hundreds of columns.
    named = (pair for c in configurations for pair in c.metrics.items())
    metrics = list(
        {name: 0 for name, value in named if value is not None or not split_name(name)[0]}
    )
    bounded = list(dict.fromkeys(name for c in configurations for name in c.intervals))
    ends = [f"{name}.{end}" for name in bounded for end in ("low", "high")]

    def setting(value: object) -> object:
        return value if type(value) in (int, float) else _text(setting_text(value))

    rows: list[list[object]] = [[*map(_text, ["configuration", "verdict", *keys, *metrics, *ends])]]
    rows += [
        [
            _text(c.name),
            c.verdict,
            *(setting(c.settings[key]) if key in c.settings else None for key in keys),
            *(c.metrics.get(name) for name in metrics),
            *(end for name in bounded for end in c.intervals.get(name, (None, None))),
        ]
        for c in configurations
    ]
    return csv_text(rows)


def timeline_sheet(results: Results) -> str:
    pairs = zip(results.summary.configurations, results.details, strict=True)
    seconds = [(c.name, second) for c, details in pairs for second in details.timeline]
    fields = [field for field in Second.__struct_fields__ if field != "server"]
    series = dict.fromkeys(name for _, second in seconds for name in second.server)
    rows = (
        (_text(name), *attrgetter(*fields)(second), *map(second.server.get, series))
        for name, second in seconds
    )
    return csv_text([("configuration", *fields, *(f"server.{name}" for name in series)), *rows])


@lru_cache(maxsize=1024)
def _cell(text: str | None) -> str:
    """Quoted once. The csv module takes 10 µs a row to quote the same texts again and again."""
    if not text:
        return ""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow([guard(_text(text))])
    return out.getvalue()[:-1]


class RequestSheet:
    """`out` should be UTF-8, opened with newline=""."""

    def __init__(self, out: TextIO) -> None:
        out.write(csv_text([REQUEST_COLUMNS]))
        self._out = out

    def write(self, configuration: str, rows: Iterable[Scored]) -> None:
        for row in rows:
            cells = _request(configuration, row.record, row.item, row.score)
            self._out.write(",".join(["" if cell is None else f"{cell}" for cell in cells]) + "\n")


def _request(
    name: str, record: Record, item: Item | None, score: Score | None
) -> tuple[object, ...]:
    """Free text must go through `_cell`: nothing else here is quoted."""
    reply = record.reply
    start = reply.sent if record.due is None else record.due
    timed = reply.error is None
    expected = item.expected_answer if item else None
    return (
        _cell(name),
        _cell(record.item),
        _cell(item.query_type) if item else None,
        _cell(record.query or (item.query if item else None)),
        f"{start:.6f}",
        None if record.due is None else f"{(reply.sent - start) * 1000:.3f}",
        f"{(reply.first_text - start) * 1000:.3f}"
        if timed and reply.first_text is not None
        else None,
        f"{(reply.end - start) * 1000:.3f}" if timed else None,
        reply.error,
        reply.status,
        _cell(reply.detail),
        reply.cache_hit,
        reply.input_tokens,
        reply.output_tokens,
        reply.confidence,
        *(
            (score.refused, score.correct, score.groundedness, score.cause, _cell(score.reason))
            if score
            else (None,) * 5
        ),
        _cell(" | ".join(expected)) if isinstance(expected, tuple) else None,
        _cell(reply.answer),
        _cell(" | ".join(reply.context_ids)) if reply.context_ids else None,
        reply.cut_short,
        record.worker,
        _cell(reply.trace_id),
        score.sure if score else None,
        score.decided_by if score else None,
        reply.cached_tokens,
        reply.reasoning_tokens,
        _cell(" | ".join(call.name for call in reply.tool_calls)) if reply.tool_calls else None,
        record.conversation,
        record.turn if record.conversation else None,
    )
