"""From runs to one figure for each tool: the median of its repeats, or why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.peers.loads import TESTS
from benchmarks.peers.rig import Run

Repeats = list[float] | str  # a value from each repeat, or the words that stand in their place


@dataclass(frozen=True)
class Figure:
    tests: tuple[str, ...]
    values: Callable[[list[Run]], Sequence[float | None]]

    def of(self, tool: str, runs: list[Run]) -> Repeats:
        own = [run for run in runs if run.tool == tool and run.test in self.tests]
        if not own or tool not in TESTS[self.tests[0]].tools:
            return "not run" if tool in TESTS[self.tests[0]].tools else ""
        # The median of only the runs that went well would flatter.
        if problems := [run.problem.partition(":")[0] for run in own if run.problem]:
            return f"{max(problems)} in {len(problems)} of {len(own)} runs"
        values = self.values(own)
        return list(values) if values and None not in values else "not measured"


def each(test: str, value: Callable[[Run], float | None]) -> Figure:
    return Figure((test,), lambda runs: [value(run) for run in runs if run.length == "long"])


def cpu_us(test: str, units_a_reply: int) -> Figure:
    def difference(long: Run, short: Run) -> float | None:
        cpu, replies = long.cpu - short.cpu, long.replies - short.replies
        return cpu * 1e6 / replies / units_a_reply if cpu > 0 and replies > 0 else None

    def values(runs: list[Run]) -> list[float | None]:
        shorts = {run.repeat: run for run in runs if run.length == "short"}
        longs = [run for run in runs if run.length == "long" and run.repeat in shorts]
        return [difference(run, shorts[run.repeat]) for run in longs]

    return Figure((test,), values)


def cpu_ratio(test: str, to: str) -> Figure:
    """Of the CPU for a reply in the two tests, repeat by repeat."""

    def values(runs: list[Run]) -> list[float | None]:
        own, other = (
            cpu_us(name, 1).values([run for run in runs if run.test == name]) for name in (test, to)
        )
        return [a / b if a and b else None for a, b in zip(own, other, strict=False)]

    return Figure((test, to), values)


def error_ms(test: str, metric: str) -> Figure:
    def error(run: Run) -> float | None:
        reported = run.reported.get(metric)
        return None if reported is None else reported - run.logged[metric]

    return each(test, error)


def reported(test: str, metric: str) -> Figure:
    return each(test, lambda run: run.reported.get(metric))


def held(test: str) -> Figure:
    return each(test, lambda run: 100 * run.held / TESTS[test].load.users)


STARTUP = Figure(("plain", "token"), lambda runs: [run.startup for run in runs])
MEMORY = each("token", lambda run: run.peak_mb)
RATE_ERROR = each("open-loop", lambda run: 100 * (run.rate / TESTS["open-loop"].load.rate - 1))
LEAST_LAG = Figure(
    ("open-loop",), lambda runs: [min(run.reported["send_lag_ms.min"] for run in runs)]
)
