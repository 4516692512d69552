"""How each tool is given a load, and how its own report is read."""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.environments import TOKENIZER, program, tokenizer_folder
from benchmarks.peers.loads import FOLLOWUP, Load

HERE = Path(__file__).parent
QUESTIONS = 200
Reported = dict[str, float | None]  # under goldbench's names for its metrics


class Command(NamedTuple):
    words: list[str | Path]
    env: dict[str, str] | None = None


class Tool(NamedTuple):
    title: str
    command: Callable[[Load, str, Path], Command]  # also writes what the command reads
    read: Callable[[Path], Reported]


class Invalid(Exception):
    """The tool itself says that its figures cannot be trusted."""


class TimesWithheld(Invalid):
    """Every request succeeded, but the tool was too busy to time them. Its CPU can be measured."""


def percentile(values: list[float], percent: float) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _questions(path: Path, key: str, count: int, **more: str) -> None:
    rows = (json.dumps({key: f"What is item {n} for?", **more}) for n in range(count))
    path.write_text("\n".join(rows) + "\n")


def _conversations(path: Path, turns: int) -> None:
    with path.open("w") as file:
        for n in range(QUESTIONS):
            query = f"{FOLLOWUP} {n}?" if n % turns else f"What is item {n} for?"
            row = {"conversation": f"c{n // turns}", "query": query, "expected_answer": "tick"}
            print(json.dumps(row), file=file)


def _settings(load: Load) -> dict[str, object]:
    return {name: getattr(load, name) for name in ("users", "seconds", "ramp", "stream")}


def _goldbench(load: Load, url: str, folder: Path) -> Command:
    if load.turns > 1:
        _conversations(folder / "golden.jsonl", load.turns)
    else:
        _questions(folder / "golden.jsonl", "query", QUESTIONS, expected_answer="tick")
    section: dict[str, object] = {"concurrency": load.users, "duration": load.seconds}
    if load.rate:
        section = {"rate": load.rate, "arrivals": "constant", "duration": load.seconds}
    elif load.ramp:
        ramp = {"concurrency": load.users, "duration": load.ramp, "ramp": True}
        section = {"stages": [ramp, section | {"duration": load.seconds - load.ramp}]}
    scenario = {
        "golden": "golden.jsonl",
        "target": {"kind": "openai", "url": f"{url}/v1", "model": "clockwork"},
        "stream": load.stream,
        "load": section,
    }
    if load.soak:
        scenario |= {"compress": True, "abort_if": ["accuracy < 50%"]}
    (folder / "scenario.yaml").write_text(json.dumps(scenario, indent=2))
    return Command([sys.executable, "-m", "bench", "run", "scenario.yaml", "--out", "report"])


def _read_goldbench(folder: Path) -> Reported:
    summary = json.loads((folder / "report/summary.json").read_text(encoding="utf-8"))
    configuration = summary["configurations"][0]
    metrics = configuration["metrics"]
    if summary["verdict"] == "invalid":
        all_answered = configuration["complete"] and metrics.get("errors") == 0
        raise (TimesWithheld if all_answered else Invalid)(summary["reason"])
    names = ("ttft_ms.p50", "ttft_ms.p99", "latency_ms.p99", "send_lag_ms.min", "send_lag_ms.p99")
    reported = {name: metrics[name] for name in ("errors", *names)}
    return reported | {"followup.ttft_ms.p50": metrics.get("followup.ttft_ms.p50")}


def _aiohttp(load: Load, url: str, _: Path) -> Command:
    settings = _settings(load) | {"url": f"{url}/v1/chat/completions"}
    return Command([sys.executable, HERE / "bare_aiohttp.py", json.dumps(settings)])


def _locust(load: Load, url: str, _: Path) -> Command:
    flags = (
        f"--headless --only-summary --host {url} --users {load.users} --spawn-rate {load.users} "
        "--stop-timeout 10"
    )
    words = [program("locust"), "--locustfile", HERE / "locustfile.py", *flags.split()]
    return Command(words, {"LOAD": json.dumps(_settings(load))})


def _read_stamps(folder: Path) -> Reported:
    """These two clients exit with an error if any request fails."""
    ms = json.loads((folder / "ttft_ms.json").read_text())
    return {f"ttft_ms.p{p}": percentile(ms, p) for p in (50, 99) if ms}


def _k6(load: Load, url: str, _: Path) -> Command:
    settings = _settings(load) | {"url": f"{url}/v1/chat/completions"}
    flags = ["run", "--quiet", "--no-usage-report", "--address", "127.0.0.1:0"]
    return Command([program("k6"), *flags, HERE / "k6.js"], {"LOAD": json.dumps(settings)})


def _wrk(load: Load, url: str, _: Path) -> Command:
    flags = f"--threads 1 --connections {load.users} --duration {math.ceil(load.seconds)}s"
    script = ["--timeout", "30s", "--script", HERE / "wrk.lua"]
    env = {"USERS": str(load.users), "RAMP": str(load.ramp), "STREAM": json.dumps(load.stream)}
    return Command([program("wrk"), *flags.split(), *script, f"{url}/v1/chat/completions"], env)


def _read_errors(folder: Path) -> Reported:
    """These two tools have no TTFT."""
    return {"errors": int((folder / "errors.txt").read_text())}


def _aiperf(load: Load, url: str, folder: Path) -> Command:
    _questions(folder / "questions.jsonl", "text", QUESTIONS)
    flags = (
        f"profile --model clockwork --url {url} --endpoint-type chat --tokenizer {TOKENIZER} "
        "--input-file questions.jsonl --custom-dataset-type single_turn "
        f"--concurrency {load.users} --benchmark-duration {load.seconds} --artifact-dir report "
        "--use-server-token-count --no-gpu-telemetry --no-server-metrics --ui none"
    )
    if load.stream:
        flags += f" --streaming --concurrency-ramp-duration {load.ramp}"
    return Command([program("aiperf"), *flags.split()])


def _read_aiperf(folder: Path) -> Reported:
    report = json.loads((folder / "report/profile_export_aiperf.json").read_text())
    ttft = report.get("time_to_first_token") or {}
    errors = sum(kind["count"] for kind in report["error_summary"])
    return {"errors": errors, **{f"ttft_ms.{p}": ttft.get(p) for p in ("p50", "p99")}}


def _guidellm(load: Load, url: str, folder: Path) -> Command:
    _questions(folder / "questions.jsonl", "text", 20_000)  # it stops when they run out
    flags = (
        f"run --backend kind=openai_http,target={url},model=clockwork,stream={load.stream:d} "
        f"--profile kind=concurrent,streams={load.users},rampup_duration={load.ramp} "
        f"--constraint kind=max_duration,seconds={load.seconds} --disable-progress "
        "--data kind=json_file,path=questions.jsonl --output kind=json,path=report.json"
    )
    tokenizer = f"kind=hf_auto,model={tokenizer_folder('guidellm')}"
    words = [program("guidellm"), *flags.split(), "--tokenizer", tokenizer]
    # Its default is ten worker processes, however many cores there are.
    return Command(words, {"GUIDELLM__MAX_WORKER_PROCESSES": "1"})


def _read_guidellm(folder: Path) -> Reported:
    metrics = json.loads((folder / "report.json").read_text())["benchmarks"][0]["metrics"]
    ttft = metrics["time_to_first_token_ms"]["successful"]["percentiles"]
    errors = metrics["request_totals"]["errored"]
    return {"errors": errors, **{f"ttft_ms.{p}": ttft[p] or None for p in ("p50", "p99")}}


BY_NAME = {
    "goldbench": Tool("goldbench", _goldbench, _read_goldbench),
    "k6": Tool("k6", _k6, _read_errors),
    "wrk": Tool("wrk", _wrk, _read_errors),
    "aiohttp": Tool("bare aiohttp", _aiohttp, _read_stamps),
    "locust": Tool("Locust", _locust, _read_stamps),
    "aiperf": Tool("AIPerf", _aiperf, _read_aiperf),
    "guidellm": Tool("GuideLLM", _guidellm, _read_guidellm),
}
