"""Reads the server's own figures each second, in a process that cannot delay the load's."""

import asyncio
import pickle
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from bench.errors import BadSetting, TargetUnavailable
from bench.scenario.mask import Mask
from bench.scenario.schema import Configuration
from bench.scenario.target import Call
from bench.store.readings import Reading
from bench.store.reply import now
from bench.targets import processes
from bench.targets.http.calls import call_for_body, call_values
from bench.targets.prometheus import Samples, SeriesReader, parse_selector, reading_of

SCRAPE_TIMEOUT = 3.0  # seconds
_LAST_SCRAPE = 1.0  # seconds that a trial's end waits for it


class MonitorJob(NamedTuple):
    configuration: Configuration  # of the started service
    mask: Mask
    origin: float  # the reading of `now()`, which processes share, at which the run's time is zero
    file: Path


def check_series(series: dict[str, str]) -> None:
    for name, selector in series.items():
        if not name.isidentifier():
            raise BadSetting("monitor.series", f"name '{name}' with letters, digits and _ only.")
        try:
            parse_selector(selector)
        except ValueError as problem:
            raise BadSetting(f"monitor.series.{name}", str(problem)) from None


@asynccontextmanager
async def monitoring(job: MonitorJob) -> AsyncIterator[None]:
    """Enters after the first scrape, from which the counters' rates start."""
    command = [sys.executable, "-m", "bench.targets.monitor"]
    # It ends when its stdin closes, so it ends with this process, even after a kill.
    process = processes.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert process.stdin
    assert process.stdout
    with process:
        try:
            await asyncio.to_thread(process.stdin.write, pickle.dumps(tuple(job)))
            await asyncio.to_thread(process.stdout.readline)
            yield
            process.stdin.close()
            await processes.wait(process, _LAST_SCRAPE)
        finally:
            await processes.stop(process)


class _Scraper:
    def __init__(self, job: MonitorJob) -> None:
        monitor = job.configuration.scenario.monitor
        assert monitor
        self._job = job
        self._calls = [Call(u, "GET", monitor.headers, timeout=SCRAPE_TIMEOUT) for u in monitor.url]
        self._reader = SeriesReader(monitor.selectors)
        self._since = now() - job.origin
        self._before: Samples | None = None

    async def read(self) -> Reading:
        """One page that fails leaves a gap in every series, as a part of a sum is a wrong sum."""
        job, samples = self._job, None
        try:
            pages = await asyncio.gather(*map(self._page, self._calls))
            at = now() - job.origin
            samples = self._reader.samples(pages)
            reading = reading_of(at, samples, self._since, self._before)
        except (TargetUnavailable, ValueError) as error:
            why = job.mask(str(error) or "the page is not Prometheus text")[:400]
            reading = Reading(at=now() - job.origin, since=self._since, error=why)
        self._since, self._before = reading.at, samples
        return reading

    async def _page(self, call: Call) -> str:
        configuration = self._job.configuration
        target, values = configuration.scenario.target, call_values(configuration)
        _, body = await call_for_body(target, call, values)
        return body.decode(errors="replace")


async def _scrape_until_stdin_closes(job: MonitorJob) -> None:
    scraper = _Scraper(job)
    closed = asyncio.create_task(asyncio.to_thread(sys.stdin.buffer.read))
    job.file.parent.mkdir(exist_ok=True)
    with job.file.open("wb", buffering=0) as file:
        file.write(msgspec.json.encode(await scraper.read()) + b"\n")
        print("ready", flush=True)
        due = now()
        while not closed.done():
            due = max(due + 1, now() + 0.5)  # a slow scrape is not followed by a burst
            await asyncio.wait([closed], timeout=due - now())
            file.write(msgspec.json.encode(await scraper.read()) + b"\n")


if __name__ == "__main__":
    with suppress(EOFError):  # the run was interrupted before it sent the job
        asyncio.run(_scrape_until_stdin_closes(MonitorJob(*pickle.load(sys.stdin.buffer))))
