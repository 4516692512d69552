"""The CPU time of a whole score on real replies, beside that of another checkout.

python -m benchmarks.scoring_speed [--against CHECKOUT]

Every reply is different, has about 200 words in Markdown, and brings five passages of 2 kB from a
pool of 3,000. The checkouts take turns on the same batches, so a busy machine slows both alike.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tabulate import tabulate

from benchmarks.agreement_data import Row
from benchmarks.real_replies import LANGUAGES, replies

HERE = Path(__file__).resolve().parent
BATCH, BATCHES = 20, 15
RUN = 20_000  # replies, over which the cost of reading the pool is spread


def measure(
    checkouts: list[Path], rows: Iterator[Row], pool_size: int
) -> list[tuple[float, float]]:
    """For each checkout, the CPU seconds of a reply, and of reading the pool."""
    with ExitStack() as stack:
        workers = [stack.enter_context(_start(checkout)) for checkout in checkouts]

        def seconds(batches: int) -> list[float]:
            spent = [0.0] * len(workers)
            for _ in range(batches):
                batch = json.dumps([next(rows) for _ in range(BATCH)])
                for index, worker in enumerate(workers):
                    assert worker.stdin and worker.stdout
                    print(batch, file=worker.stdin, flush=True)
                    spent[index] += float(worker.stdout.readline())
            return spent

        first = math.ceil(pool_size / 5 / BATCH)
        cold, _, warm = seconds(first), seconds(BATCHES // 2), seconds(BATCHES)
    return [
        (later / BATCHES / BATCH, early - later * first / BATCHES)
        for early, later in zip(cold, warm, strict=True)
    ]


def _start(checkout: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", HERE / "scoring_speed_worker.py"],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the rules on real replies.")
    parser.add_argument("--against", type=Path, help="another checkout of goldbench")
    parser.add_argument("--language", choices=LANGUAGES, help="default: both")
    parser.add_argument("--pool", type=int, default=3000, help="passages; at least 360")
    options = parser.parse_args()
    if options.against and not (options.against / "bench").is_dir():
        sys.exit(f"{options.against} is not a checkout of goldbench.")
    checkouts = [HERE.parent, *filter(None, [options.against])]
    table = []
    for language in [options.language] if options.language else LANGUAGES:
        for expected in ("key phrase", "sentence"):
            rows = replies(language, options.pool, long=expected == "sentence")
            found = measure(checkouts, rows, options.pool)
            reply, pool = found[0]
            row = [f"{language}, {expected}", 1000 * reply, 1000 * pool / options.pool]
            for other, other_pool in found[1:]:
                whole = (RUN * reply + pool) / (RUN * other + other_pool)
                row += [1000 * other, 1000 * other_pool / options.pool, reply / other, whole]
            table.append(row)
    headers = ["CPU ms", "a reply", "a new passage", "other: reply", "other: passage"]
    print(tabulate(table, [*headers, "ratio", f"with the pool, over {RUN:,}"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
