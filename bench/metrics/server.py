"""The metrics of the server's own figures."""

from statistics import fmean

from bench.metrics.metric import Inputs, Missing
from bench.scenario.schema import Scenario
from bench.text.language import _


def series_names(scenario: Scenario) -> list[str]:
    return list(scenario.monitor.selectors) if scenario.monitor else []


def statistic(inputs: Inputs) -> float | Missing | None:
    """`server.NAME.mean` or `server.NAME.max`."""
    assert inputs.data
    _family, name, which = inputs.name.split(".")
    server = inputs.data.server
    if server.series and name not in server.series:
        return None
    if not (values := server.counted(name)):
        return Missing(_("the server gave no reading of it during the load"))
    return fmean(values) if which == "mean" else max(values)
