"""Warns early in a run when the rest of it will not fit on the disk."""

import shutil
from pathlib import Path
from time import monotonic

from bench.runner.plan import LoadSize
from bench.store.directory import RunDirectory
from bench.store.lines import COMPRESSED
from bench.store.trial import Progress, Trial

CHECK_EVERY = 2.0  # seconds
MOST_DERIVED_BYTES = 1500  # for a request's score and its row of requests.csv
# Compressed records shrink about tenfold once the passages in them have been seen before.
SETTLING_SECONDS, SETTLING_FACTOR = 30, 10


class DiskForecast:
    """Extends one trial's recent growth over `left`: the size of it and of every later trial."""

    def __init__(
        self, directory: RunDirectory, trial: Trial, left: LoadSize, budget: float
    ) -> None:
        self._directory, self._trial, self._left, self._budget = directory, trial, left, budget
        self._began = self._checked = monotonic()
        self._size = self._sent = 0

    def warning(self, progress: Progress) -> str | None:
        if monotonic() - self._checked < CHECK_EVERY:
            return None
        records = self._directory.records_file(self._trial)
        try:
            needed, free = self._needed(records, progress), shutil.disk_usage(records).free
        except OSError:  # writing the records will report it
            return None
        if needed <= free:
            return None
        advice = "" if records.suffix == COMPRESSED else "set `compress: true`, "
        more = " or more" if self._is_settling(records) else ""
        return (
            f"warning: at this pace the run needs another {_amount(needed)}{more}, and its disk "
            f"has {_amount(free)} free. Make room, {advice}choose another --out, or plan less load."
        )

    def _needed(self, records: Path, progress: Progress) -> float:
        """Bytes. 0 while the replies since the last check are too few to tell."""
        size, sent = records.stat().st_size, self._trial.sent - progress.in_flight
        if sent <= self._sent or size <= self._size:
            return 0
        each = (size - self._size) / (sent - self._sent)
        rate = (sent - self._sent) / (monotonic() - self._checked)
        self._checked, self._size, self._sent = monotonic(), size, sent
        plain = each * SETTLING_FACTOR if records.suffix == COMPRESSED else each
        derived = min(2 * plain, MOST_DERIVED_BYTES)  # requests.csv is never compressed
        if self._is_settling(records):
            each /= SETTLING_FACTOR
        in_all = min(self._left.requests + self._left.seconds * rate, self._budget)
        return max(0, in_all - sent) * each + in_all * derived

    def _is_settling(self, records: Path) -> bool:
        return records.suffix == COMPRESSED and self._checked - self._began < SETTLING_SECONDS


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
