"""Fills a RequestTable from scored records, a batch at a time, keeping no text."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from bench.golden.item import Item
from bench.metrics.conversation_columns import ConversationVerdicts, turn_figures
from bench.metrics.histogram import Histogram
from bench.metrics.scorer_columns import scorer_columns
from bench.metrics.table import Array, ColumnName, RequestTable, Window
from bench.metrics.window import closed_window, open_window, without_hangs
from bench.scenario.load import Load
from bench.scoring.scored import Scored
from bench.store.record import Record
from bench.store.score import Score
from bench.store.trial import Span, Trial

_MOST_NAMES = 32  # of stages or cache layers: a service could invent one for each request
_NO_SCORE = Score(refused=False, correct=None, reason="")


def _floats(values: Sequence[float | None]) -> Array:
    # Checking for a column of None is many times cheaper than converting it.
    if values.count(None) == len(values):
        return np.full(len(values), np.nan)
    return np.array(values, float)


def _fits_two_bytes(values: Array) -> bool:
    """Exactly, as hits, counts and halves do. They are most of a long run's memory."""
    with np.errstate(over="ignore"):
        return np.array_equal(values.astype(np.float16), values, equal_nan=True)


class TableBuilder:
    def __init__(
        self,
        items: list[Item],
        size: int,
        *,
        first_asked: Mapping[str, float],
        right_unloaded: Set[str] = frozenset(),
        answers: bool = True,
        staged: bool = False,
    ) -> None:
        self._items, self._size, self._answers = items, size, answers
        self._first_asked, self._right_unloaded = first_asked, right_unloaded
        # A near miss counts with its item: the two are no independent questions.
        self._position = {m.id: n for n, item in enumerate(items) for m in item.near_misses}
        self._position |= {item.id: position for position, item in enumerate(items)}
        self._query_types = [*(item.query_type for item in items), None]  # the last is for -1
        self._staged = staged
        self._conversations = ConversationVerdicts(items)
        self._columns: dict[ColumnName, Array] = {}
        self._named: dict[str, Array] = {}
        self._groups: dict[tuple[object, ...], int] = {}
        self._gaps: defaultdict[int, Histogram] = defaultdict(Histogram)
        self._windows: list[Window] = []
        self._filled = self._trial_start = 0
        self._counted_time = 0.0

    def add(self, rows: Sequence[Scored], updated_at: float | None = None) -> None:
        if not rows:
            return
        columns = self._timings(rows) | self._verdicts(rows, updated_at)
        here = slice(self._filled, self._filled + len(rows))
        for name, values in columns.items():
            self._store(name, here, values)
        replies = [row.record.reply for row in rows]
        self.add_named("stage_ms", [None if r.error else r.stage_ms for r in replies])
        self.add_named("cache_hit_rate", [None if r.error else r.cache_layers for r in replies])
        self.add_named("measure", [row.score.measures if row.score else None for row in rows])
        if any(row.record.conversation or row.record.session_open_ms for row in rows):
            self.add_named("measure", [turn_figures(row.record) for row in rows])
            self._conversations.add(rows, self._filled)
        self._add_gaps(
            [() if r.error or r.buffered else r.gaps_us for r in replies], columns["group"]
        )
        self._filled = here.stop

    def _store(self, name: ColumnName, here: slice, values: Array) -> None:
        """A column that the service never fills takes no memory."""
        optional = values.dtype == float
        if optional and np.isnan(values).all():
            return
        if name not in self._columns:
            self._columns[name] = np.full(self._size, np.nan if optional else 0, values.dtype)
        self._columns[name][here] = values

    def add_named(self, family: str, values: Sequence[Mapping[str, Any] | None]) -> None:
        """For the rows that the next `add` brings. A measure is a metric as it is named."""
        if not any(values):
            return
        distinct = {id(value): value or {} for value in values}
        place = {key: n for n, key in enumerate(distinct)}
        spread = np.array([place[id(value)] for value in values])
        prefix = "" if family == "measure" else f"{family}."
        for key in dict.fromkeys(chain.from_iterable(distinct.values())):
            name = prefix + key
            if name not in self._named:
                if prefix and sum(each.startswith(prefix) for each in self._named) == _MOST_NAMES:
                    continue
                self._named[name] = np.full(self._size, np.nan, np.float16)
            column = _floats([value.get(key) for value in distinct.values()])
            if self._named[name].dtype == np.float16 and not _fits_two_bytes(column):
                self._named[name] = self._named[name].astype(float)
            self._named[name][self._filled : self._filled + len(values)] = column[spread]

    def _groups_of(self, records: list[Record], question: Array, repeat: Array) -> Array:
        """A number for each request, equal for those that are in all the same slices."""
        groups, types, staged = self._groups, self._query_types, self._staged
        alike = (
            (types[position], again, r.turn > 1, r.reply.cache_hit, r.span if staged else 0)
            for r, position, again in zip(records, question.tolist(), repeat.tolist(), strict=True)
        )
        return np.array([groups.setdefault(key, len(groups)) for key in alike], np.int32)

    def _timings(self, rows: Sequence[Scored]) -> dict[ColumnName, Array]:
        records = [row.record for row in rows]
        replies = [record.reply for record in records]
        sent, due = np.array([r.sent for r in replies]), _floats([r.due for r in records])
        start = np.array([r.start for r in records])
        question = np.array([self._position.get(r.item or "", -1) for r in records], np.int32)
        texts = [row.record.repeat_key(row.item.query if row.item else "") for row in rows]
        repeat = sent > np.array([self._first_asked.get(text, np.inf) for text in texts])
        hit = np.array([-1 if r.cache_hit is None else r.cache_hit for r in replies], np.int8)
        window = np.array([r.span for r in records], np.int32) + len(self._windows)
        return {
            "start": start,
            "sent": sent,
            "latency_ms": (np.array([r.end for r in replies]) - start) * 1000,
            "ttft_ms": (_floats([r.first_text for r in replies]) - start) * 1000,
            "ttfo_ms": (_floats([r.first_answer for r in replies]) - start) * 1000,
            "tpot_ms": _floats([r.tpot_ms for r in replies]),
            "send_lag_ms": (sent - due) * 1000,
            "input_tokens": _floats([r.input_tokens for r in replies]),
            "cached_tokens": _floats([r.cached_tokens for r in replies]),
            "output_tokens": _floats([r.output_tokens for r in replies]),
            "reasoning_tokens": _floats([r.reasoning_tokens for r in replies]),
            "confidence": _floats([r.confidence for r in replies]),
            "top_score": _floats(
                [max(r.context_scores) if r.context_scores else None for r in replies]
            ),
            "mean_logprob": _floats([r.mean_logprob for r in replies]),
            "ok": np.array([r.error is None for r in replies], bool),
            "timed_out": np.array([r.error == "timeout" for r in replies], bool),
            "worker": np.array([r.worker for r in records], np.int16),
            "question": question,
            "user": np.array([-1 if r.user is None else r.user for r in records], np.int32),
            "window": window,
            "group": self._groups_of(records, question, repeat),
            "repeat": repeat,
            "turn": _floats([r.turn if r.conversation else None for r in records]),
            "canary": np.array([r.canary for r in records], bool),
            "hit": hit,
            "cut_short": np.array([r.cut_short for r in replies], bool),
            "buffered": np.array([r.buffered for r in replies], bool),
        }

    def _verdicts(
        self, rows: Sequence[Scored], updated_at: float | None
    ) -> dict[ColumnName, Array]:
        scores = [row.score or _NO_SCORE for row in rows]
        expected = [
            row.item.expected_answer if row.item and not row.record.reply.ends_in_call else False
            for row in rows
        ]
        tools_right = [
            row.record.reply.calls_exactly(row.item.expected_tools)
            if row.item and row.item.expected_tools is not None
            else None
            for row in rows
        ]
        return scorer_columns(rows) | {
            "answerable": np.array([type(each) is tuple for each in expected], bool)
            & self._answers,
            "must_refuse": np.array([each is None for each in expected], bool) & self._answers,
            "refused": np.array([score.refused for score in scores], bool),
            "right": np.array([score.correct is True for score in scores], bool),
            "unscored": np.array([score.correct is None for score in scores], bool),
            "tools_right": _floats(tools_right),
            "groundedness": _floats([score.groundedness for score in scores]),
            "groundedness_unscored": np.array(["groundedness" in s.unscored for s in scores], bool),
            "changed": np.array([row.changed for row in rows], bool),
            "stale_s": _floats([row.record.reply.end if row.stale else None for row in rows])
            - (updated_at or 0),
            "right_unloaded": np.array(
                [row.record.item in self._right_unloaded and is_comparable(row) for row in rows],
                bool,
            ),
        }

    def _add_gaps(self, gaps: list[tuple[int, ...]], groups: Array) -> None:
        if not any(gaps):
            return
        us = np.fromiter(chain.from_iterable(gaps), float)
        owner = np.repeat(groups, [len(each) for each in gaps])
        for group in np.unique(owner).tolist():
            self._gaps[group].add(us[owner == group])

    def end_trial(self, trial: Trial, unsent: Counter[int], load: Load) -> None:
        """Measures each span's window, and moves its rows onto the axis of counted time."""
        first, here = len(self._windows), slice(self._trial_start, self._filled)
        self._trial_start, began = self._filled, self._counted_time
        spans = self._columns["window"][here] - first if self._columns else np.empty(0)
        order = np.argsort(spans, kind="stable")
        edges = np.searchsorted(spans[order], np.arange(len(trial.spans) + 1))
        for number, span in enumerate(trial.spans):
            rows = order[edges[number] : edges[number + 1]] + here.start
            # A trial that was cut off never reached its last span's planned end.
            cut = trial.ending != "done" and span is trial.spans[-1]
            planned = 0.0 if span.end is None or cut else span.end - span.start
            counted_start = self._counted_time
            seconds, offered = self._measure(span, rows, planned, load)
            place = span.start, counted_start, self._counted_time - counted_start
            window = Window(trial.number, span.stage, seconds, offered, unsent[number], *place)
            self._windows.append(window)
        if len(trial.spans) > 1 and len(spans) and self._columns["user"][here.start] < 0:
            end = self._columns["start"][here] + self._columns["latency_ms"][here] / 1000
            last = float(end[self._columns["ok"][here]].max(initial=self._counted_time))
            overlap = sum(window.seconds for window in self._windows[first:]) - (last - began)
            self._windows[-1] = replace(self._windows[-1], overlap=max(overlap, 0.0))

    def _measure(self, span: Span, rows: Array, planned: float, load: Load) -> tuple[float, float]:
        """The window for QPS, and the one for offered QPS."""
        if not len(rows):
            self._counted_time += planned
            return planned, planned
        start, user = self._columns["start"][rows], self._columns["user"][rows]
        end = start + self._columns["latency_ms"][rows] / 1000
        length = max(planned, float(start.max()) - span.start)
        ok = self._columns["ok"][rows]
        if user[0] < 0:
            seconds = open_window(start[ok] - span.start, end[ok] - span.start, length)
            offered = length
        else:
            end = without_hangs(start, end, ok, span.start + length)
            seconds = length if span.ramp else closed_window(user, start, end + load.think_time)
            if load.think_time and len(np.unique(user)) == len(rows) > 1:
                # Each user asked once, so no pause was seen to its end.
                seconds = max(length, float(np.ptp(end)), float(np.mean(end - start)))
            # Under a cap, the last request too uses up a whole gap.
            seconds = offered = max(seconds, len(rows) / (load.max_rate or np.inf))
        self._columns["start"][rows] += self._counted_time - span.start
        self._counted_time += length if span.stage or user[0] < 0 else max(length, seconds)
        return seconds, offered

    def finish(self) -> RequestTable:
        for name, empty in (self._timings([]) | self._verdicts([], None)).items():
            unfilled = np.broadcast_to(np.nan, self._size) if self._filled else empty
            self._columns.setdefault(name, unfilled)
        table = RequestTable(
            self._items, self._windows, self._columns, self._named, self._gaps, slice(None)
        )
        has_turns = not np.isnan(table["turn"]).all()
        return replace(table, has_turns=has_turns, conversations=self._conversations.add_to(table))


def is_comparable(row: Scored) -> bool:
    """The same words about the same data as in the reference pass, and judged alike."""
    if row.sample and row.sample.weight and row.right != bool(row.sample.before.correct):
        return False  # a sampled judge overruled the rules, which alone score the reference pass
    return row.record.query is None and not row.changed
