"""A capacity search as its records show it. The running search and `report` share this."""

from dataclasses import dataclass

from msgspec.structs import replace

from bench.features.capacity.outcome import TrialOutcome, assess_trial, conclude, verdict_on
from bench.features.capacity.search import SearchStep
from bench.features.capacity.trials import at_step
from bench.results.configuration import summarise
from bench.runner.stored_run import StoredRun
from bench.runner.write_report import Selection, write_report
from bench.store.directory import StoredConfiguration
from bench.store.summary import CapacityResult, Summary
from bench.store.trial import Trial

_EXIT_CODES: dict[str | None, int] = {"pass": 0, "fail": 1, "invalid": 3}
_ENDING_CODES: dict[str | None, int] = {"fault": 4, "interrupted": 130}


@dataclass(frozen=True)
class Search:
    """One configuration's result, and the trial whose figures the report shows for it."""

    result: CapacityResult
    trials: list[Trial]
    setup: StoredConfiguration


def assess_stored_trial(
    stored_run: StoredRun, trial: Trial, earlier: list[TrialOutcome]
) -> TrialOutcome:
    data = stored_run.read(trial.configuration, [trial], _setup(stored_run, trial))
    return assess_trial(trial, data.table, summarise(data), earlier)


def _setup(stored_run: StoredRun, trial: Trial) -> StoredConfiguration:
    setup = stored_run.setups[trial.configuration]
    step, questions = (
        SearchStep(trial.rate or 0, trial.confirming),
        len(stored_run.directory.items(setup)),
    )
    return replace(setup, configuration=at_step(setup.configuration, step, questions))


def replay_search(stored_run: StoredRun, number: int) -> Search:
    setup = stored_run.setups[number]
    own = [trial for trial in stored_run.directory.trials() if trial.configuration == number]
    findings: list[TrialOutcome] = []
    for trial in own:
        findings.append(assess_stored_trial(stored_run, trial, findings))
    result, shown = conclude(setup.configuration.name, setup.configuration.scenario, findings)
    if shown is None:
        return Search(result, [], setup)
    return Search(result, [shown.trial], _setup(stored_run, shown.trial))


def write_search_report(stored_run: StoredRun) -> Summary:
    searches = [replay_search(stored_run, number) for number in range(len(stored_run.setups))]
    return write_report(
        stored_run,
        [Selection(search.trials, search.setup) for search in searches],
        lambda summary: _add_capacity(summary, searches, stored_run.directory.trials()),
    )


def _add_capacity(summary: Summary, searches: list[Search], trials: list[Trial]) -> None:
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
