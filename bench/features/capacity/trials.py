"""What one trial of a capacity search sends, and whether a scenario can be searched at all."""

import math

from msgspec.structs import replace

from bench.errors import BadInput, BadSetting
from bench.features.capacity.search import MOST_TRIALS, SearchStep, lowest_rate, start_rate
from bench.load.limits import MAX_RATE, check_limit
from bench.load.plan import plan_trial
from bench.metrics.registry import is_quality, split_name
from bench.report.format import counted
from bench.results.slo import conditions
from bench.runner.duration import trial_seconds
from bench.runner.plan import Plan, Planned
from bench.scenario.schema import Configuration, Scenario

_DEFAULT_SECONDS = 10.0
_FEWEST_REQUESTS = 10
_USUAL_TRIALS = 10
_LONGER = 3  # a confirming trial, against the others


def at_step(configuration: Configuration, step: SearchStep, questions: int) -> Configuration:
    scenario, load = configuration.scenario, configuration.scenario.load
    stated = load.requests or (load.passes or 0) * questions
    by_time = 0 if stated else round(step.rate * (load.duration or _DEFAULT_SECONDS))
    fewest = max(stated, _FEWEST_REQUESTS, questions if _judges_quality(scenario) else 0)
    requests = max(by_time * _LONGER, fewest * 2) if step.confirming else max(by_time, fewest)
    load = replace(load, rate=step.rate, requests=requests, duration=None, passes=None)
    return replace(configuration, scenario=replace(scenario, load=load))


def _judges_quality(scenario: Scenario) -> bool:
    return any(
        split_name(limit.metric)[1] == "good_qps" or is_quality(limit.metric)
        for limit in conditions(scenario)
    )


def describe_search(plan: Plan) -> str:
    """The most that the search can send. Raises BadInput if it cannot be run."""
    try:
        largest = [_largest_trial(planned) for planned in plan.configurations]
    except BadSetting as error:
        raise BadInput(f"cannot search for capacity. {error}") from None
    most = MOST_TRIALS * sum(largest)
    budget = plan.configurations[0].configuration.scenario.budget.requests
    return (
        f"Plan: {counted(len(largest), 'configuration')}, at most "
        f"{min(most, budget or math.inf):,} requests{' (the budget)' * (most > (budget or most))}. "
        f"A search takes about {_USUAL_TRIALS} trials and stops at {MOST_TRIALS}; the largest "
        f"possible trial has {max(largest):,} requests."
    )


def search_seconds(plan: Plan, reply_seconds: float) -> float:
    """For a usual search, with every trial as long as the first."""
    total = 0.0
    for planned in plan.configurations:
        step = SearchStep(start_rate(planned.configuration.scenario))
        configuration = at_step(planned.configuration, step, len(planned.items))
        trial = plan_trial(configuration, planned.items, planned.capabilities)
        total += (_USUAL_TRIALS - 1 + _LONGER) * trial_seconds(trial, reply_seconds)
    return total


def _largest_trial(planned: Planned) -> int:
    scenario = planned.configuration.scenario
    if not (settings := scenario.capacity):
        raise BadSetting("capacity", "is missing. Add the ceiling: `capacity: {max_rate: 100}`.")
    check_limit("capacity.max_rate", settings.max_rate, MAX_RATE, "requests a second")
    if (settings.min_rate or 0) > settings.max_rate:
        raise BadSetting("capacity.min_rate", "is above capacity.max_rate. Lower it.")
    _check_searchable(scenario)

    def requests(step: SearchStep) -> int:
        configuration = at_step(planned.configuration, step, len(planned.items))
        return plan_trial(configuration, planned.items, planned.capabilities).requests or 0

    first = requests(SearchStep(min(start_rate(scenario), settings.max_rate)))
    if first > (scenario.budget.requests or first):
        raise BadSetting("budget.requests", f"the first trial alone needs {first:,}. Raise it.")
    ends = lowest_rate(start_rate(scenario), settings), settings.max_rate
    return max(requests(SearchStep(rate, confirming=True)) for rate in ends)


def _check_searchable(scenario: Scenario) -> None:
    for key in ("concurrency", "stages", "replay", "max_rate", "think_time"):
        if getattr(scenario.load, key):
            raise BadSetting(
                f"load.{key}", "the search sets the rate itself. Give only load.rate, its start."
            )
    if scenario.repeats > 1:
        raise BadSetting("repeats", "the search confirms its own result. Remove it.")
    if scenario.cache.update:
        raise BadSetting("cache.update", "would change the data in every trial. Remove it.")
    for limit in conditions(scenario):
        if split_name(limit.metric)[0] == "first.":
            raise BadSetting(
                "slo",
                f"'{limit.text}' cannot be judged once the first trial has asked every question. "
                "Use cache.mode bypass, or the prefix `miss.`.",
            )
