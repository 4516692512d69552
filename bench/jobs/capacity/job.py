"""Search each configuration for the highest rate that holds every SLO."""

import asyncio
import contextlib
from pathlib import Path

from bench.analysis.capacity.outcome import Finding, search_step
from bench.analysis.capacity.search import MOST_TRIALS, Step
from bench.analysis.slo import conditions
from bench.jobs.capacity.results import judge
from bench.jobs.capacity.trials import at_step, describe_search
from bench.jobs.plan import Plan
from bench.jobs.rescore import Rescoring
from bench.jobs.run import Run, conduct
from bench.jobs.session import Session, create_directory
from bench.records.directory import RunDirectory
from bench.report.live import LiveView

_LONGEST_DRAIN_S = 60.0


def announce_search(plan: Plan, view: LiveView, *, out: str | Path | None) -> None:
    size = describe_search(plan)
    if out:
        RunDirectory.check_vacant(Path(out))
    for line in (*plan.describe_golden(), size):
        view.say(line)


async def search_plan(plan: Plan, view: LiveView, *, out: str | Path | None = None) -> Run:
    announce_search(plan, view, out=out)
    directory = create_directory(plan, out, capacity=True)
    rescoring = Rescoring(directory, [each.configuration for each in plan.configurations])

    async def search_each(session: Session) -> None:
        for number in range(len(plan.configurations)):
            if not await _search(session, rescoring, number, view):
                break

    return await conduct(plan, directory, view, search_each)


async def _search(session: Session, rescoring: Rescoring, number: int, view: LiveView) -> bool:
    """False when the whole run must stop."""
    planned = session.plan.configurations[number]
    name, scenario = planned.configuration.name, planned.configuration.scenario
    findings: list[Finding] = []
    while len(findings) < MOST_TRIALS and isinstance(step := search_step(scenario, findings), Step):
        trial = session.new_trial(number)
        trial.rate, trial.confirming = step.rate, step.confirming
        doing = "confirming" if step.confirming else "trying"
        view.begin(f"{name}: {doing} {step.rate:g} requests/s", trial.number, None, None)
        configuration = at_step(planned.configuration, step, len(planned.items))
        await session.run(trial, view.show, configuration, must_hold=tuple(conditions(scenario)))
        findings.append(finding := await asyncio.to_thread(judge, rescoring, trial, findings))
        if finding.attempt is None:
            return False
        view.say(f"  not held: {'; '.join(finding.limited_by)}" if finding.limited_by else "  held")
        more = number + 1 < len(session.plan.configurations)
        more = more or isinstance(search_step(scenario, findings), Step)
        if more and (seconds := _backlog_seconds(findings)):
            view.say(f"  waiting {seconds:.1f} s for the service to finish what timed out")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(session.interrupt.wait(), seconds)
    return True


def _backlog_seconds(findings: list[Finding]) -> float:
    """A trial waits for its replies, but a service may still be working on those we gave up on."""
    abandoned = sum(error.count for error in findings[-1].summary.errors if error.kind == "timeout")
    # The best that it has done. The rate that it was offered is one that it could not keep.
    pace = max(finding.summary.metrics.get("qps") or 0 for finding in findings) or 1
    return min(abandoned / pace, _LONGEST_DRAIN_S)
