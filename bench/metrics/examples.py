"""The few replies whose text a report shows: failures, errors and the slowest."""

import heapq
from collections import Counter
from collections.abc import Sequence

from bench.golden.item import Item
from bench.scoring.scored import Scored
from bench.store.details import Failure, SlowRequest
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Cause, Score
from bench.store.summary import ErrorCount

_SLOWEST = 10
_MOST_WORDINGS = 5  # of one question's wrong replies with one cause; the rest are only counted


def _error_kind(reply: Reply) -> str | None:
    return f"http_{reply.status}" if reply.error == "http_status" else reply.error


class Examples:
    def __init__(self) -> None:
        self._failures: dict[tuple[object, ...], Failure] = {}
        self._wordings: Counter[tuple[str, Cause]] = Counter()
        self._errors: dict[str, ErrorCount] = {}
        self.slowest: list[SlowRequest] = []
        self.unknown_stops: Counter[str] = Counter()
        self.source_and_id: tuple[str, str] | None = None  # of an item, and of a reply to it

    def add_errors(self, records: Sequence[Record]) -> None:
        for reply in (record.reply for record in records if record.reply.error):
            kind = str(_error_kind(reply))
            self._errors.setdefault(kind, ErrorCount(kind, 0, reply.detail or "")).count += 1

    def add(self, rows: Sequence[Scored]) -> None:
        for row in rows:
            reply = row.record.reply
            if reply.unknown_stop:
                self.unknown_stops[reply.unknown_stop] += 1
            if not self.source_and_id and reply.context_ids and row.item and row.item.source:
                self.source_and_id = row.item.source[0], max(reply.context_ids[:3], key=bool)
            if row.item and row.score and row.score.cause:
                self._failure(row, row.item, row.score, row.score.cause).count += 1
        slow = [
            SlowRequest(
                latency_ms=row.record.latency_ms,
                query=row.record.query or (row.item.query if row.item else ""),
                trace_id=row.record.reply.trace_id,
                id=row.record.item,
                start=row.record.start,
                error=_error_kind(row.record.reply),
            )
            for row in heapq.nlargest(_SLOWEST, rows, key=lambda row: row.record.latency_ms)
        ]
        self.slowest = heapq.nlargest(_SLOWEST, self.slowest + slow, key=lambda r: r.latency_ms)

    def _failure(self, row: Scored, item: Item, score: Score, cause: Cause) -> Failure:
        """The entry that counts this reply."""
        record, reply = row.record, row.record.reply
        expected = item.expected_answer if isinstance(item.expected_answer, tuple | None) else ()
        kind = (item.id, cause, expected, score.refused, _error_kind(reply))
        key: tuple[object, ...] = (*kind, record.query, reply.answer, score.reason)
        assorted = key not in self._failures and self._wordings[item.id, cause] >= _MOST_WORDINGS
        if assorted:
            key = kind
        if key not in self._failures:
            self._wordings[item.id, cause] += 1
            self._failures[key] = failure = Failure(
                id=item.id,
                query=item.query,
                query_type=item.query_type,
                expected=expected,
                cause=cause,
                refused=score.refused,
                error=_error_kind(reply),
            )
            if not assorted:
                failure.query, failure.answer = record.query or item.query, reply.answer
                failure.reason, failure.unsupported = score.reason, score.unsupported
                failure.contexts, failure.history = reply.contexts or (), row.history
        return self._failures[key]

    def failures(self) -> list[Failure]:
        return sorted(self._failures.values(), key=lambda failure: (-failure.count, failure.id))

    def causes(self) -> dict[Cause, int]:
        counts: Counter[Cause] = Counter()
        for failure in self._failures.values():
            counts[failure.cause] += failure.count
        return dict(counts.most_common())

    def errors(self) -> list[ErrorCount]:
        return sorted(self._errors.values(), key=lambda error: -error.count)
