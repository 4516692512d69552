"""The `load` and `cache` sections: when to ask what."""

from typing import Literal

from bench.scenario.target import Call
from bench.scenario.types import (
    Count,
    ExistingPath,
    NonNegative,
    Positive,
    PositiveSeconds,
    Seconds,
    Section,
    Share,
)


class Stage(Section):
    duration: PositiveSeconds
    rate: NonNegative | None = None
    concurrency: Count | None = None
    ramp: bool = False
    name: str | None = None


class Popularity(Section):
    zipf: NonNegative


class Load(Section):
    concurrency: Count | None = None
    max_rate: Positive | None = None
    think_time: Seconds = 0.0
    rate: Positive | None = None
    arrivals: Literal["poisson", "constant"] = "poisson"
    max_in_flight: Count | None = None
    stages: tuple[Stage, ...] = ()
    replay: ExistingPath | None = None
    replay_speed: Positive = 1.0
    duration: PositiveSeconds | None = None
    requests: Count | None = None
    passes: Count | None = None
    warmup: Seconds = 0.0
    warmup_queries: tuple[str, ...] = ()
    popularity: Popularity | None = None
    paraphrases: Share = 0.0
    workers: Count | Literal["auto"] | None = None  # one, or one for each Dask worker
    scheduler: str | None = None


class Update(Section):
    """Changes the service's data partway; from then on items expect their `updated_answer`."""

    at: Seconds
    call: Call


class Cache(Section):
    mode: Literal["as-is", "none", "bypass", "cold", "warm", "mixed"] = "as-is"
    hit_ratio: Share | None = None
    probe: bool = False
    update: Update | None = None
