"""Runs a command on one core, and measures its whole process tree. Linux only."""

import contextlib
import ctypes
import os
import re
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import psutil

_SET_CHILD_SUBREAPER = 36
_SAMPLE_EVERY = 0.05
_FIND_EVERY = 5  # samples; finding the tree costs far more than reading it


@dataclass
class Usage:
    started: float  # on the monotonic clock, which the server's log shares
    exit_code: int | None = None  # None when it ran out of time
    seconds: float = 0.0
    cpu: float = 0.0
    others: float = 0.0  # CPU seconds that went to anything but this benchmark
    peak_mb: float = 0.0
    samples: list[tuple[float, float]] = field(default_factory=list)  # (moment, CPU so far)

    def cpu_after(self, moment: float) -> float:
        points = [(self.started, 0.0), *self.samples, (self.started + self.seconds, self.cpu)]
        for (before, low), (after, high) in pairwise(points):
            if before <= moment < after:
                return self.cpu - low - (high - low) * (moment - before) / (after - before)
        raise ValueError("that moment is outside the run")


def watch(
    command: Sequence[str | Path],
    folder: Path,
    *,
    core: int | str,  # or several, as "0,1"
    limit: float,
    env: Mapping[str, str] | None = None,
    sample: bool = True,
) -> Usage:
    """Output goes to `output.txt`. Without `sample`, nothing else wakes while the command runs."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans' CPU then comes to us
    me = psutil.Process()
    earlier = me.children()

    def tree() -> list[psutil.Process]:
        return [each for each in me.children(recursive=True) if each not in earlier]

    def elsewhere() -> float:
        times = psutil.cpu_times()
        busy = times.user + times.nice + times.system + times.steal
        return busy - sum(_cpu(each) for each in (me, *earlier))

    cpu_before, others_before = _reaped_cpu(), elsewhere()
    with (folder / "output.txt").open("w") as output:
        usage = Usage(started=time.monotonic())
        process = subprocess.Popen(
            ["taskset", "--cpu-list", str(core), *command],
            cwd=folder,
            env=os.environ | dict(env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    ended = os.pidfd_open(process.pid)
    try:
        members: list[psutil.Process] = []
        while not select.select([ended], [], [], _SAMPLE_EVERY if sample else limit)[0]:
            if time.monotonic() - usage.started >= limit:
                break
            if len(usage.samples) % _FIND_EVERY == 0:
                members = tree()
            usage.samples.append((time.monotonic(), sum(map(_cpu, members))))
            usage.peak_mb = max(usage.peak_mb, _megabytes(members))
        usage.seconds, usage.exit_code = time.monotonic() - usage.started, process.poll()
    finally:
        os.close(ended)
        process.kill()
        process.wait()
        while left := tree():
            for each in left:
                with contextlib.suppress(psutil.Error):
                    each.kill()
            psutil.wait_procs(left, timeout=1)
    usage.cpu, usage.others = _reaped_cpu() - cpu_before, max(0.0, elsewhere() - others_before)
    return usage


def _reaped_cpu() -> float:
    used = os.times()
    return used.children_user + used.children_system


def _cpu(process: psutil.Process) -> float:
    """User and system time, with that of the children it has reaped."""
    try:
        return sum(process.cpu_times()[:4])
    except psutil.Error:
        return 0.0


def _megabytes(members: list[psutil.Process]) -> float:
    """Resident now, or one process's high-water mark if that is more: a peak may be brief."""
    total = highest = 0
    for process in members:
        with contextlib.suppress(OSError, KeyError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            kib = dict(re.findall(r"(VmRSS|VmHWM):\s*(\d+)", status))
            total, highest = total + int(kib["VmRSS"]), max(highest, int(kib["VmHWM"]))
    return max(total, highest) * 1024 / 1e6
