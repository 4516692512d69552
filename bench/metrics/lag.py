"""How much of each figure may be the load generator's own lateness.

Each request is charged with the lag that can have reached it. The metrics are then computed again
with that lag taken out, which gives the range that each would have had on a quiet machine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
from msgspec import structs

from bench.metrics.measure import slices, values
from bench.metrics.metric import STATISTICS, Inputs, Metric
from bench.metrics.registry import QUALITY, SPEED_GROUPS
from bench.metrics.table import Array, ColumnName, RequestTable
from bench.store.summary import Interval
from bench.store.trial import MOST_TURNS, SHORTEST_STALL_MS, Health, Stall, Trial

_TIMES: tuple[ColumnName, ...] = ("latency_ms", "ttft_ms", "ttfo_ms")
_METRICS = [
    metric
    for group in SPEED_GROUPS.values()
    for metric in group
    if metric.sliced and metric.name not in ("itl_ms", "send_lag_ms")
]
# Overdue requests go out together. A service that is 75% busy clears them in three stalls' time.
_BACKLOG = 3
_VERDICTS = [metric for metric in QUALITY.values() if metric.scored == "verdict" and metric.sliced]


@dataclass(frozen=True)
class Lag:
    direct_ms: dict[ColumnName, Array]  # the most that lag delayed each request and its stamp
    backlog_ms: Array  # the most that each may have queued behind overdue requests
    timeouts: Array  # flags those that were mostly lag, and so may not be the service's
    longest_ms: float
    stalled: float  # the share of the load's time in which the worst worker was stalled
    lost: float  # the share of its users' time that a closed loop lost

    def ms(self, column: ColumnName) -> Array:
        """The most that lag added to each request's time."""
        most: Array = np.maximum(self.direct_ms[column], self.backlog_ms)
        return most


def find_lag(table: RequestTable, trials: Sequence[Trial], think_time: float) -> Lag | None:
    """None when the generator kept time."""
    workers = [health for trial in trials for health in trial.health]
    send_lag = np.nan_to_num(table["send_lag_ms"])
    longest = max([float(send_lag.max(initial=0)), *map(_longest, workers)])
    if longest < SHORTEST_STALL_MS or not len(table):
        return None
    late = np.where(send_lag < SHORTEST_STALL_MS, 0, send_lag)
    direct, backlog = {column: late.copy() for column in _TIMES}, np.zeros(len(table))
    for rows, health in _rows_by_worker(table, trials):
        sent = table["sent"][rows]
        backlog[rows] = 0 if table.closed_loop else _backlog(sent, health)
        for column in _TIMES:
            stamp = sent + np.nan_to_num(table[column][rows] - send_lag[rows]) / 1000
            direct[column][rows] += _stalled(sent, stamp, health)
    took, ms = table["latency_ms"], np.maximum(direct["latency_ms"], backlog)
    lost = np.minimum(ms, took).sum() / max((took + think_time * 1000).sum(), 1)
    stalled = sum(
        max((sum(stall.ms for stall in health.stalls) for health in trial.health), default=0)
        for trial in trials
    )
    return Lag(
        direct,
        backlog,
        table["timed_out"] & (ms > took / 2),
        longest,
        stalled=stalled / 1000 / (table.seconds or 1),
        lost=min(float(lost), 0.99) if table.closed_loop else 0.0,
    )


def _rows_by_worker(table: RequestTable, trials: Sequence[Trial]) -> Iterator[tuple[Array, Health]]:
    trial_of_row = table.trial_of_row
    for trial in trials:
        rows = np.flatnonzero(trial_of_row == trial.number)
        for health in trial.health:
            yield rows[table["worker"][rows] == health.worker], _joined(health)


def _joined(health: Health) -> Health:
    """Stalls with hardly any time between them act as one, as far as one request can meet them."""
    runs = [[stall] for stall in health.stalls[:1]]
    for before, stall in pairwise(health.stalls):
        close = (stall.start - before.end) * 1000 < min(before.ms, stall.ms) / 2
        if close and len(runs[-1]) < MOST_TURNS:
            runs[-1].append(stall)
        else:
            runs.append([stall])
    stalls = [Stall(run[-1].end, run[0].ms + (run[-1].end - run[0].end) * 1000, 0) for run in runs]
    return structs.replace(health, stalls=stalls)


def _unlisted(health: Health) -> float:
    """The lag that any stamp may have had, beyond the listed stalls. A release listed none."""
    ms = health.loop_lag_p99_ms or 0
    if health.unlisted_stall_ms is not None:
        ms = min(ms, health.unlisted_stall_ms)
    return ms if ms >= SHORTEST_STALL_MS else 0.0


def _longest(health: Health) -> float:
    return max([_unlisted(health), *(stall.ms for stall in health.stalls)])


def _stalled(sent: Array, stamp: Array, health: Health) -> Array:
    """The stalled milliseconds between the two. Only one stall can delay a stamp."""
    if not health.stalls:
        return np.full(len(sent), _unlisted(health))
    edges = np.ravel([(stall.start, stall.end) for stall in health.stalls])
    so_far = np.cumsum([(0, stall.ms) for stall in health.stalls])
    overlap: Array = np.interp(stamp, edges, so_far) - np.interp(sent, edges, so_far)
    return overlap.clip(_unlisted(health), _longest(health))


def _backlog(sent: Array, health: Health) -> Array:
    """For each request, the longest stall whose overdue requests may have queued ahead of it."""
    order = np.argsort(sent)
    ordered, ms = sent[order], np.zeros(len(sent))
    for stall in health.stalls:
        first, last = np.searchsorted(
            ordered, [stall.start, stall.end + _BACKLOG * stall.ms / 1000]
        )
        ms[order[first:last]] = np.maximum(ms[order[first:last]], stall.ms)
    return ms


def ranges_without_lag(inputs: Inputs, lag: Lag) -> dict[str, Interval]:
    """The least and the most that each metric may have been, in all and in each slice."""
    metrics = _METRICS + _VERDICTS if lag.timeouts.any() else _METRICS
    found: dict[str, list[float]] = {}
    for case in (_best_case, _worst_case):  # one at a time, as each has columns of its own
        for name, number in _numbers(metrics, replace(inputs, table=case(inputs.table, lag))):
            found.setdefault(name, []).append(number)
    ranges = {name: (min(numbers), max(numbers)) for name, numbers in found.items()}
    for prefix, rows in chain([("", inputs.table)], slices(inputs.table)):
        ranges |= {f"{prefix}itl_ms.{key}": each for key, each in _gap_ranges(rows, lag).items()}
    return ranges


def _numbers(metrics: list[Metric], inputs: Inputs) -> Iterator[tuple[str, float]]:
    for prefix, rows in chain([("", inputs.table)], slices(inputs.table)):
        for _metric, name, value in values(metrics, replace(inputs, table=rows)):
            if value.number is not None:
                yield prefix + name, value.number


def _tpot_error(table: RequestTable, lag: Lag) -> Array:
    """A late first stamp shortens a stream, and a late last one lengthens it."""
    error: Array = lag.ms("latency_ms") / np.maximum(table["output_tokens"] - 1, 1)
    return error


def _least(table: RequestTable, lag: Lag, column: ColumnName) -> Array:
    """A backlog only slows a request down, so it cannot hide one faster than any that was seen."""
    ms = table[column]
    fastest = np.fmin.reduce(ms[table["ok"]], initial=np.inf)
    without_backlog = np.maximum(ms - lag.ms(column), 0 if fastest == np.inf else fastest)
    least: Array = np.minimum(without_backlog, ms - lag.direct_ms[column]).clip(0)
    return least


def _best_case(table: RequestTable, lag: Lag) -> RequestTable:
    columns = {column: _least(table, lag, column) for column in _TIMES}
    columns["tpot_ms"] = np.maximum(table["tpot_ms"] - _tpot_error(table, lag), 0)
    columns["ok"], columns["right"] = table["ok"] | lag.timeouts, table["right"] | lag.timeouts
    columns["refused"] = np.where(lag.timeouts, table["must_refuse"], table["refused"])
    windows = []
    for window in table.windows:
        offered = window.offered_seconds * (1 - lag.lost)
        seconds = max(offered, window.seconds * (1 - lag.lost) - lag.longest_ms / 1000)
        windows.append(replace(window, seconds=seconds, offered_seconds=offered))
    return replace(table, columns=table.columns | columns, windows=windows)


def _worst_case(table: RequestTable, lag: Lag) -> RequestTable:
    """A stalled user asks nothing. At the full load, a queue may have been longer by that share."""
    columns: dict[ColumnName, Array] = {column: table[column] / (1 - lag.lost) for column in _TIMES}
    columns["tpot_ms"] = (table["tpot_ms"] + _tpot_error(table, lag)) / (1 - lag.lost)
    columns["refused"] = table["refused"] & ~lag.timeouts  # they may have been wrong answers
    return replace(table, columns=table.columns | columns)


def _gap_ranges(table: RequestTable, lag: Lag) -> dict[str, Interval]:
    """A stall makes one gap long and the next ones short, but only while it lasts."""
    gaps = table.replies.gaps()
    if not gaps.count:
        return {}
    moved = 100 * lag.stalled or 1
    ranges = {}
    for statistic, percent in STATISTICS.items():
        if percent is None:
            value, error = gaps.mean(), lag.longest_ms * len(table) / gaps.count
            low, high = value - error, value + error
        else:
            value = gaps.percentile(percent)
            low = max(value - lag.longest_ms, gaps.percentile(max(percent - moved, 0)))
            high = min(value + lag.longest_ms, gaps.percentile(min(percent + moved, 100)))
        ranges[statistic] = max(low, 0), high / (1 - lag.lost)
    return ranges
