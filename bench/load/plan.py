"""Every check of a trial that needs no traffic, and what the trial will send."""

from collections.abc import Sequence
from importlib.util import find_spec
from math import ceil, isfinite

from msgspec.structs import asdict

from bench.errors import BadSetting, MissingExtra
from bench.golden.item import Item
from bench.golden.lookup import match_items
from bench.load import limits
from bench.load.guards import ACCURACY, read_abort_if
from bench.load.passes import Passes
from bench.load.phases import UncountedPhase, plan_phases
from bench.load.profile import LoadProfile, Shard, Workload, read_profile
from bench.load.synthetic import check_synthetic
from bench.scenario.condition import Condition
from bench.scenario.schema import Configuration, Scenario
from bench.targets.processes import available_cores
from bench.targets.service import service_of
from bench.targets.target import Capabilities


class TrialPlan(Workload, frozen=True, kw_only=True):
    before: list[UncountedPhase]
    after: list[UncountedPhase]
    abort_if: list[Condition]
    workers: int | None  # None for one on each Dask worker
    most_workers: int  # any more would have nothing to send
    max_in_flight: int

    def known_requests(self, repeat: int = 0) -> int:
        """The requests that it sends, in all phases, however fast the service is."""
        profile = self.profile
        phases = [phase for phase in self.before + self.after if phase.every_repeat or not repeat]
        warmup = profile.warmup.arrivals if profile.warmup and profile.open else 0
        return sum(phase.requests for phase in phases) + warmup + (profile.count or 0)

    @property
    def requests(self) -> int | None:
        """None when only time bounds some of them."""
        timed = self.profile.count is None or (self.profile.warmup and not self.profile.open)
        return None if timed else self.known_requests()

    @property
    def seconds(self) -> float | None:
        """Of the warm-up and the counted load, when that is known."""
        return self.profile.bounds[-1] if isfinite(self.profile.seconds) else None

    def why_no_accuracy(self) -> str | None:
        if self.capabilities.retrieval_only:
            return "this target only retrieves"
        if not any(item.answerable or item.must_refuse for item in self.items):
            return "no golden item has an expected answer"
        return None

    def shard(self, worker: int, workers: int) -> Shard:
        return Shard(worker, workers, workers if self.profile.open else int(self.profile.peak))


def plan_trial(
    configuration: Configuration, items: Sequence[Item], capabilities: Capabilities
) -> TrialPlan:
    scenario = configuration.scenario
    if scenario.golden.synthetic:
        check_synthetic(scenario, scenario.golden.synthetic)
    passes = Passes.of(scenario, items)
    profile, log = read_profile(scenario.load, passes)
    workload = Workload(configuration, items, capabilities, profile, log, passes)
    _check_questions(workload)
    _check_cache(workload)
    if scenario.budget.cost and not (scenario.prices and scenario.prices.cost(1, 1)):
        raise BadSetting("budget.cost", "needs prices. Add them, or use budget.requests.")
    before, after = plan_phases(workload)
    at_once = scenario.load.max_in_flight if profile.open else int(profile.peak)
    starts = profile.conversations or profile.count
    most_workers = min(limit for limit in (at_once, starts, limits.MAX_WORKERS) if limit)
    workers = _count_workers(scenario, most_workers)
    plan = TrialPlan(
        **asdict(workload),
        before=before,
        after=after,
        abort_if=read_abort_if(scenario.abort_if),
        workers=workers,
        most_workers=most_workers,
        max_in_flight=_fit_connections(scenario, profile, workers or 1),
    )
    if any(condition.metric == ACCURACY for condition in plan.abort_if):
        _check_accuracy(plan)
    return plan


def _check_accuracy(plan: TrialPlan) -> None:
    why = plan.why_no_accuracy()
    if plan.log and not why:
        asked = filter(None, match_items(plan.log.queries, plan.items).values())
        if not any(item.answerable or item.must_refuse for item in asked):
            why = "the log asks no golden question that has an expected answer"
    if why:
        raise BadSetting("abort_if", f"accuracy cannot be measured, as {why}. Remove that limit.")


def _check_questions(workload: Workload) -> None:
    scenario, load, capabilities = workload.scenario, workload.scenario.load, workload.capabilities
    if not (capabilities.streamed if scenario.stream else capabilities.unstreamed):
        problem = "cannot stream" if scenario.stream else "only streams"
        raise BadSetting(
            "stream", f"this target {problem}. Set {str(not scenario.stream).lower()}."
        )
    if scenario.isolation and load.replay:
        raise BadSetting("isolation", "cannot go with load.replay: the log says what is asked.")
    if scenario.isolation and capabilities.retrieval_only:
        raise BadSetting("isolation", "needs a target that answers, and this one only retrieves.")
    if load.paraphrases and not any(item.paraphrases for item in workload.items):
        raise BadSetting("load.paraphrases", "no golden item has paraphrases. Add some.")
    if load.near_misses and not any(item.near_misses for item in workload.items):
        raise BadSetting("load.near_misses", "no golden item has near_misses. Add some.")
    if round(load.near_misses + load.paraphrases, 9) > 1:
        raise BadSetting("load.near_misses", "with load.paraphrases, it is over 100%. Lower one.")
    swept = "load.warmup" in workload.configuration.settings
    if load.warmup_queries and not load.warmup and not swept:
        raise BadSetting(
            "load.warmup_queries", "would never be asked. Set load.warmup, such as 5s."
        )


def _check_cache(workload: Workload) -> None:
    cache, capabilities = workload.scenario.cache, workload.capabilities
    rules, problem = cache.rules, None
    advice = "Describe it in target.cache.{}, or use 'none' if the service has no cache."
    if (rules.bypasses_all or rules.bypasses_some) and not capabilities.bypass:
        problem = f"needs a way past the service's cache. {advice.format('bypass')}"
    elif (rules.resets_each_pass or rules.starts_empty) and not capabilities.reset:
        problem = f"needs a way to empty the service's cache. {advice.format('reset')}"
    elif rules.bypasses_some and cache.hit_ratio is None:
        problem = "needs cache.hit_ratio, such as 60%."
    elif rules.resets_each_pass and (why := _why_not_cold(workload)):
        problem = f"cannot be kept here: {why}. Use 'bypass'."
    if problem:
        raise BadSetting("cache.mode", f"'{cache.mode}' {problem}")
    swept = "cache.mode" in workload.configuration.settings
    if cache.hit_ratio is not None and not rules.bypasses_some and not swept:
        raise BadSetting("cache.hit_ratio", "works only with cache.mode 'mixed'. Set that too.")
    seconds = workload.profile.seconds
    if cache.update and cache.update.at >= seconds:
        raise BadSetting(
            "cache.update.at", f"the counted load ends after {seconds:g} s. Choose an earlier time."
        )


def _why_not_cold(workload: Workload) -> str | None:
    scenario, profile, log = workload.scenario, workload.profile, workload.log
    questions, conversations = workload.passes.turns(1), workload.passes.conversations(1)
    if scenario.load.popularity:
        return "load.popularity repeats questions"
    if scenario.cache.update:
        return "its resets would hide what cache.update leaves stale"
    if log:
        return "the log repeats questions" if len(set(log.queries)) < len(log.queries) else None
    if profile.open and (profile.count or 0) > questions:
        return (
            f"an open loop cannot pause for a reset, and its {profile.count:,} requests would "
            f"repeat the {questions:,} questions"
        )
    if not profile.open and scenario.load.stages:
        return "the pauses for its resets would break up the stages"
    if not profile.open and profile.peak > conversations:
        kind = "conversations" if workload.passes.has_followups else "questions"
        return f"{profile.peak:,.0f} users are more than the {conversations:,} {kind}"
    return None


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
    return min(available_cores(), most) if load.workers == "auto" else 1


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
