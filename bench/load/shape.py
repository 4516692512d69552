"""How much load there is at each moment: the `load` section, checked and made uniform."""

from bisect import bisect_left
from itertools import accumulate
from math import inf, isfinite

from msgspec import Struct

from bench.errors import BadSetting
from bench.load import limits
from bench.load.limits import check_limit
from bench.load.replay import QueryLog, read_log
from bench.scenario.load import Load


class Leg(Struct, frozen=True):
    """A stretch over which the rate, or the number of users, is flat or changes evenly."""

    seconds: float  # infinite in a closed loop that a count bounds
    first: float
    last: float
    name: str | None = None

    @property
    def arrivals(self) -> int:
        return round((self.first + self.last) / 2 * self.seconds)


class Shape(Struct, frozen=True, kw_only=True):
    open: bool
    legs: tuple[Leg, ...]  # the counted load
    count: int | None  # of counted requests; None when only time bounds them
    warmup: Leg | None = None

    @property
    def peak(self) -> float:
        return max(max(leg.first, leg.last) for leg in self.with_warmup)

    @property
    def with_warmup(self) -> tuple[Leg, ...]:
        return (self.warmup, *self.legs) if self.warmup else self.legs

    @property
    def bounds(self) -> list[float]:
        """When each counted leg starts, and the last one ends, in seconds from the start."""
        lengths = (leg.seconds for leg in self.legs)
        return list(accumulate(lengths, initial=self.warmup.seconds if self.warmup else 0.0))


def read_shape(load: Load, questions: int) -> tuple[Shape, QueryLog | None]:
    _check_conflicts(load)
    _check_sizes(load, questions)
    log = None
    count = load.requests or (None if load.duration else (load.passes or 1) * questions)
    if load.replay:
        log, leg = _replayed(load, read_log(load.replay))
        is_open, legs, count = True, [leg], len(log.queries)
    elif load.stages:
        is_open, legs = _staged(load)
        count = sum(leg.arrivals for leg in legs) if is_open else None
    elif load.rate:
        leg = Leg(load.duration or (count or 0) / load.rate, load.rate, load.rate)
        check_limit("load.rate", leg.seconds, limits.MAX_SECONDS, "seconds of load")
        is_open, legs, count = True, [leg], count or leg.arrivals
    else:
        users = load.concurrency or 1
        is_open, legs = False, [Leg(load.duration or inf, users, users)]

    source = "load.replay" if log else "load.stages" if load.stages else "load.duration"
    if count == 0:
        raise BadSetting(source, "not one request is due in this time. Raise it, or the rate.")
    check_limit(source, count, limits.MAX_REQUESTS, "requests")
    if isfinite(seconds := sum(leg.seconds for leg in legs)):
        check_limit(source, seconds, limits.MAX_SECONDS, "seconds")
    _check_loop_keys(load, is_open)
    level = next(leg.last for leg in legs if leg.last)
    warmup = Leg(load.warmup, level, level) if load.warmup else None
    return Shape(open=is_open, legs=tuple(legs), count=count, warmup=warmup), log


def _check_conflicts(load: Load) -> None:
    for keys, reason in (
        (("concurrency", "rate", "stages", "replay"), "each says when requests are sent"),
        (("duration", "requests", "passes", "stages"), "each says when the load ends"),
        (("replay", "passes"), "a log is replayed once"),
        (("replay", "popularity"), "the log says what is asked"),
        (("replay", "paraphrases"), "the log says what is asked"),
    ):
        given = [key for key in keys if getattr(load, key)]
        if len(given) > 1:
            raise BadSetting(
                f"load.{given[1]}", f"cannot go with load.{given[0]}: {reason}. Keep one of them."
            )
    if load.replay_speed != 1 and not load.replay:
        raise BadSetting("load.replay_speed", "needs a query log in load.replay.")


def _check_loop_keys(load: Load, is_open: bool) -> None:
    for key in ("max_rate", "think_time"):
        if is_open and getattr(load, key):
            raise BadSetting(
                f"load.{key}", "is for a closed loop. Remove it, or set concurrency and no rate."
            )
    if load.max_in_flight and not is_open:
        raise BadSetting(
            "load.max_in_flight", "is for an open loop. Remove it: concurrency is the limit here."
        )


def _check_sizes(load: Load, questions: int) -> None:
    check_limit("load.stages", len(load.stages), limits.MAX_STAGES, "stages")
    check_limit("load.requests", load.requests, limits.MAX_REQUESTS, "requests")
    check_limit("load.passes", (load.passes or 1) * questions, limits.MAX_REQUESTS, "requests")
    for key in ("rate", "max_rate"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_RATE, "requests a second")
    for key in ("concurrency", "max_in_flight"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_USERS, "requests at once")
    for key in ("duration", "warmup", "think_time"):
        check_limit(f"load.{key}", getattr(load, key), limits.MAX_SECONDS, "seconds")
    if load.workers != "auto":
        check_limit("load.workers", load.workers, limits.MAX_WORKERS, "workers")


def _staged(load: Load) -> tuple[bool, list[Leg]]:
    is_open = load.stages[0].rate is not None
    legs: dict[str, Leg] = {}
    level = 0.0
    for number, stage in enumerate(load.stages, 1):
        wanted, other = (stage.rate, stage.concurrency)[:: 1 if is_open else -1]
        if wanted is None or other is not None:
            raise BadSetting(
                "load.stages",
                f"stage {number} does not fit. Give every stage a rate, or every stage a "
                "concurrency, and none both.",
            )
        check_limit("load.stages", stage.rate, limits.MAX_RATE, "requests a second")
        check_limit("load.stages", stage.concurrency, limits.MAX_USERS, "users")
        check_limit("load.stages", stage.duration, limits.MAX_SECONDS, "seconds")
        name = stage.name or f"stage {number}"
        if name in legs:
            raise BadSetting("load.stages", f"two stages are named '{name}'. Rename one.")
        legs[name] = Leg(stage.duration, level if stage.ramp else wanted, wanted, name)
        level = wanted
    return is_open, list(legs.values())


def _replayed(load: Load, log: QueryLog) -> tuple[QueryLog, Leg]:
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
    return QueryLog(offsets[:count], log.queries[:count]), Leg(seconds, rate, rate)
