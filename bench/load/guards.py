"""Reasons to end a trial early: `abort_if`, and an SLO that can no longer hold."""

from collections import deque
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from bench.errors import BadSetting, suggest
from bench.load.recorder import UPDATE_EVERY, Counts, Stop, WorkerUpdate
from bench.scenario.condition import Condition, parse_condition
from bench.store.percentile import rank
from bench.store.trial import MOST_TURNS, SHORTEST_STALL_MS
from bench.text.language import N_, _

WINDOW = 10.0  # seconds, or longer until it holds the minimum sample
MIN_SAMPLE = 20
_MOST_LAGS = 200
PERCENTILES = {"p50": 50, "p90": 90, "p95": 95, "p99": 99}
METRICS = ("error_rate", *(f"{m}.{p}" for m in ("latency_ms", "ttft_ms") for p in PERCENTILES))
ACCURACY = "accuracy"  # watched outside the load, which never scores


def read_abort_if(texts: Sequence[str]) -> list[Condition]:
    conditions = []
    for text in texts:
        try:
            condition = parse_condition(text)
        except ValueError as problem:
            raise BadSetting("abort_if", str(problem)) from None
        if condition.metric not in (known := (*METRICS, ACCURACY)):
            raise BadSetting(
                "abort_if",
                f"'{condition.metric}' is not known while the load runs; only accuracy, error_rate "
                "and the percentiles of latency_ms and ttft_ms are. "
                + suggest(condition.metric, known),
            )
        on_accuracy = condition.metric == ACCURACY
        if condition.sign not in (("<", "<=") if on_accuracy else (">", ">=")):
            example = "accuracy < 50%" if on_accuracy else "error_rate > 50%"
            raise BadSetting(
                "abort_if", f"'{text}' would stop a healthy service. Say when to stop: '{example}'."
            )
        if on_accuracy and (condition.limit <= 0 or condition.holds(1.0)):
            raise BadSetting("abort_if", f"'{text}' needs a share between 0 and 100%, such as 50%.")
        if condition.metric == "error_rate" and not condition.holds(1.0):
            raise BadSetting("abort_if", f"'{text}' can never be true. Write a share, such as 50%.")
        conditions.append(condition)
    return conditions


def _sample(condition: Condition, counts: Counts, lag: float = 0.0) -> tuple[int, int]:
    """How many requests bear on it, and how many failed or met it. No percentile needs a sort."""
    if condition.metric == "error_rate":
        return len(counts.latencies) + counts.errors, counts.errors
    values = counts.latencies if condition.metric.startswith("latency") else counts.ttfts
    return len(values), sum(condition.holds((value - lag) * 1000) for value in values)


def _above_rank(condition: Condition, size: int) -> int:
    """How many of so many values lie above the percentile's rank."""
    return size - rank(PERCENTILES[condition.metric.partition(".")[2]], size)


class _Sample(NamedTuple):
    moment: float
    size: int
    bad: int


class AbortIf:
    """Tests one condition on the replies of the last few seconds, less the generator's lag."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._recent: deque[_Sample] = deque()
        # For each worker: when it was late, and by how much.
        self._lags: dict[int, deque[tuple[float, float]]] = {}
        self._size = self._bad = 0
        self._least = MIN_SAMPLE
        while condition.metric != "error_rate" and not _above_rank(condition, self._least):
            self._least += 1  # one slow reply alone is never a percentile

    def check(self, update: WorkerUpdate, moment: float) -> Stop | None:
        condition, recent = self._condition, self._recent
        on_errors = condition.metric == "error_rate"
        lag = self._lag_during(update, moment)
        # A warm-up is expected to be slow, but a service that fails it is still being hammered.
        for counts in (update.counted, update.uncounted) if on_errors else (update.counted,):
            size, bad = _sample(condition, counts, lag)
            if size:
                recent.append(_Sample(moment, size, bad))
                self._size, self._bad = self._size + size, self._bad + bad
        while recent and recent[0].moment < moment - WINDOW:
            if self._size - recent[0].size < self._least:
                break
            oldest = recent.popleft()
            self._size -= oldest.size
            self._bad -= oldest.bad
        size, bad = self._size, self._bad
        if size < self._least:
            return None
        met = condition.holds(bad / size) if on_errors else bad > _above_rank(condition, size)
        if met:
            text = N_("abort_if '{rule}': {bad:,} of the last {size:,} requests were that slow.")
            if on_errors:
                text = N_("abort_if '{rule}': {bad:,} of the last {size:,} requests failed.")
            return Stop("aborted", _(text, rule=condition.text, bad=bad, size=size))
        return None

    def _lag_during(self, update: WorkerUpdate, moment: float) -> float:
        """All the lag that the update's slowest reply can have met, in seconds."""
        lags = self._lags.setdefault(update.worker, deque(maxlen=_MOST_LAGS))
        if update.lag * 1000 >= SHORTEST_STALL_MS:
            lags.append((moment, update.lag))
        began = moment - UPDATE_EVERY - max(update.counted.latencies, default=0)
        return sum(nlargest(MOST_TURNS, [lag for when, lag in lags if when >= began]))


class MustHold:
    """Gives up only when the SLO would fail even if every request still to come were perfect."""

    def __init__(self, condition: Condition, planned: int) -> None:
        self._condition, self._planned, self._bad = condition, planned, 0

    @staticmethod
    def can_watch(condition: Condition) -> bool:
        return condition.metric in METRICS and condition.sign in ("<", "<=")

    def check(self, update: WorkerUpdate, moment: float) -> Stop | None:
        condition = self._condition
        size, found = _sample(condition, update.counted)
        if condition.metric == "error_rate":
            self._bad += found
            lost = not condition.holds(self._bad / self._planned)
        else:
            self._bad += size - found
            lost = self._bad > _above_rank(condition, self._planned)
        if not lost:
            return None
        text = N_(
            "'{slo}' can no longer hold: {bad:,} of {planned:,} planned requests have broken it."
        )
        return Stop("hopeless", _(text, slo=condition.text, bad=self._bad, planned=self._planned))
