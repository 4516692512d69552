"""One run of one tool, against a fresh server whose log is the truth."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import msgspec
import trustme

from benchmarks.page import ROOT, hardware
from benchmarks.peers.environments import OFFLINE
from benchmarks.peers.loads import FOLLOWUP, Load
from benchmarks.peers.tools import BY_NAME, Invalid, Reported, TimesWithheld, percentile
from benchmarks.watch import Usage, watch

GRACE = 120  # seconds for a tool to start, drain and report


class Run(msgspec.Struct, kw_only=True):
    tool: str
    version: str
    test: str
    repeat: int
    length: str
    machine: str = msgspec.field(default_factory=lambda: f"{date.today()}, on {hardware()}")
    problem: str | None = None  # "invalid: ..." or "failed: ..."; then nothing below is used
    replies: int = 0
    cpu: float = 0.0  # seconds, from the first request's arrival until the tool has exited
    startup: float = 0.0
    peak_mb: float = 0.0
    others: float = 0.0  # the share of a core that other programs took
    rate: float = 0.0  # arrivals a second
    held: float = 0.0  # the mean number of requests in the server, once the ramp was over
    reported: Reported = {}
    logged: dict[str, float] = {}


def measure(run: Run, load: Load, folder: Path, core: int, *, for_cpu: bool) -> None:
    """Fills in `run`. The server stays on this process's core; the tool gets `core`."""
    tool, log = BY_NAME[run.tool], folder / "server.jsonl"
    clockwork = [sys.executable, ROOT / "benchmarks/clockwork.py", "--log", log]
    scheme, trust = "http", {}
    if load.tls:
        _make_certificates(folder)
        clockwork += ["--certificate", folder / "server.pem"]
        scheme, trust = "https", {"SSL_CERT_FILE": str(folder / "ca.pem")}
    with subprocess.Popen([*clockwork, *load.server_flags], stdout=subprocess.PIPE) as server:
        try:
            url = f"{scheme}://127.0.0.1:{int(server.stdout.readline().split()[-1])}"
            words, env = tool.command(load, url, folder)
            limit = load.seconds + GRACE
            usage = watch(
                words,
                folder,
                core=core,
                limit=limit,
                env=OFFLINE | trust | (env or {}),
                sample=for_cpu,
            )
        finally:
            server.terminate()
    try:
        run.reported = tool.read(folder)
    except Invalid as reason:
        if not (for_cpu and isinstance(reason, TimesWithheld)):
            run.problem = f"invalid: {reason}"
            return
        usage.exit_code = 0  # an instant server is meant to use up the tool's core
    except (OSError, ValueError, LookupError) as error:
        run.problem = f"failed: its report could not be read ({type(error).__name__})"
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    if usage.exit_code != 0:
        ending = "ran out of time" if usage.exit_code is None else f"exit code {usage.exit_code}"
        run.problem = f"failed: {ending}"
    elif errors := run.reported.get("errors"):
        run.problem = f"failed: {errors:,.0f} requests had errors"
    elif sum(row["last"] is not None for row in rows) < 2:
        run.problem = "failed: it finished fewer than two requests"
    elif load.seconds - _span(rows) > max(1, load.seconds / 2):
        run.problem = f"failed: its load ended after {_span(rows):.1f} s of {load.seconds:g}"
    if not run.problem:
        _add_figures(run, load, usage, rows)


def _make_certificates(folder: Path) -> None:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    server = authority.issue_cert("127.0.0.1")
    server.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")


def _span(rows: list[dict]) -> float:
    return max(row["last"] or row["arrival"] for row in rows) - min(row["arrival"] for row in rows)


def _add_figures(run: Run, load: Load, usage: Usage, rows: list[dict]) -> None:
    done = [row for row in rows if row["last"]]
    first, last = (pick(row["arrival"] for row in rows) for pick in (min, max))
    run.replies, run.cpu = len(done), usage.cpu_after(first)
    run.startup, run.peak_mb = first - usage.started, usage.peak_mb
    run.others, run.rate = usage.others / usage.seconds, (len(rows) - 1) / (last - first)
    opens, closes = first + load.ramp, first + load.seconds
    # A request that the tool abandoned stayed until the end of its load.
    stays = (min(row["last"] or closes, closes) - max(row["arrival"], opens) for row in rows)
    run.held = sum(stay for stay in stays if stay > 0) / (closes - opens)
    for name, stamp in (("ttft_ms", "first"), ("latency_ms", "last")):
        ms = [(row[stamp] - row["arrival"]) * 1000 for row in done]
        run.logged |= {f"{name}.p{p}": percentile(ms, p) for p in (50, 99)}
    if followups := [row for row in done if str(row.get("question")).startswith(FOLLOWUP)]:
        ms = [(row["first"] - row["arrival"]) * 1000 for row in followups]
        run.logged["followup.ttft_ms.p50"] = percentile(ms, 50)
