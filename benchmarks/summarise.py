"""Times `goldbench report` on large runs, and checks its percentiles against numpy. Needs Linux."""

import argparse
import json
import os
import sys
import tempfile
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.page import hardware, markdown, publish
from benchmarks.synthetic import make_run
from benchmarks.watch import Usage, watch

PERCENTS = (50, 90, 95, 99)
MILLION = 1_000_000
HEADS = ("records", "replies", "file, MB", "time, s", "CPU, s", "peak memory, MB", "error, %")


class Result(NamedTuple):
    count: int
    distinct: bool
    file_mb: float
    usage: Usage
    error: float  # of the worst percentile, as a share of numpy's

    def cells(self) -> list[str]:
        usage = self.usage
        return [
            f"{self.count:,}",
            "all different" if self.distinct else "one for each question",
            *(f"{self.file_mb:,.0f}", f"{usage.seconds:.1f}", f"{usage.cpu:.1f}"),
            *(f"{usage.peak_mb:,.0f}", f"{100 * self.error:.3f}"),
        ]


def measure(count: int, *, distinct: bool) -> Result:
    print(f"Making and summarising {count:,} records", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        times = make_run(folder, count, distinct=distinct)
        command = [sys.executable, "-m", "bench", "report", "run"]
        usage = watch(command, folder, core=max(os.sched_getaffinity(0)), limit=1800)
        if usage.exit_code != 0:
            sys.exit(f"goldbench report failed:\n{(folder / 'output.txt').read_text()}")
        summary = json.loads((folder / "run/summary.json").read_text(encoding="utf-8"))
        size = sum(file.stat().st_size for file in folder.glob("run/records/*"))
    metrics = summary["configurations"][0]["metrics"]
    if metrics["requests"] != count:
        sys.exit(f"goldbench report counted {metrics['requests']:,} of {count:,} records.")
    error = max(
        abs(metrics[f"{metric}.p{p}"] / np.percentile(ms, p, method="inverted_cdf") - 1)
        for metric, ms in times.items()
        for p in PERCENTS
    )
    return Result(count, distinct, size / 1e6, usage, float(error))


def draw(*results: Result) -> str:
    table = markdown(HEADS, [each.cells() for each in results])
    return f"{table}\n\nMeasured {date.today()}, on {hardware()}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.summarise", description=__doc__)
    parser.add_argument("--records", type=int, default=MILLION, help="in the largest run")
    parser.add_argument("--publish", action="store_true", help="also update docs/performance.md")
    options = parser.parse_args()
    if options.records < 1000:
        parser.error("--records must be 1000 or more")
    tenth = options.records // 10
    text = draw(
        measure(tenth, distinct=False),
        measure(options.records, distinct=False),
        measure(tenth, distinct=True),
    )
    print(text)
    if options.publish:
        publish("summarise", text)


if __name__ == "__main__":
    main()
