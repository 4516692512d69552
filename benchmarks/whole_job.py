"""What follows the load, on real replies: CPU and time to score, disk, and memory. Needs Linux."""

import argparse
import json
import os
import random
import sys
import tempfile
from array import array
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from bench.runner.plan import make_plan
from bench.runner.session import create_directory
from bench.store.lines import FrameCompressor, compressed
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Health, Span, Trial
from benchmarks.agreement_data import DATA
from benchmarks.page import hardware, markdown, publish
from benchmarks.real_replies import replies
from benchmarks.watch import Usage, watch

GOLDEN = DATA / "qa/squad2/golden.jsonl"
RATE, POOL = 100, 3000
BATCH = 10  # the records that a run hands over at a time, at that rate

Figure = tuple[str, str]


def _records() -> Iterator[Record]:
    chance = random.Random(1)
    for number, row in enumerate(replies("English", POOL, long=False)):
        due = number / RATE
        end = due + chance.lognormvariate(0, 0.6)
        reply = Reply(
            sent=due + chance.random() / 2000,
            first_text=end,
            first_answer=end,
            end=end,
            answer=row["answer"],
            contexts=tuple(row["passages"].values()),
            context_ids=tuple(row["passages"]),
        )
        yield Record(phase="load", item=row["item"]["id"], due=due, reply=reply)


def make_run(folder: Path, count: int) -> array:
    """Writes `folder/run`, and returns the exact latencies in ms."""
    scenario = {
        "golden": str(GOLDEN),
        "target": {"kind": "openai", "url": "http://127.0.0.1/v1", "model": "never-asked"},
        "stream": False,
        "compress": True,
        "load": {"rate": RATE, "requests": count},
    }
    (folder / "scenario.yaml").write_text(json.dumps(scenario))
    directory = create_directory(make_plan(folder / "scenario.yaml"), folder / "run")
    trial = Trial(number=1, configuration=0, ending="done", sent=count)
    trial.spans, trial.health = [Span(start=0, end=count / RATE)], [Health(worker=0, cpu=0.1)]
    records, latencies = islice(_records(), count), array("d")
    compressor, encoder = FrameCompressor(), msgspec.json.Encoder()
    with compressed(directory.records_file(trial)).open("wb") as file:
        while batch := list(islice(records, BATCH)):
            latencies.extend(record.latency_ms for record in batch)
            file.write(compressor.compress(encoder.encode_lines(batch), len(latencies) == count))
    directory.save(trial)
    return latencies


def report(folder: Path, cores: int, *options: str) -> Usage:
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = [sys.executable, "-m", "bench", "report", "run", *options]
    usage = watch(command, folder, core=chosen, limit=4 * 3600)
    if usage.exit_code != 0:
        sys.exit(f"goldbench report failed:\n{(folder / 'output.txt').read_text()}")
    return usage


def size_figures(folder: Path, latencies: array, scored: Usage) -> Iterator[Figure]:
    run, count = folder / "run", len(latencies)
    summary = json.loads((run / "summary.json").read_text(encoding="utf-8"))
    metrics = summary["configurations"][0]["metrics"]
    if metrics["requests"] != count:
        sys.exit(f"goldbench report counted {metrics['requests']:,} of {count:,} records.")
    error = max(
        abs(metrics[f"latency_ms.p{p}"] / np.percentile(latencies, p, method="inverted_cdf") - 1)
        for p in (50, 90, 95, 99)
    )
    size = sum(
        file.stat().st_size for part in ("records", "scores") for file in run.glob(f"{part}/*")
    )
    yield "Time to score and report on two cores, s", f"{scored.seconds:,.1f}"
    yield "Peak memory, MB", f"{scored.peak_mb:,.0f}"
    yield "Disk for a reply, compressed, with its score, kB", f"{size / count / 1000:.2f}"
    yield "Worst error of a latency percentile, %", f"{100 * error:.3f}"


def scoring_figures(folder: Path, count: int, on_two: Usage) -> Iterator[Figure]:
    on_one, stored = report(folder, 1, "--rescore"), report(folder, 1)
    ratio = (on_two.seconds - stored.seconds) / (on_one.seconds - stored.seconds)
    yield "Time to report from stored scores, s", f"{stored.seconds:,.1f}"
    yield "Peak memory for that, MB", f"{stored.peak_mb:,.0f}"
    yield "CPU to score a reply, ms", f"{1000 * (on_one.cpu - stored.cpu) / count:.2f}"
    yield "Scoring's time on two cores, against one", f"{ratio:.2f}"
    others = max(each.others / each.seconds for each in (on_two, on_one, stored))
    yield "Other programs' use of the machine, cores", f"{others:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_job", description=__doc__)
    parser.add_argument("--replies", type=int, default=20_000)
    parser.add_argument("--only", choices=["memory"], help="one report: memory and disk")
    parser.add_argument("--publish", action="store_true", help="also update docs/performance.md")
    options = parser.parse_args()
    if options.replies < 100:
        parser.error("--replies must be 100 or more")
    if not GOLDEN.exists():
        sys.exit(f"The replies are made from SQuAD 2.0, and {GOLDEN} is missing.")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("This benchmark needs two cores.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        latencies = make_run(folder, options.replies)
        on_two = report(folder, 2)
        figures = list(size_figures(folder, latencies, on_two))
        if not options.only:
            figures += scoring_figures(folder, options.replies, on_two)
    table = markdown((f"{options.replies:,} real replies", "goldbench"), figures)
    text = f"{table}\n\nMeasured {date.today()}, on {hardware()}."
    print(text)
    if options.publish:
        publish("whole-job", text)


if __name__ == "__main__":
    main()
