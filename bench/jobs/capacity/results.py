"""A capacity search as its records show it. The running search and `report` share this."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bench.analysis.capacity.outcome import Finding, conclude, judge_trial, verdict_on
from bench.analysis.capacity.search import Step
from bench.analysis.configuration import summarise
from bench.analysis.summary import CapacityResult, Summary
from bench.jobs.capacity.trials import at_step
from bench.records.directory import Setup
from bench.records.trial import Trial

if TYPE_CHECKING:
    from bench.jobs.rescore import Rescoring

_EXIT_CODES: dict[str | None, int] = {"pass": 0, "fail": 1, "invalid": 3}
_ENDING_CODES: dict[str | None, int] = {"fault": 4, "interrupted": 130}


@dataclass(frozen=True)
class Search:
    """One configuration's result, and the trial whose figures the report shows for it."""

    result: CapacityResult
    trials: list[Trial]
    setup: Setup


def judge(rescoring: "Rescoring", trial: Trial, earlier: list[Finding]) -> Finding:
    evidence = rescoring.evidence(trial.configuration, [trial], _setup(rescoring, trial))
    return judge_trial(trial, evidence.table, summarise(evidence), earlier)


def _setup(rescoring: "Rescoring", trial: Trial) -> Setup:
    setup = rescoring.setups[trial.configuration]
    step, questions = Step(trial.rate or 0, trial.confirming), len(rescoring.directory.items(setup))
    return replace(setup, configuration=at_step(setup.configuration, step, questions))


def replay_search(rescoring: "Rescoring", number: int) -> Search:
    setup = rescoring.setups[number]
    own = [trial for trial in rescoring.directory.trials() if trial.configuration == number]
    findings: list[Finding] = []
    for trial in own:
        findings.append(judge(rescoring, trial, findings))
    result, shown = conclude(setup.configuration.name, setup.configuration.scenario, findings)
    if shown is None:
        return Search(result, [], setup)
    return Search(result, [shown.trial], _setup(rescoring, shown.trial))


def add_capacity(summary: Summary, searches: list[Search], trials: list[Trial]) -> None:
    """A search is judged by where it ended, not by the trials that it meant to fail."""
    summary.capacity = [search.result for search in searches]
    for configuration, result in zip(summary.configurations, summary.capacity, strict=True):
        configuration.verdict = verdict_on([result], "all")[0]
        configuration.complete = result.outcome != "unfinished"
    summary.complete = all(each.complete for each in summary.configurations)
    summary.verdict, summary.reason = verdict_on(summary.capacity, summary.require)
    endings = (_ENDING_CODES.get(trial.ending, 0) for trial in trials)
    summary.exit_code = max([_EXIT_CODES[summary.verdict], *endings])
    summary.recommendations, summary.risk_coverage = [], None  # each ran at a rate of its own
