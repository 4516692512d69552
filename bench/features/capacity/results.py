"""A capacity search as its records show it. The running search and `report` share this."""

from msgspec.structs import replace

from bench.features.capacity.outcome import TrialOutcome, assess_trial, conclude, verdict_on
from bench.features.capacity.render import capacity_topics
from bench.features.capacity.replicas import add_cache_savings, add_costs
from bench.features.capacity.search import SearchStep
from bench.features.capacity.trials import at_step
from bench.results.configuration import summarise
from bench.results.verdict import exit_code
from bench.runner.stored_run import Conclusion, StoredRun
from bench.runner.write_report import Selection, write_report
from bench.store.directory import StoredConfiguration
from bench.store.summary import CapacityResult, Summary
from bench.store.trial import Trial


def assess_stored_trial(
    stored_run: StoredRun, trial: Trial, earlier: list[TrialOutcome]
) -> TrialOutcome:
    data = stored_run.read(trial.configuration, [trial], _setup(stored_run, trial))
    return assess_trial(trial, data.table, summarise(data), earlier)


def _setup(stored_run: StoredRun, trial: Trial) -> StoredConfiguration:
    setup = stored_run.setups[trial.configuration]
    step = SearchStep(trial.rate or 0, trial.confirming)
    questions = len(stored_run.directory.items(setup))
    return replace(setup, configuration=at_step(setup.configuration, step, questions))


def _replay(stored_run: StoredRun, number: int) -> tuple[CapacityResult, Selection]:
    """One configuration's result, and the trial whose figures the report shows for it."""
    setup = stored_run.setups[number]
    outcomes: list[TrialOutcome] = []
    for trial in stored_run.directory.trials():
        if trial.configuration == number:
            outcomes.append(assess_stored_trial(stored_run, trial, outcomes))
    result, shown = conclude(setup.configuration.name, setup.configuration.scenario, outcomes)
    verdict, complete = verdict_on([result], "all")[0], result.outcome != "unfinished"
    if shown is None:
        return result, Selection([], setup, verdict, complete)
    if result.plan:
        add_costs(result.plan, setup.configuration.scenario, shown.summary.metrics)
    return result, Selection([shown.trial], _setup(stored_run, shown.trial), verdict, complete)


def write_search_report(stored_run: StoredRun) -> Summary:
    """A search is judged by where it ended, not by the trials that it meant to fail."""
    replays = [_replay(stored_run, number) for number in range(len(stored_run.setups))]
    results, selections = zip(*replays, strict=True)
    add_cache_savings([setup.configuration for setup in stored_run.setups], results)
    verdict, reason = verdict_on(results, stored_run.setups[0].configuration.scenario.require)
    code = exit_code(verdict, stored_run.directory.trials())
    conclusion = Conclusion(verdict, reason, code, results)
    return write_report(stored_run, selections, conclusion, capacity_topics)
