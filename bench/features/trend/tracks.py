"""Follows each configuration from run to run."""

from dataclasses import dataclass
from functools import cached_property

from bench.features.trend.history import RECALLS, Figures, PastRun
from bench.results.tolerances import BROKEN, read_tolerances
from bench.scenario.decisions import Tolerance, Tolerances
from bench.store.tallies import Tally

# Followed as well as what `compare` gates.
_MORE_TOLERANCES: Tolerances = {"latency_ms.p50": "10% and 5ms", "ttft_ms.p50": "10% and 5ms"}
_FIRST = ("latency_ms.p50", "latency_ms.p95", "ttft_ms.p50", "ttft_ms.p95", "qps", "error_rate")


@dataclass(frozen=True)
class Measurement:
    """One configuration in one run."""

    at: int  # the run's index
    run: PastRun
    figures: Figures
    tally: Tally | None

    def value(self, metric: str) -> float | None:
        """None in an invalid run, and for a TTFT that is only the latency again."""
        figures = self.figures
        if figures.verdict == "invalid" or (metric.startswith("ttft") and not figures.streamed):
            return None
        return figures.metrics.get(metric)

    @property
    def golden_set(self) -> str:
        return self.run.summary.golden_digest

    @property
    def scorer(self) -> tuple[str, str]:
        return self.run.summary.scorer, self.tally.scorer_version if self.tally else ""

    @property
    def load(self) -> tuple[object, ...]:
        figures = self.figures
        return figures.concurrency, figures.rate, figures.cache_mode, figures.streamed


@dataclass(frozen=True)
class Track:
    """One configuration in every run that has it."""

    measurements: list[Measurement]

    @property
    def name(self) -> str:
        return self.measurements[-1].figures.name

    @cached_property
    def tolerances(self) -> dict[str, Tolerance]:
        """The metrics to follow, with the latest run's tolerances."""
        latest = self.measurements[-1]
        typed = dict(_MORE_TOLERANCES)
        for family in RECALLS:
            names = [name for name in latest.figures.metrics if name.startswith(family)]
            if names:
                typed[max(names, key=lambda name: int(name.removeprefix(family)))] = "2%"
        gates = read_tolerances(typed | latest.run.scenario.tolerances)
        return {
            name: gates[name]
            for name in dict.fromkeys([*_FIRST, *gates])
            if name in gates.keys() - {BROKEN}
            and any(each.value(name) is not None for each in self.measurements)
        }


def follow(runs: list[PastRun]) -> list[Track]:
    """As in `compare`: by their matrix settings, but two single configurations always pair."""
    tracks: list[list[Measurement]] = []
    single: list[Measurement] | None = None  # the track of the last run that had only one
    for at, run in enumerate(runs):
        configurations = run.summary.configurations
        for figures, tally in zip(configurations, run.tallies, strict=True):
            alike = (
                each
                for each in tracks
                if each[-1].at < at and each[-1].figures.settings == figures.settings
            )
            track = single if single and len(configurations) == 1 else next(alike, None)
            if track is None:
                tracks.append(track := [])
            track.append(Measurement(at, run, figures, tally))
            if len(configurations) == 1:
                single = track
    return [Track(measurements) for measurements in tracks]
