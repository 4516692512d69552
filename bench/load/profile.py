"""How much load there is at each moment: the `load` section, checked and made uniform."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, cycle
from math import inf, isfinite
from typing import TypeVar

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.golden.synthetic import Prompts
from bench.load import limits
from bench.load.budget import BudgetLeft
from bench.load.limits import check_limit
from bench.load.passes import Passes
from bench.load.query_log import QueryLog, read_log
from bench.scenario.load import Load
from bench.scenario.schema import Configuration, Scenario
from bench.targets.target import Capabilities

T = TypeVar("T")


class Segment(Struct, frozen=True):
    """A stretch over which the rate, or the number of users, is flat or changes evenly."""

    seconds: float  # infinite in a closed loop that a count bounds
    first: float
    last: float
    name: str | None = None

    @property
    def arrivals(self) -> int:
        return round((self.first + self.last) / 2 * self.seconds)

    def divided_by(self, divisor: float) -> "Segment":
        return Segment(self.seconds, self.first / divisor, self.last / divisor, self.name)


class LoadProfile(Struct, frozen=True, kw_only=True):
    open: bool
    segments: tuple[Segment, ...]  # the counted load
    count: int | None  # of counted requests; None when only time bounds them
    conversations: int | None = None  # that are started, where this and not `count` ends the load
    timed: bool = False  # it ends at a set time, which cuts off conversations
    warmup: Segment | None = None

    @property
    def peak(self) -> float:
        return max(max(segment.first, segment.last) for segment in self.with_warmup)

    @property
    def seconds(self) -> float:
        """How long the counted load lasts. Infinite in a closed loop that a count bounds."""
        return sum(segment.seconds for segment in self.segments)

    @property
    def with_warmup(self) -> tuple[Segment, ...]:
        return (self.warmup, *self.segments) if self.warmup else self.segments

    @property
    def bounds(self) -> list[float]:
        """When each counted segment starts, and the last one ends, in seconds from the start."""
        lengths = (segment.seconds for segment in self.segments)
        return list(accumulate(lengths, initial=self.warmup.seconds if self.warmup else 0.0))


class Workload(Struct, frozen=True):
    """What a trial asks, of which service, and how much."""

    configuration: Configuration
    items: Sequence[Item]
    capabilities: Capabilities
    profile: LoadProfile
    log: QueryLog | None
    passes: Passes

    @property
    def scenario(self) -> Scenario:
        return self.configuration.scenario


def read_profile(load: Load, passes: Passes) -> tuple[LoadProfile, QueryLog | None]:
    _check_conflicts(load)
    _check_sizes(load, passes)
    log, count, conversations = None, load.requests, None
    timed = bool(load.duration or load.stages or load.replay)
    if not (timed or count):
        count, conversations = (
            passes.turns(load.passes or 1),
            passes.conversations(load.passes or 1),
        )
    if load.replay:
        log, segment = _replayed(load, read_log(load.replay))
        is_open, segments, count = True, [segment], len(log.queries)
    elif load.stages:
        is_open, segments = _staged(load)
        count = sum(segment.arrivals for segment in segments) if is_open else None
    elif load.rate:
        segment = Segment(load.duration or (count or 0) / load.rate, load.rate, load.rate)
        check_limit("load.rate", segment.seconds, limits.MAX_SECONDS, "seconds of load")
        is_open, segments, count = True, [segment], count or segment.arrivals
    else:
        users = load.concurrency or 1
        is_open, segments = False, [Segment(load.duration or inf, users, users)]

    source = "load.replay" if log else "load.stages" if load.stages else "load.duration"
    too_short = (
        timed and not log and 2 * (count or inf) <= passes.turns(1) / passes.conversations(1)
    )
    if count == 0 or too_short:
        raise BadSetting(source, "not one request is due in this time. Raise it, or the rate.")
    check_limit(source, count, limits.MAX_REQUESTS, "requests")
    if isfinite(seconds := sum(segment.seconds for segment in segments)):
        check_limit(source, seconds, limits.MAX_SECONDS, "seconds")
    _check_loop_keys(load, is_open, passes.has_followups and not log)
    level = next(segment.last for segment in segments if segment.last)
    warmup = Segment(load.warmup, level, level) if load.warmup else None
    profile = LoadProfile(
        open=is_open,
        segments=tuple(segments),
        count=count,
        conversations=conversations,
        timed=timed,
        warmup=warmup,
    )
    return profile, log


def _check_conflicts(load: Load) -> None:
    for keys, reason in (
        (("concurrency", "rate", "stages", "replay"), "each says when requests are sent"),
        (("duration", "requests", "passes", "stages"), "each says when the load ends"),
        (("replay", "passes"), "a log is replayed once"),
        (("replay", "popularity"), "the log says what is asked"),
        (("replay", "paraphrases"), "the log says what is asked"),
        (("replay", "near_misses"), "the log says what is asked"),
    ):
        given = [key for key in keys if getattr(load, key)]
        if len(given) > 1:
            raise BadSetting(
                f"load.{given[1]}", f"cannot go with load.{given[0]}: {reason}. Keep one of them."
            )
    if load.replay_speed != 1 and not load.replay:
        raise BadSetting("load.replay_speed", "needs a query log in load.replay.")


def _check_loop_keys(load: Load, is_open: bool, has_followups: bool) -> None:
    for key in ("max_rate",) if has_followups else ("max_rate", "think_time"):
        if is_open and getattr(load, key):
            raise BadSetting(
                f"load.{key}", "is for a closed loop. Remove it, or set concurrency and no rate."
            )
    if load.max_in_flight and not is_open:
        raise BadSetting(
            "load.max_in_flight", "is for an open loop. Remove it: concurrency is the limit here."
        )


def _check_sizes(load: Load, passes: Passes) -> None:
    check_limit("load.stages", len(load.stages), limits.MAX_STAGES, "stages")
    check_limit("load.requests", load.requests, limits.MAX_REQUESTS, "requests")
    check_limit("load.passes", passes.turns(load.passes or 1), limits.MAX_REQUESTS, "requests")
    for key in ("rate", "max_rate"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_RATE, "requests a second")
    for key in ("concurrency", "max_in_flight"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_USERS, "requests at once")
    for key in ("duration", "warmup", "think_time"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_SECONDS, "seconds")
    if load.workers != "auto":
        check_limit("load.workers", load.workers, limits.MAX_WORKERS, "workers")


def _staged(load: Load) -> tuple[bool, list[Segment]]:
    is_open = load.stages[0].rate is not None
    segments: dict[str, Segment] = {}
    level = 0.0
    for number, stage in enumerate(load.stages, 1):
        wanted = stage.rate if is_open else stage.concurrency
        if wanted is None or None not in (stage.rate, stage.concurrency):
            raise BadSetting(
                "load.stages",
                f"stage {number} does not fit. Give every stage a rate, or every stage a "
                "concurrency, and none both.",
            )
        check_limit("load.stages", stage.rate, limits.MAX_RATE, "requests a second")
        check_limit("load.stages", stage.concurrency, limits.MAX_USERS, "users")
        check_limit("load.stages", stage.duration, limits.MAX_SECONDS, "seconds")
        name = stage.name or f"stage {number}"
        if name in segments:
            raise BadSetting("load.stages", f"two stages are named '{name}'. Rename one.")
        segments[name] = Segment(stage.duration, level if stage.ramp else wanted, wanted, name)
        level = wanted
    return is_open, list(segments.values())


def _replayed(load: Load, log: QueryLog) -> tuple[QueryLog, Segment]:
    offsets = [offset / load.replay_speed for offset in log.offsets]
    # The last query gets a gap of its own, or ten queries a second apart would be 1.1 a second.
    whole = offsets[-1] * len(offsets) / (len(offsets) - 1)
    seconds = min(load.duration or inf, whole)
    count = min(load.requests or len(offsets), bisect_left(offsets, seconds))
    if load.requests and count < len(offsets):
        seconds = offsets[count] or whole / len(offsets)
    check_limit("load.replay", seconds, limits.MAX_SECONDS, "seconds")
    rate = count / seconds if seconds else inf
    check_limit("load.replay", rate, limits.MAX_RATE, "requests a second")
    return QueryLog(offsets[:count], log.queries[:count], log.notes), Segment(seconds, rate, rate)


class LoadStep(Struct, frozen=True):
    """Load that the workers send without a pause: a trial's whole load, or one cold pass."""

    profile: LoadProfile
    start: float  # in the run's time
    cold_pass: int  # also the number of its first span
    budget: BudgetLeft  # for all workers together
    prompts: Prompts | None = None  # if they are synthetic


class Shard(Struct, frozen=True):
    """One worker's part of the load. Requests go round robin to slots, and slots to workers.

    A closed loop has a slot for each user, so a worker with more users gets more requests.
    """

    worker: int
    workers: int
    slots: int

    @property
    def own_slots(self) -> range:
        return range(self.worker, self.slots, self.workers)

    @property
    def fraction(self) -> float:
        return len(self.own_slots) / self.slots

    def of(self, total: int) -> int:
        rounds, rest = divmod(total, self.slots)
        return rounds * len(self.own_slots) + len(range(self.worker, rest, self.workers))

    def of_budget(self, budget: BudgetLeft) -> BudgetLeft:
        requests = self.of(int(budget.requests)) if isfinite(budget.requests) else inf
        return BudgetLeft(requests, budget.cost * self.fraction)

    def pick(self, everything: Iterator[T]) -> Iterator[T]:
        if self.workers == 1:
            return everything
        return compress(everything, cycle([slot in self.own_slots for slot in range(self.slots)]))
