"""The table: each figure, goldbench's targets, and whether it meets them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from benchmarks.page import markdown
from benchmarks.peers import figures
from benchmarks.peers.figures import Figure, Repeats, error_ms, held, reported
from benchmarks.peers.loads import SLOW, TOOLS
from benchmarks.peers.rig import Run
from benchmarks.peers.tools import BY_NAME

BUSY = 0.15  # of a core, taken by other programs

Target = Callable[[Mapping[str, float]], str]  # from each measured tool's median


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def bound(words: str, holds: Callable[[float], bool]) -> Target:
    def judge(values: Mapping[str, float]) -> str:
        own = values.get("goldbench")
        return f"{words}: {'not measured' if own is None else _verdict(holds(own))}"

    return judge


def under(ms: float) -> Target:
    return bound(f"under {ms:g}", lambda value: abs(value) < ms)


def against(peer: str, share: float) -> Target:
    """At most this share of the peer's figure."""
    part = f"1/{1 / share:.0f} of" if share < 0.5 else f"{share:g} ×"
    words = f"{'below' if share == 1 else part} {BY_NAME[peer].title}"

    def judge(values: Mapping[str, float]) -> str:
        if "goldbench" not in values or not values.get(peer):
            return f"{words}: not measured"
        ratio = abs(values["goldbench"] / values[peer])
        shown = f"1/{number(1 / ratio)}" if 0 < ratio < 0.5 else f"{ratio:.2f} ×"
        return f"{words}: {_verdict(ratio < share)} ({shown})"

    return judge


def against_slow(share: float) -> tuple[Target, ...]:
    return tuple(against(peer, share) for peer in SLOW)


@dataclass(frozen=True)
class Row:
    title: str
    figure: Figure
    must: tuple[Target, ...] = ()
    aim: tuple[Target, ...] = ()


ROWS = (
    Row(
        "CPU for a plain request, µs",
        figures.REQUEST_CPU,
        (*against_slow(1 / 15), against("aiohttp", 1.5)),
        (against("locust", 1),),
    ),
    Row(
        "CPU for a streamed token, µs",
        figures.TOKEN_CPU,
        (*against_slow(1 / 4), against("locust", 1)),
        (against("aiohttp", 0.7),),
    ),
    Row("TTFT error at 16 streams, p50, ms", error_ms("streams-16", "ttft_ms.p50"), (under(2),)),
    Row("TTFT error at 256 streams, p50, ms", error_ms("streams-256", "ttft_ms.p50"), (under(2),)),
    Row(
        "TTFT error at 256 streams, p99, ms",
        error_ms("streams-256", "ttft_ms.p99"),
        (*against_slow(1 / 10), against("locust", 1)),
        (under(3),),
    ),
    Row("Streams held of 256, %", held("streams-256")),
    Row("TTFT error at 1,000 streams, p50, ms", error_ms("streams-1000", "ttft_ms.p50")),
    Row(
        "TTFT error at 1,000 streams, p99, ms",
        error_ms("streams-1000", "ttft_ms.p99"),
        (against("locust", 1 / 5),),
        (under(5),),
    ),
    Row("Streams held of 1,000, %", held("streams-1000")),
    Row("Time to the first request, s", figures.STARTUP, against_slow(1 / 10)),
    Row("Peak memory, MB", figures.MEMORY, against_slow(1 / 8)),
    Row("Open loop at 2,000/s: rate error, %", figures.RATE_ERROR, (under(0.5),)),
    Row(
        "Open loop at 2,000/s: least send lag, ms",
        figures.LEAST_LAG,
        (bound("never early", lambda ms: ms >= 0),),
    ),
    Row(
        "Open loop at 2,000/s: send lag p99, ms",
        reported("open-loop", "send_lag_ms.p99"),
        (under(2),),
    ),
    Row(
        "A 2 s stall in a 10 s open loop: latency p99, ms",
        reported("stall", "latency_ms.p99"),
        (bound("1,800 to 2,200", lambda ms: 1800 <= ms <= 2200),),
    ),
)


def number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 20 else 1 if abs(value) >= 2 else 2}f}"


def _cell(repeats: Repeats) -> str:
    if isinstance(repeats, str):
        return repeats
    low, high = number(min(repeats)), number(max(repeats))
    return number(median(repeats)) + (f" ({low} to {high})" if low != high else "")


def _line(row: Row, runs: list[Run]) -> list[str]:
    found = {tool: row.figure.of(tool, runs) for tool in TOOLS}
    medians = {tool: median(each) for tool, each in found.items() if not isinstance(each, str)}
    judged = ("<br>".join(target(medians) for target in group) for group in (row.must, row.aim))
    return [row.title, *map(_cell, found.values()), *judged]


def _notes(runs: list[Run]) -> Iterator[str]:
    versions = (f"{BY_NAME[run.tool].title} {run.version}" for run in runs if run.version)
    yield (
        f"Measured {'; and '.join(dict.fromkeys(run.machine for run in runs))}. "
        f"{', '.join(dict.fromkeys(versions))}. Medians, with the range of the repeats."
    )
    yield (
        "AIPerf and GuideLLM are built for many cores and had one here, so they may hold fewer "
        "streams than were asked for. Bare aiohttp and Locust store and score nothing."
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
    heads = ["on one core", *(BY_NAME[tool].title for tool in TOOLS), "target", "stretch goal"]
    return "\n\n".join([markdown(heads, [_line(row, runs) for row in ROWS]), *_notes(runs)])
