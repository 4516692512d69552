"""The `load` and `cache` sections: when to ask what."""

from typing import Literal

from bench.scenario.cache import CACHE_MODES, CacheMode, CacheRules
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
    duration: PositiveSeconds  #: How long the stage lasts.
    rate: NonNegative | None = None  #: Requests a second, for an open loop.
    concurrency: Count | None = None  #: Users, for a closed loop.
    ramp: bool = False  #: Move evenly from the level before.
    name: str | None = None  #: The stage's name in reports.


class Popularity(Section):
    zipf: NonNegative  #: The question of rank k is drawn with weight k^-zipf.


class LogColumns(Section):
    time: str | None = None  #: The column of times. Default: found by its name.
    query: str | None = None  #: The column of queries. Default: found by its name.


class Replay(Section):
    path: ExistingPath  #: The query log, in any format that a golden set may have.
    columns: LogColumns = LogColumns()  #: Which of its columns to read.
    sheet: str | None = None  #: Which sheet of a workbook to read.


class Load(Section):
    concurrency: Count | None = None  #: Closed loop: users who each wait for their reply.
    max_rate: Positive | None = None  #: Closed loop: a cap in requests a second.
    think_time: Seconds = 0.0  #: The pause after each reply.
    rate: Positive | None = None  #: Open loop: requests a second, whatever the service does.
    arrivals: Literal["poisson", "constant"] = "poisson"  #: Open loop: random or even gaps.
    #: Open loop: a request over this is not sent. Default: 10,000.
    max_in_flight: Count | None = None
    stages: tuple[Stage, ...] = ()  #: Levels of load, one after another.
    replay: Replay | ExistingPath | None = None  #: A query log to send at its own times.
    replay_speed: Positive = 1.0  #: How many times faster than the log.
    duration: PositiveSeconds | None = None  #: End the counted load after this time.
    requests: Count | None = None  #: End it after this many requests.
    passes: Count | None = None  #: End it after asking each item this many times.
    warmup: Seconds = 0.0  #: Load that comes first and is not counted.
    warmup_queries: tuple[str, ...] = ()  #: What the warm-up asks. Default: the golden set.
    popularity: Popularity | None = None  #: Draw some questions more often, in place of passes.
    paraphrases: Share = 0.0  #: The share of an item's requests that use another wording.
    #: The share of an item's requests that ask one of its near misses. They are never primed.
    near_misses: Share = 0.0
    #: Sending processes; `auto` is one for each core. Default: one, or one for each Dask worker.
    workers: Count | Literal["auto"] | None = None
    scheduler: str | None = None  #: A Dask scheduler's address, to send from many machines.


class Update(Section):
    """Changes the service's data partway; from then on items expect their `updated_answer`."""

    at: Seconds  #: How far into the counted load.
    call: Call  #: The request that changes the data.


class Cache(Section):
    mode: CacheMode = "as-is"  #: What goldbench does about the service's cache.
    hit_ratio: Share | None = None  #: For `mixed`: the share of requests that may hit.
    probe: bool = False  #: After the load, look for false hits with look-alike questions.
    update: Update | None = None  #: Change the service's data during the load.

    @property
    def rules(self) -> CacheRules:
        return CACHE_MODES[self.mode]
