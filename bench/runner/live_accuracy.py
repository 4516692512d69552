"""Accuracy while the load runs, from a sample of the replies that another process scores.

The event loop only keeps references to the latest batches of records. A thread starts the process
and passes them on, and what the process has no time for is dropped.
"""

import math
import pickle
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from bench.load.guards import ACCURACY, MIN_SAMPLE
from bench.load.plan import TrialPlan
from bench.load.recorder import Stop
from bench.store.trial import Progress
from bench.targets import processes
from bench.text.language import N_, _

LONG_TRIAL = 20.0  # seconds; a shorter one is not worth a process, unless `abort_if` needs it
PAUSE = 1.0  # seconds between samples
RECENT = 200  # verdicts
_BATCHES_KEPT = 32
# The test is repeated all night, so each one must almost never stop a service that is good enough.
_FALSE_ALARM = 1e-4


class Outcome(NamedTuple):
    right: bool
    wrong: float  # the chance that it really is, which is under 1 where the rules are unsure


class SampleJob(NamedTuple):
    golden: Path  # the run's copy: sending the items themselves would stall the load
    refusal_markers: tuple[str, ...]
    data_changes: bool
    may_only_retrieve: bool  # only a callable's replies show whether it answers
    overruled: bool = False  # in the report, a judge or a function has the last word


def is_surely_below(limit: float, wrong: float, size: int) -> bool:
    """Whether a service whose accuracy is `limit` would hardly ever get so many wrong."""
    if size < MIN_SAMPLE or (size - wrong) / size >= limit:
        return False
    if limit == 1:
        return True
    # Chernoff's bound on the binomial tail, which also holds for limits near 0 and 1.
    cells = (size - wrong, limit), (wrong, 1 - limit)
    surprise = sum(count * math.log(count / size / share) for count, share in cells if count > 0)
    return surprise > -math.log(_FALSE_ALARM)


class LiveAccuracy:
    def __init__(self, plan: TrialPlan, golden: Path) -> None:
        scenario = plan.scenario
        self._job = SampleJob(
            golden,
            scenario.scoring.refusal_markers,
            data_changes=bool(scenario.cache.update),
            may_only_retrieve=bool(scenario.target.callable),
            overruled=scenario.scoring.scorer != "rules",
        )
        self._conditions = [each for each in plan.abort_if if each.metric == ACCURACY]
        self._measurable = not plan.why_no_accuracy()
        self._wanted = bool(self._conditions) or (plan.seconds or 0) >= LONG_TRIAL
        self._batches: deque[bytes] = deque(maxlen=_BATCHES_KEPT)
        self._unread: deque[list[Outcome]] = deque()  # from the thread to the event loop
        self._recent: deque[Outcome] = deque(maxlen=RECENT)
        self._wrong, self._size = 0.0, 0  # of all verdicts
        self._thread: Thread | None = None
        self._process: processes.Process | None = None
        self._closed = Event()
        self._failed = False

    def watch(self, records: bytes) -> Stop | None:
        """Offers the records to the sample, and says if the verdicts so far end the trial."""
        if records and self._wanted and self._measurable:
            self._batches.append(records)
            if self._thread is None:
                self._thread = Thread(target=self._sample, name="live-accuracy", daemon=True)
                self._thread.start()
        return self._check() if self._unread else None

    def add_to(self, progress: Progress) -> Progress:
        self._wanted |= progress.phase == "load" and progress.elapsed >= LONG_TRIAL
        progress.scoring_failed = self._failed
        if len(self._recent) >= MIN_SAMPLE:
            progress.accuracy = sum(each.right for each in self._recent) / len(self._recent)
        return progress

    def _check(self) -> Stop | None:
        """The recent verdicts show a collapse, and all a slight shortfall."""
        while self._unread:
            outcomes = self._unread.popleft()
            self._recent += outcomes
            self._wrong += sum(each.wrong for each in outcomes)
            self._size += len(outcomes)
        recent = sum(each.wrong for each in self._recent), len(self._recent)
        for wrong, size in (recent, (self._wrong, self._size)):
            for condition in self._conditions:
                if is_surely_below(condition.limit, wrong, size):
                    text = N_(
                        "abort_if '{rule}': about {wrong:,.0f} of the last {size:,} sampled "
                        "requests failed or were wrong by the rules."
                    )
                    return Stop("aborted", _(text, rule=condition.text, wrong=wrong, size=size))
        return None

    def close(self) -> None:
        self._closed.set()
        if self._process:
            self._process.kill()
        if self._thread:
            self._thread.join()

    def _sample(self) -> None:
        with (
            suppress(OSError, EOFError, pickle.UnpicklingError),
            processes.start_server("bench.runner.sample_scorer", low_priority=True) as process,
        ):
            self._process = process
            try:
                self._exchange(process)
            finally:
                process.kill()
        self._failed = not self._closed.is_set()

    def _exchange(self, process: processes.Process) -> None:
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps(tuple(self._job)))
        while not self._closed.is_set():
            for _each in range(len(self._batches)):
                process.stdin.write(self._batches.popleft())
            process.stdin.write(b"\n")  # an empty line asks for the verdicts
            process.stdin.flush()
            self._unread.append(pickle.load(process.stdout))
            self._closed.wait(PAUSE)
