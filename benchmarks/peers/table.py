"""The table of figures, with a column for each tool."""

from collections.abc import Iterator
from statistics import median

from benchmarks.page import markdown
from benchmarks.peers import figures
from benchmarks.peers.figures import Figure, Repeats, cpu_us, error_ms, held, reported
from benchmarks.peers.loads import TOKENS, TOOLS
from benchmarks.peers.rig import Run
from benchmarks.peers.tools import BY_NAME

BUSY = 0.15  # of a core, taken by other programs

ROWS = {
    "CPU for a plain request, µs": cpu_us("plain", 1),
    "CPU for a streamed token, µs": cpu_us("token", TOKENS),
    "CPU for a request over TLS, µs": cpu_us("plain-tls", 1),
    "CPU for a token over TLS, µs": cpu_us("token-tls", TOKENS),
    "CPU for a turn of a conversation, µs": cpu_us("turns", 1),
    "CPU for a turn / for a plain request": figures.cpu_ratio("turns", "plain"),
    "TTFT error of a follow-up, p50, ms": error_ms("followups", "followup.ttft_ms.p50"),
    "TTFT error at 16 streams, p50, ms": error_ms("streams-16", "ttft_ms.p50"),
    "TTFT error at 256 streams, p50, ms": error_ms("streams-256", "ttft_ms.p50"),
    "TTFT error at 256 streams, p99, ms": error_ms("streams-256", "ttft_ms.p99"),
    "The same with a soak's settings, p50, ms": error_ms("soak", "ttft_ms.p50"),
    "The same with a soak's settings, p99, ms": error_ms("soak", "ttft_ms.p99"),
    "Streams held of 256, %": held("streams-256"),
    "TTFT error at 1,000 streams, p50, ms": error_ms("streams-1000", "ttft_ms.p50"),
    "TTFT error at 1,000 streams, p99, ms": error_ms("streams-1000", "ttft_ms.p99"),
    "Streams held of 1,000, %": held("streams-1000"),
    "TTFT error at 3,000 streams, p99, ms": error_ms("streams-3000", "ttft_ms.p99"),
    "Time to the first request, s": figures.STARTUP,
    "Peak memory, MB": figures.MEMORY,
    "Open loop at 2,000/s: rate error, %": figures.RATE_ERROR,
    "Open loop at 2,000/s: least send lag, ms": figures.LEAST_LAG,
    "Open loop at 2,000/s: send lag p99, ms": reported("open-loop", "send_lag_ms.p99"),
    "A 2 s stall in a 10 s open loop: latency p99, ms": reported("stall", "latency_ms.p99"),
}


def number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 20 else 1 if abs(value) >= 2 else 2}f}"


def _cell(repeats: Repeats) -> str:
    if isinstance(repeats, str):
        return repeats
    low, high = number(min(repeats)), number(max(repeats))
    return number(median(repeats)) + (f" ({low} to {high})" if low != high else "")


def _ratio(own: Repeats, other: Repeats) -> str:
    if isinstance(own, str) or isinstance(other, str) or not median(other):
        return ""
    return number(median(own) / median(other))


def _line(title: str, figure: Figure, runs: list[Run]) -> list[str]:
    found = {tool: figure.of(tool, runs) for tool in TOOLS}
    return [title, *map(_cell, found.values()), _ratio(found["goldbench"], found["k6"])]


def _notes(runs: list[Run]) -> Iterator[str]:
    versions = (f"{BY_NAME[run.tool].title} {run.version}" for run in runs if run.version)
    yield (
        f"Measured {'; and '.join(dict.fromkeys(run.machine for run in runs))}. "
        f"{', '.join(dict.fromkeys(versions))}. Medians, with the range of the repeats."
    )
    yield (
        "AIPerf and GuideLLM are built for many cores and had one here, so they may hold fewer "
        "streams than were asked for. Bare aiohttp and Locust store and score nothing; k6 and wrk "
        "also parse nothing."
    )
    if busy := [run.others for run in runs if run.others > BUSY]:
        yield (
            f"**The machine was not idle** in {len(busy)} of {len(runs)} runs: "
            f"other programs took up to {max(busy):.0%} of a core."
        )
    yield from dict.fromkeys(
        f"{BY_NAME[run.tool].title}, `{run.test}`, {run.problem}" for run in runs if run.problem
    )


def draw(runs: list[Run]) -> str:
    runs = sorted(runs, key=lambda run: TOOLS.index(run.tool))
    heads = ["on one core", *(BY_NAME[tool].title for tool in TOOLS), "goldbench / k6"]
    lines = [_line(title, figure, runs) for title, figure in ROWS.items()]
    return "\n\n".join([markdown(heads, lines), *_notes(runs)])
