"""Every check of a trial that needs no traffic, and what the trial will send."""

from collections.abc import Sequence
from importlib.util import find_spec
from math import ceil, isfinite

from msgspec import Struct

from bench.errors import BadSetting, MissingExtra
from bench.golden.item import Item
from bench.load import limits
from bench.load.guards import read_abort_if
from bench.load.phases import UncountedPhase, plan_phases
from bench.load.profile import LoadProfile, read_profile
from bench.load.query_log import QueryLog
from bench.scenario.condition import Condition
from bench.scenario.schema import Configuration, Scenario
from bench.targets.service import service_of
from bench.targets.target import Capabilities


class TrialPlan(Struct, frozen=True, kw_only=True):
    requests: int | None  # in all phases; None when only time bounds some of them
    once: int  # those of them that later repeats leave out: reference, exact and probe
    seconds: float | None  # of the warm-up and the counted load, when that is known
    profile: LoadProfile
    log: QueryLog | None
    before: list[UncountedPhase]
    after: list[UncountedPhase]
    abort_if: list[Condition]
    workers: int | None  # None for one on each Dask worker
    most_workers: int  # any more would have nothing to send
    max_in_flight: int


def plan_trial(
    configuration: Configuration, items: Sequence[Item], capabilities: Capabilities
) -> TrialPlan:
    scenario = configuration.scenario
    profile, log = read_profile(scenario.load, len(items))
    _check_questions(configuration, items, capabilities)
    _check_cache(configuration, capabilities, profile)
    if scenario.cache.mode == "cold":
        _check_cold(scenario, len(items), profile, log)
    if scenario.budget.cost and not (scenario.prices and scenario.prices.cost(1, 1)):
        raise BadSetting("budget.cost", "needs prices. Add them, or use budget.requests.")
    before, after = plan_phases(configuration, items, capabilities, profile, log)
    phases = before + after

    requests = None
    if profile.count is not None and (profile.open or not profile.warmup):
        requests = profile.count + sum(phase.requests for phase in phases)
        requests += profile.warmup.arrivals if profile.warmup else 0
    at_once = (
        (scenario.load.max_in_flight or limits.MAX_WORKERS) if profile.open else int(profile.peak)
    )
    most_workers = min(at_once, profile.count or at_once, limits.MAX_WORKERS)
    workers = _count_workers(scenario, most_workers)
    return TrialPlan(
        requests=requests,
        once=sum(phase.requests for phase in phases if not phase.every_repeat),
        seconds=profile.bounds[-1] if isfinite(profile.bounds[-1]) else None,
        profile=profile,
        log=log,
        before=before,
        after=after,
        abort_if=read_abort_if(scenario.abort_if),
        workers=workers,
        most_workers=most_workers,
        max_in_flight=_fit_connections(scenario, profile, workers or 1),
    )


def _check_questions(
    configuration: Configuration, items: Sequence[Item], capabilities: Capabilities
) -> None:
    scenario, load = configuration.scenario, configuration.scenario.load
    if not (capabilities.streamed if scenario.stream else capabilities.unstreamed):
        problem = "cannot stream" if scenario.stream else "only streams"
        raise BadSetting(
            "stream", f"this target {problem}. Set {str(not scenario.stream).lower()}."
        )
    if load.paraphrases and not any(item.paraphrases for item in items):
        raise BadSetting("load.paraphrases", "no golden item has paraphrases. Add some.")
    if load.warmup_queries and not load.warmup and "load.warmup" not in configuration.settings:
        raise BadSetting(
            "load.warmup_queries", "would never be asked. Set load.warmup, such as 5s."
        )


def _check_cache(
    configuration: Configuration, capabilities: Capabilities, profile: LoadProfile
) -> None:
    cache = configuration.scenario.cache
    if cache.mode in ("bypass", "mixed") and not capabilities.bypass:
        raise BadSetting(
            "cache.mode",
            f"'{cache.mode}' needs a way past the service's cache. Describe it in "
            "target.cache.bypass, or use 'none' if the service has no cache.",
        )
    if cache.mode == "cold" and not capabilities.reset:
        raise BadSetting(
            "cache.mode",
            "'cold' needs a way to empty the service's cache. Describe it in "
            "target.cache.reset, or use 'none' if the service has no cache.",
        )
    if cache.mode == "mixed" and cache.hit_ratio is None:
        raise BadSetting("cache.mode", "'mixed' needs cache.hit_ratio, such as 60%.")
    swept = "cache.mode" in configuration.settings
    if cache.hit_ratio is not None and cache.mode != "mixed" and not swept:
        raise BadSetting("cache.hit_ratio", "works only with cache.mode 'mixed'. Set that too.")
    if cache.update and cache.update.at >= (seconds := profile.bounds[-1] - profile.bounds[0]):
        raise BadSetting(
            "cache.update.at", f"the counted load ends after {seconds:g} s. Choose an earlier time."
        )


def _check_cold(
    scenario: Scenario, questions: int, profile: LoadProfile, log: QueryLog | None
) -> None:
    problem = None
    if scenario.load.popularity:
        problem = "load.popularity repeats questions"
    elif scenario.cache.update:
        problem = "its resets would hide what cache.update leaves stale"
    elif log:
        problem = "the log repeats questions" if len(set(log.queries)) < len(log.queries) else None
    elif profile.open and (profile.count or 0) > questions:
        problem = (
            f"an open loop cannot pause for a reset, and its {profile.count:,} requests would "
            f"repeat the {questions:,} questions"
        )
    elif not profile.open and scenario.load.stages:
        problem = "the pauses for its resets would break up the stages"
    elif not profile.open and profile.peak > questions:
        problem = f"{profile.peak:,.0f} users are more than the {questions:,} questions"
    if problem:
        raise BadSetting("cache.mode", f"'cold' cannot be kept here: {problem}. Use 'bypass'.")


def _count_workers(scenario: Scenario, most: int) -> int | None:
    load = scenario.load
    if load.scheduler and not find_spec("distributed"):
        raise MissingExtra("load.scheduler", "dask")
    if load.max_rate and load.stages and (load.scheduler or load.workers not in (None, 1)):
        raise BadSetting(
            "load.max_rate",
            "cannot be shared among workers while stages move users. Use one worker.",
        )
    if isinstance(load.workers, int):
        return min(load.workers, most)
    if load.scheduler:
        return None
    return min(limits.cores(), most) if load.workers == "auto" else 1


def _fit_connections(scenario: Scenario, profile: LoadProfile, workers: int) -> int:
    """The limit on requests in flight, once it is sure that the sockets can be opened."""
    load = scenario.load
    room = limits.allow_connections() * workers
    if load.scheduler or service_of(scenario.target.kind).in_process:
        return load.max_in_flight or limits.DEFAULT_IN_FLIGHT
    if profile.open and not load.max_in_flight:
        return min(limits.DEFAULT_IN_FLIGHT, room)
    wanted = load.max_in_flight or ceil(profile.peak)
    if wanted > room:
        key = "max_in_flight" if profile.open else "stages" if load.stages else "concurrency"
        raise BadSetting(
            f"load.{key}",
            f"{wanted:,} connections are more than the {room:,} that the limit on open files "
            "leaves. Raise it (ulimit -n), raise load.workers, or ask for fewer.",
        )
    return wanted
