"""What the server said of itself during a trial: a line for each time that it was asked."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from bench.store.trial import Trial


class Reading(Struct, kw_only=True, omit_defaults=True):
    """A series that is in neither `levels` nor `changes` has a gap here."""

    at: float  # in the run's time, like the records
    since: float  # the reading before
    levels: dict[str, float] = {}  # gauges
    changes: dict[str, float] = {}  # since then: counters a second, and histograms' means
    error: str | None = None


def readings_file(run: Path, trial: Trial) -> Path:
    return run / f"monitor/{trial.number:03}.jsonl"


def read_readings(run: Path, trial: Trial) -> list[Reading]:
    """A missing file or a line that a kill cut short is a gap, like a failed scrape."""
    readings = []
    with suppress(FileNotFoundError), readings_file(run, trial).open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeError):
                readings.append(msgspec.json.decode(line, type=Reading))
    return readings
