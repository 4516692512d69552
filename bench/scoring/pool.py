"""Scores batches of replies on every core."""

import os
import pickle
import secrets
import shutil
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from time import monotonic

import msgspec

from bench.errors import GoldbenchError
from bench.scoring.cascade import Pair, Scorer
from bench.scoring.rules.passage import PASSAGES
from bench.targets.processes import Process, available_cores, start_server

Batch = dict[int, Pair]  # by the reply's key
Encoded = list[tuple[int, bytes]]  # each key with its score as JSON

MOST_WORKERS = 16  # one process cannot read records fast enough for more
IN_PROCESS_S = 0.5  # a job this short is done before a worker would have started
_FOLDER = "GOLDBENCH_PASSAGES"  # names the folder where the workers share what they have read


def _score(scorer: Scorer, batch: Batch) -> Encoded:
    scores = scorer.score(list(batch.values()))
    return list(zip(batch, map(msgspec.json.encode, scores), strict=True))


class ScoringPool:
    """Workers start as they are needed. A judge or a function is only called in this process."""

    def __init__(self) -> None:
        self._size = min(available_cores(), MOST_WORKERS)
        self._threads = ThreadPoolExecutor(self._size)  # each waits for one worker
        self._workers: dict[int, Process] = {}  # by thread
        self._seconds = 0.0  # spent scoring in this process
        self._env: dict[str, str] = {}  # of the workers

    def score(self, scorer: Scorer, batches: Iterable[Batch]) -> Iterator[Encoded]:
        pending: deque[Future[Encoded]] = deque()
        for batch in batches:
            if scorer.tier or self._size == 1 or self._seconds < IN_PROCESS_S:
                began = monotonic()
                encoded = _score(scorer, batch)
                self._seconds += monotonic() - began
                yield encoded
                continue
            self._env = self._env or {
                _FOLDER: tempfile.mkdtemp(prefix="goldbench-"),
                "PYTHONHASHSEED": str(secrets.randbits(32)),
            }
            pending.append(self._threads.submit(self._ask_worker, scorer, batch))
            if len(pending) > 4 * self._size:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()

    def _ask_worker(self, scorer: Scorer, batch: Batch) -> Encoded:
        if (thread := threading.get_ident()) not in self._workers:
            self._workers[thread] = start_server(__name__, env=self._env)
        worker = self._workers[thread]
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((scorer, batch)))
            worker.stdin.flush()
            encoded: Encoded = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise GoldbenchError(
                f"a scoring process ended with code {worker.wait()}. The records are kept: "
                "use `goldbench report` on the run."
            ) from None
        return encoded

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers.values():
            with suppress(OSError), worker:  # leaving it closes the pipes, and waits
                worker.kill()
        if self._env:
            shutil.rmtree(self._env[_FOLDER], ignore_errors=True)


def serve() -> None:
    """A worker's whole life. It ends with its input, and so when the parent dies."""
    PASSAGES.shared_file = os.path.join(os.environ[_FOLDER], "passages.db")
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        while True:
            scorer, batch = pickle.load(sys.stdin.buffer)
            sys.stdout.buffer.write(pickle.dumps(_score(scorer, batch)))
            sys.stdout.buffer.flush()
    shutil.rmtree(os.environ[_FOLDER], ignore_errors=True)  # a killed parent could not
