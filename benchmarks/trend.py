"""How often `goldbench trend` finds a change that is not there, and one that is.

python -m benchmarks.trend [HISTORIES]
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from tabulate import tabulate

from bench.features.trend.command import find_trend
from bench.features.trend.history import Figures, PastRun, RunSummary, ScenarioKeys
from bench.features.trend.result import Trend
from bench.features.trend.tracks import follow
from bench.store.tallies import Tally

QUESTIONS, REQUESTS = 30, 300
FLAKY = (0.5, 0.3, 0.1, 0.1, 0.03)  # each one's chance to be wrong for a whole night
IDS = [f"q{number}" for number in range(QUESTIONS)]


def night(random: np.random.Generator, day: int, slower: float = 1, broken: int = 0) -> PastRun:
    """Times vary by 10% from night to night, and one night in 30 is two to four times slower."""
    pace = slower * (random.uniform(2, 4) if random.random() < 1 / 30 else 1)
    p50, p95, first_p50, first_p95, cycle = (pace * random.lognormal(0, 0.1, 5)).tolist()
    right = np.ones(QUESTIONS, int)
    right[: len(FLAKY)] = random.random(len(FLAKY)) > FLAKY
    right[QUESTIONS - broken :] = 0
    metrics: dict[str, float | None] = {
        "latency_ms.p50": 400 * p50,
        "latency_ms.p95": 900 * p95,
        "ttft_ms.p50": 100 * first_p50,
        "ttft_ms.p95": 200 * first_p95,
        "qps": 20 / cycle,
        "error_rate": int(random.binomial(REQUESTS, 0.01)) / REQUESTS,
        "accuracy": float(right.mean()),
    }
    figures = Figures("default", {}, "pass", True, metrics)
    figures.samples = {"accuracy": REQUESTS, "error_rate": REQUESTS}
    each, none = REQUESTS // QUESTIONS, [0] * QUESTIONS
    tally = Tally(
        ids=IDS,
        queries=IDS,
        scored=[each] * QUESTIONS,
        right=(right * each).tolist(),
        hallucinated=none,
        failed=none,
    )
    started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day)
    summary = RunSummary(
        started=started, verdict="pass", golden_items=QUESTIONS, configurations=[figures]
    )
    return PastRun(Path(f"night-{day}"), summary, [tally], 0, ScenarioKeys())


def history(seed: int, steady: int, changed: int = 0, slower: float = 1, broken: int = 0) -> Trend:
    random = np.random.default_rng(seed)
    runs = [night(random, day) for day in range(steady)]
    runs += [night(random, steady + day, slower, broken) for day in range(changed)]
    return find_trend(runs, follow(runs), [])


def main(histories: int) -> None:
    rows: list[tuple[str, ...]] = []
    for nights in (10, 30, 365):
        alarms = sum(bool(history(seed, nights).changes) for seed in range(histories))
        rows.append((f"steady, {nights} nights", f"{alarms / histories:.1%}", ""))
    for metric, slower, broken, changed in (
        ("latency_ms.p95", 2, 0, 3),
        ("latency_ms.p95", 1.3, 0, 10),
        ("accuracy", 1, 5, 3),
        ("accuracy", 1, 2, 10),
    ):
        found = [
            [c.at for c in history(seed, 30, changed, slower, broken).changes if c.metric == metric]
            for seed in range(histories)
        ]
        what = f"{broken} questions break" if broken else f"{slower:g} times slower"
        shares = (sum(map(bool, found)), found.count([30]))
        rows.append((f"{what}, {changed} nights ago", *(f"{n / histories:.1%}" for n in shares)))
    print(tabulate(rows, ["history", "a change is reported", "at its very night"], "github"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
