"""Search each configuration for the highest rate that holds every SLO."""

import asyncio
import contextlib
from functools import partial
from pathlib import Path

from bench.features.capacity.outcome import TrialOutcome, search_step
from bench.features.capacity.results import assess_stored_trial, write_search_report
from bench.features.capacity.search import MOST_TRIALS, SearchStep
from bench.features.capacity.trials import at_step, describe_search, search_seconds
from bench.load.eventloop import in_thread
from bench.report.live import LiveView
from bench.results.slo import conditions
from bench.runner.duration import describe_duration
from bench.runner.execute import Run, execute, score_until_interrupted
from bench.runner.plan import Plan
from bench.runner.scoring_plan import describe_scoring
from bench.runner.session import Session, create_directory
from bench.runner.stored_run import StoredRun
from bench.store.directory import RunDirectory

_LONGEST_DRAIN_S = 60.0


def announce_search(plan: Plan, view: LiveView, *, out: str | Path | None) -> None:
    size = describe_search(plan)
    if out:
        RunDirectory.check_vacant(Path(out))
    time = describe_duration(partial(search_seconds, plan))
    for line in (*plan.describe_golden(), size, time, *describe_scoring(plan)):
        view.say(line)


async def search_plan(plan: Plan, view: LiveView, *, out: str | Path | None = None) -> Run:
    announce_search(plan, view, out=out)
    await plan.try_judges()
    directory = await in_thread(lambda: create_directory(plan, out, capacity=True))
    stored_run = StoredRun(
        directory, [each.configuration for each in plan.configurations], say=view.say
    )

    async def search_each(session: Session) -> None:
        for number in range(len(plan.configurations)):
            if not await _search(session, stored_run, number, view):
                break

    return await execute(plan, directory, view, search_each, write_search_report)


async def _search(session: Session, stored_run: StoredRun, number: int, view: LiveView) -> bool:
    """Runs one configuration's trials. Returns False when the whole run must stop."""
    planned = session.plan.configurations[number]
    name, scenario = planned.configuration.name, planned.configuration.scenario
    outcomes: list[TrialOutcome] = []
    step = search_step(scenario, outcomes)
    while isinstance(step, SearchStep) and len(outcomes) < MOST_TRIALS:
        trial = session.new_trial(number)
        trial.rate, trial.confirming = step.rate, step.confirming
        doing = "confirming" if step.confirming else "trying"
        view.begin(f"{name}: {doing} {step.rate:g} requests/s", trial.number, None, None)
        configuration = at_step(planned.configuration, step, len(planned.items))
        await session.run(trial, view.show, configuration, must_hold=tuple(conditions(scenario)))
        if trial.ending == "interrupted":
            return False
        outcome = await score_until_interrupted(
            session, assess_stored_trial, stored_run, trial, outcomes
        )
        outcomes.append(outcome)
        if outcome.attempt is None:
            return False
        view.say(f"  not held: {'; '.join(outcome.limited_by)}" if outcome.limited_by else "  held")
        step = search_step(scenario, outcomes)
        more = isinstance(step, SearchStep) or number + 1 < len(session.plan.configurations)
        if more and (seconds := _backlog_seconds(outcomes)):
            view.say(f"  waiting {seconds:.1f} s for the service to finish what timed out")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(session.interrupt.wait(), seconds)
    return True


def _backlog_seconds(outcomes: list[TrialOutcome]) -> float:
    """How long the service may still be working on the requests that timed out."""
    abandoned = sum(error.count for error in outcomes[-1].summary.errors if error.kind == "timeout")
    # The best that it has done. The rate that it was offered is one that it could not keep.
    pace = max(outcome.summary.metrics.get("qps") or 0 for outcome in outcomes) or 1
    return min(abandoned / pace, _LONGEST_DRAIN_S)
