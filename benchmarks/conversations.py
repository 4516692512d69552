"""A follow-up's TTFT against the server's own log, and what a turn costs beside a lone request.

    python benchmarks/conversations.py [--rounds 3] [--before CHECKOUT]

With `--before`, lone requests are also sent by the goldbench in that folder.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).parents[1]
QUESTIONS, TURNS = 200, 4


@contextmanager
def server(*flags: object) -> Iterator[str]:
    command = [sys.executable, str(ROOT / "benchmarks/clockwork.py"), *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().split()[-1]}/v1"
        finally:
            process.terminate()


def run(checkout: Path, scratch: Path, url: str, turns: int, **settings: Any) -> Path:
    """The run's directory."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    rows = [
        {"id": f"q{n}", "query": f"q{n}"}
        | ({"conversation": f"c{n // turns}"} if turns > 1 else {})
        for n in range(QUESTIONS)
    ]
    (folder / "golden.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scenario = {"golden": "golden.jsonl", "target": {"kind": "openai", "url": url}} | settings
    (folder / "scenario.yaml").write_text(json.dumps(scenario))
    command = [sys.executable, "-m", "bench", "run", str(folder / "scenario.yaml")]
    subprocess.run([*command, "--out", str(folder / "out")], cwd=checkout, capture_output=True)
    return folder / "out"


def ttft_error_ms(scratch: Path, load: dict[str, float]) -> float:
    log = Path(tempfile.mkdtemp(dir=scratch)) / "truth.jsonl"
    with server("--ttft-ms", 30, "--itl-ms", 2, "--tokens", 8, "--log", log) as url:
        out = run(ROOT, scratch, url, TURNS, stream=True, load=load)
    logged = map(json.loads, log.read_text().splitlines())
    truth = {row["question"]: row["first"] - row["arrival"] for row in logged}
    records = map(json.loads, (out / "records/001.jsonl").read_text().splitlines())
    return 1000 * median(
        float(r["reply"]["first_text"] - r.get("due", r["reply"]["sent"]) - truth[r["item"]])
        for r in records
        if r.get("turn", 1) > 1
    )


def cpu_us(checkout: Path, scratch: Path, turns: int) -> float:
    """The sending process's CPU time for each request of the counted load."""
    with server("--ttft-ms", 0, "--itl-ms", 0, "--tokens", 32) as url:
        out = run(checkout, scratch, url, turns, load={"concurrency": 32, "passes": 50})
    trial = json.loads((out / "trials/001.json").read_bytes())
    seconds = trial["spans"][0]["end"] - trial["spans"][0]["start"]
    return float(trial["health"][0]["cpu"] * seconds / trial["sent"] * 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--before", type=Path)
    arguments = parser.parse_args()
    cases = {"lone request": (ROOT, 1), "turn": (ROOT, TURNS)}
    if arguments.before:
        cases["lone request, before"] = (arguments.before, 1)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        rounds = [
            {case: cpu_us(checkout, scratch, turns) for case, (checkout, turns) in cases.items()}
            for _ in range(arguments.rounds)
        ]
        for case in cases:
            ratio = median(each[case] / each["lone request"] for each in rounds)
            print(f"{case}: {median(each[case] for each in rounds):.0f} µs of CPU, {ratio:.2f}x")
        loads: list[dict[str, float]] = [{"concurrency": 4}, {"rate": 80, "think_time": 0.05}]
        for load in loads:
            print(f"follow-up TTFT over the log's, {load}: {ttft_error_ms(scratch, load):.2f} ms")


if __name__ == "__main__":
    main()
