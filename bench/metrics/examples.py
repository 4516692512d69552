"""The few replies whose text a report shows: failures, errors and the slowest."""

import heapq
from collections import Counter
from collections.abc import Sequence

from bench.scoring.stage import Scored
from bench.store.record import Record
from bench.store.score import Cause
from bench.store.summary import ErrorCount, Failure, SlowRequest

_SLOWEST = 10


class Examples:
    def __init__(self) -> None:
        self._failures: dict[tuple[str, Cause], Failure] = {}
        self._errors: dict[str, ErrorCount] = {}
        self.slowest: list[SlowRequest] = []

    def add_errors(self, records: Sequence[Record]) -> None:
        for reply in (record.reply for record in records if record.reply.error):
            kind = f"http_{reply.status}" if reply.error == "http_status" else str(reply.error)
            self._errors.setdefault(kind, ErrorCount(kind, 0, reply.detail or "")).count += 1

    def add(self, rows: Sequence[Scored]) -> None:
        for row in rows:
            if (score := row.score) and score.cause and (item := row.item):
                if known := self._failures.get((item.id, score.cause)):
                    known.count += 1
                    continue
                expected = item.expected_answer
                self._failures[item.id, score.cause] = Failure(
                    id=item.id,
                    query=row.record.query or item.query,
                    query_type=item.query_type,
                    expected=expected if isinstance(expected, tuple | None) else (),
                    answer=row.record.reply.answer,
                    contexts=row.record.reply.contexts or (),
                    cause=score.cause,
                    reason=score.reason,
                    unsupported=score.unsupported,
                    count=1,
                )
        traced = [
            SlowRequest(
                (reply.end - (record.due or reply.sent)) * 1000,
                record.query or (row.item.query if row.item else ""),
                reply.trace_id,
            )
            for row in rows
            if (reply := (record := row.record).reply).trace_id
        ]
        self.slowest = heapq.nlargest(_SLOWEST, self.slowest + traced, key=lambda r: r.latency_ms)

    def failures(self) -> list[Failure]:
        return sorted(self._failures.values(), key=lambda failure: (-failure.count, failure.id))

    def causes(self) -> dict[Cause, int]:
        counts: Counter[Cause] = Counter()
        for failure in self._failures.values():
            counts[failure.cause] += failure.count
        return dict(counts.most_common())

    def errors(self) -> list[ErrorCount]:
        return sorted(self._errors.values(), key=lambda error: -error.count)
