"""`goldbench report` on real replies: its time on one core and on two, and its memory.

python -m benchmarks.report_scale [REPLIES]

Every reply is different, has about 200 words, and brings five passages of 2 kB from a pool of
3,000, made of SQuAD 2.0 paragraphs. Linux only.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import psutil
from tabulate import tabulate

from bench.runner.plan import make_plan
from bench.runner.session import create_directory
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Span, Trial
from benchmarks.agreement_data import DATA, read_rows

RATE, POOL = 100, 3000


def make_run(folder: Path, count: int) -> Path:
    squad = DATA / "qa/squad2"
    scenario = {
        "golden": str(squad / "golden.jsonl"),
        "target": {"kind": "openai", "url": "http://127.0.0.1/v1", "model": "never-asked"},
        "load": {"rate": RATE, "requests": count},
    }
    (folder / "scenario.yaml").write_text(json.dumps(scenario))
    plan = make_plan(folder / "scenario.yaml")
    directory = create_directory(plan, folder / "run")
    chance, items = random.Random(1), plan.configurations[0].items
    texts = {row["id"]: row["text"] for row in read_rows(squad / "corpus.jsonl")}
    sources = list(texts)
    passages = {}
    for number in range(POOL):
        source = sources[number % len(sources)]
        parts = [texts[source], *(texts[other] for other in chance.sample(sources, 4))]
        passages[f"{source}#{number // len(sources)}"] = " ".join(parts)[:2000]
    pool = list(passages)
    trial = Trial(number=1, configuration=0, ending="done", sent=count)
    trial.spans = [Span(start=0, end=count / RATE)]
    with directory.records_file(trial).open("wb") as file:
        for number in range(count):
            item, ids = chance.choice(items), chance.sample(pool, 5)
            ids[0] = f"{item.source[0]}#0" if item.source else ids[0]
            words = passages[chance.choice(ids)].split()[chance.randrange(100) :][:195]
            lead = f"It is {item.expected_answer[0]}." if item.answerable else "In short:"
            due = number / RATE
            reply = Reply(
                sent=due,
                first_text=due + 0.2,
                end=due + 1 + chance.random(),
                answer=f"{lead} {' '.join(words)} (Reference {number}.)",
                contexts=tuple(passages[id] for id in ids),
                context_ids=tuple(ids),
            )
            record = Record(phase="load", item=item.id, due=due, reply=reply)
            file.write(msgspec.json.encode(record) + b"\n")
    directory.save(trial)
    return directory.path


def report(run: Path, cores: int, *options: str) -> list[float]:
    """Seconds on the clock, CPU seconds in all and in the first process, and peak megabytes."""
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    began, before = time.monotonic(), os.times()
    process = psutil.Popen(
        [sys.executable, "-m", "bench", "report", str(run), *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, chosen),
    )
    peak = own = 0.0
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            own = sum(process.cpu_times()[:2])
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.25)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return [time.monotonic() - began, cpu, own, peak / 1e6]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 20_000
    with tempfile.TemporaryDirectory() as folder:
        run = make_run(Path(folder), count)
        rows = [
            ["scored on one core", *report(run, 1, "--rescore")],
            ["scored on two cores", *report(run, 2, "--rescore")],
            ["from stored scores", *report(run, 2)],
        ]
    headers = [f"{count:,} replies", "seconds", "CPU s", "CPU s, first process", "peak MB"]
    print(tabulate(rows, headers, floatfmt=".1f"))
    print(f"\nTwo cores take {rows[1][1] / rows[0][1]:.2f} of one core's time.")


if __name__ == "__main__":
    main()
