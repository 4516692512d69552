"""Everything that can be checked, and counted, before any load is sent."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from bench.errors import BadInput, BadSetting
from bench.golden.item import Item
from bench.golden.read import GoldenSet
from bench.load import limits
from bench.load.ask import Ask
from bench.load.cache_probe import probe_key
from bench.load.phases import PROBE
from bench.load.plan import TrialPlan, plan_trial
from bench.load.query_log import describe_log
from bench.runner.golden_source import golden_set
from bench.runner.shared_truth import exact_search_settings
from bench.runner.slo_check import check_slos
from bench.scenario.mask import Mask
from bench.scenario.read import read_scenario
from bench.scenario.schema import Configuration
from bench.scoring.factory import check_scorer
from bench.store.directory import StoredConfiguration
from bench.targets.checks import check_target
from bench.targets.hooks import step_text
from bench.targets.target import Capabilities


@dataclass(frozen=True)
class Planned:
    configuration: Configuration
    items: list[Item]
    capabilities: Capabilities
    trial: TrialPlan
    setup: StoredConfiguration  # what is stored of it

    @property
    def repeats(self) -> int:
        return self.configuration.scenario.repeats

    @property
    def once_steps(self) -> list[str]:
        setup = self.configuration.scenario.target.setup
        return [step_text(self.configuration, hook) for hook in setup if hook.once]


class TrialKey(NamedTuple):
    configuration: int
    repeat: int


class LoadSize(NamedTuple):
    requests: int  # that are sent however fast the service is
    seconds: float  # of further load, in which only time bounds the requests


@dataclass(frozen=True)
class Plan:
    configurations: list[Planned]
    golden_sets: dict[str, GoldenSet]  # by the name of the run's copy
    mask: Mask
    tags: dict[str, str]

    def order(self) -> list[TrialKey]:
        """Repeats take turns, so that drift hits all alike.

        Within one, configurations that share their `once` steps follow each other.
        """
        steps = [each.once_steps for each in self.configurations]
        numbers = sorted(range(len(steps)), key=lambda number: steps.index(steps[number]))
        return [
            TrialKey(number, repeat)
            for repeat in range(max(each.repeats for each in self.configurations))
            for number in numbers
            if repeat < self.configurations[number].repeats
        ]

    async def try_judges(self) -> None:
        """One trial call to each judge that the run will need."""
        answering = [each for each in self.configurations if not each.setup.retrieval_only]
        sections = [each.configuration.scenario.scoring for each in answering]
        if any(scoring.scorer == "judge" for scoring in sections):
            from bench.scoring.judge.trial import try_judges  # it loads the rules, which is slow

            await try_judges(sections, self.configurations[0].configuration.folder)

    def size(self, keys: Sequence[TrialKey]) -> LoadSize:
        requests, seconds = 0, 0.0
        alike = Counter((key.configuration, min(key.repeat, 1)) for key in keys)
        for (number, repeat), times in alike.items():
            trial = self.configurations[number].trial
            requests += times * trial.known_requests(repeat)
            if trial.requests is None:  # where a count ends a closed loop, this is its warm-up
                seconds += times * (trial.seconds or trial.profile.bounds[0])
        return LoadSize(requests, seconds)

    def describe_golden(self) -> Iterator[str]:
        for golden in self.golden_sets.values():
            yield golden.describe()
            yield from golden.notes
        described = []
        for planned in self.configurations:
            source = planned.configuration.scenario.load.replay, planned.setup.golden
            if planned.trial.log and source not in described:
                described.append(source)
                yield from describe_log(planned.trial.log, planned.items)


def make_plan(
    path: str | Path, overrides: Sequence[str] = (), tags: Mapping[str, object] | None = None
) -> Plan:
    file = read_scenario(path, overrides)
    masked_tags = {str(key): file.mask(str(value)) for key, value in (tags or {}).items()}
    plan = Plan([], {}, file.mask, masked_tags)
    copies: dict[bytes, str] = {}
    probed: dict[bytes, int] = {}  # the configuration that makes each probe
    truths = [exact_search_settings(each.scenario) for each in file.configurations]
    for number, configuration in enumerate(file.configurations):
        source = configuration.scenario.golden
        copy = copies.setdefault(
            msgspec.json.encode(source),
            f"golden-{len(copies) + 1}.jsonl" if copies else "golden.jsonl",
        )
        try:
            if copy not in plan.golden_sets:
                plan.golden_sets[copy] = golden_set(source)
            items = plan.golden_sets[copy].items
            planned = _check(configuration, file.concealed[number], items, copy)
            if truths[number] and (finder := truths.index(truths[number])) != number:
                planned = _without_exact_pass(planned, finder)
            first = probed.setdefault(probe_key(planned.setup.configuration), number)
            plan.configurations.append(planned if first == number else _without_probe(planned))
            if number == len(file.configurations) - 1:
                _check_size(plan)
        except BadSetting as error:
            raise BadInput(file.mask(str(file.locate(error, number)))) from None
    return plan


def _without_probe(planned: Planned) -> Planned:
    after = [phase for phase in planned.trial.after if phase.name != PROBE]
    return replace(planned, trial=msgspec.structs.replace(planned.trial, after=after))


def _without_exact_pass(planned: Planned, source: int) -> Planned:
    """The pass's cache resets stay, so that every configuration starts alike."""
    before = [
        msgspec.structs.replace(phase, actions=[a for a in phase.actions if not isinstance(a, Ask)])
        if phase.name == "exact"
        else phase
        for phase in planned.trial.before
    ]
    return replace(
        planned,
        trial=msgspec.structs.replace(planned.trial, before=before),
        setup=msgspec.structs.replace(planned.setup, exact_from=source),
    )


def _check_size(plan: Plan) -> None:
    key = "repeats" if plan.configurations[-1].repeats > 1 else "load"
    trials = sum(each.repeats for each in plan.configurations)
    limits.check_limit(key, trials, limits.MAX_TRIALS, "trials in a run")
    requests = plan.size(plan.order()).requests
    limits.check_limit(key, requests, limits.MAX_REQUESTS, "requests in a run")


def _check(
    configuration: Configuration, concealed: Configuration, items: list[Item], copy: str
) -> Planned:
    scenario = configuration.scenario
    capabilities = check_target(configuration, items)
    trial = plan_trial(configuration, items, capabilities)
    check_scorer(scenario.scoring, configuration.folder, retrieval_only=capabilities.retrieval_only)
    check_slos(scenario, items, capabilities)
    if scenario.ann:
        from bench.runner.exact_neighbours import check_ann

        check_ann(scenario.ann, items)
    setup = StoredConfiguration(
        configuration=concealed,
        golden=copy,
        retrieval_only=capabilities.retrieval_only,
        can_bypass=capabilities.bypass,
        can_reset=capabilities.reset,
        restarts=capabilities.restarts,
    )
    return Planned(configuration, items, capabilities, trial, setup)


def describe_load(plan: Plan, keys: Sequence[TrialKey], spent: int = 0) -> str:
    """How many requests these trials will send. Refuses a plan that cannot fit its budget."""
    known, timed = plan.size(keys)
    budget = plan.configurations[0].configuration.scenario.budget
    if budget.requests is not None and spent + known > budget.requests:
        raise BadInput(
            f"the run needs {spent + known:,} requests, but `budget.requests` is "
            f"{budget.requests:,}. Raise the budget, or ask for less."
        )
    parts = [f"{known:,} requests"] if known or not timed else []
    if timed:
        parts.append(f"{round(timed, 1):g} s of load in which only time bounds the requests")
    caps = [f"{budget.requests:,} requests"] if budget.requests else []
    caps += [f"a cost of {budget.cost:g}"] if budget.cost else []
    count = len({key.configuration for key in keys})
    return f"Plan: {count} configuration{'s' * (count != 1)}, {' and '.join(parts)}." + (
        f" The budget is {' or '.join(caps)}." if caps else ""
    )
