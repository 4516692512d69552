"""The largest load that goldbench accepts, and what this machine allows."""

import os
import sys
from contextlib import suppress

from bench.errors import BadSetting

MAX_RATE = 1_000_000
MAX_USERS = 100_000
MAX_REQUESTS = 1_000_000_000
MAX_SECONDS = 30 * 86_400
MAX_TRIALS = 10_000
MAX_STAGES = 1_000
MAX_WORKERS = 256
DEFAULT_IN_FLIGHT = 10_000
SPARE_FILES = 64  # for the interpreter, the records and the pipes to workers


def check_limit(key: str, value: float | None, limit: int, unit: str) -> None:
    if value is not None and not value <= limit:
        raise BadSetting(key, f"this is over the limit of {limit:,} {unit}. Ask for less.")


def allow_connections() -> int:
    """Raises this process's limit on open files, and returns how many sockets it leaves."""
    if sys.platform == "win32":
        return MAX_USERS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return MAX_USERS
    # macOS calls its hard limit infinite, then refuses anything over a kernel setting.
    for wanted in (MAX_USERS + SPARE_FILES, 24_576, 10_240):
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if allowed > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
                soft = allowed
    _grow_file_table(min(soft, MAX_USERS + SPARE_FILES))
    return max(1, soft - SPARE_FILES)


def _grow_file_table(size: int) -> None:
    """Linux doubles it as connections open, which stops a threaded process for 5 ms or more."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(os.devnull) as file:
            os.close(fcntl.fcntl(file, fcntl.F_DUPFD, size - 1))
