"""What the target's setup steps took and measured, such as an index's build time and size."""

from statistics import fmean

from bench.metrics.metric import Inputs, Missing
from bench.scenario.schema import Scenario
from bench.text.language import _


def measure_names(scenario: Scenario) -> list[str]:
    steps = [*scenario.target.setup, scenario.target.ready_hook]
    return list(dict.fromkeys(name for step in steps if step for name in step.measure))


def seconds(inputs: Inputs) -> float | Missing:
    assert inputs.data
    times = [trial.setup_s for trial in inputs.data.trials if trial.setup_s is not None]
    return fmean(times) if times else Missing(_("no setup was timed"))


def measured(inputs: Inputs) -> float | Missing:
    assert inputs.data
    name = inputs.name.removeprefix("setup.")
    found = [trial.measures[name] for trial in inputs.data.trials if name in trial.measures]
    return fmean(found) if found else Missing(_("the step's output had no such number"))
