"""Whether the figures are the service's, or the generator's own queue."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.lag import Lag, ranges_without_lag
from bench.metrics.metric import Inputs
from bench.metrics.registry import CORE, define, split_name
from bench.metrics.table import RequestTable
from bench.results.slo import conditions, lag_could_decide, with_unit
from bench.scenario.condition import Condition
from bench.store.summary import MetricSet, Notice
from bench.store.trial import SHORTEST_STALL_MS
from bench.text.language import N_, _

SATURATED = "generator_saturated"

_FEWEST_REQUESTS = 100  # to tell that a load fell short, or that a worker was busy
_SHOWN, _MATTERS = 0.02, 0.1  # how far lag moves a figure, as a share of it
_OVERDUE_S, _MOST_OVERDUE = 0.1, 0.05  # past the end of an open loop's schedule; of its requests
_LATE_MS, _MOST_LOST = 25.0, 0.25  # a closed loop's lag at P99; of its users' time
_TAILS_SUFFER_CPU, _LIMITS_QPS_CPU = 0.7, 0.9
_ADD_WORKERS = N_("Raise `load.workers`, add machines with `load.scheduler`, or lower the load.")


def assess_generator(data: ConfigurationData, figures: MetricSet, lag: Lag | None) -> list[Notice]:
    """Fills `figures.without_lag`, and returns the warnings about the generator."""
    notices = list(_cpu_notices(data, figures))
    if not lag:
        return notices
    scenario = data.setup.configuration.scenario
    limits = conditions(scenario)
    gated = [limit.metric for limit in limits]
    for name, (low, high) in ranges_without_lag(Inputs(data.table, scenario), lag).items():
        if (value := figures.metrics.get(name)) is not None:
            low, high = min(low, value), max(high, value)
            if high - low > (0 if name in gated else _SHOWN * value):
                figures.without_lag[name] = low, high
    cause = _cause(data, figures, lag)
    if flaw := _load_fell_short(data.table, figures, lag) or _lag_decides(limits, figures):
        stands = _("The report shows no times; the quality figures stand.")
        if timeouts := int(lag.timeouts.sum()):
            stands = _(
                "The report shows no times. The quality figures count as wrong {n:,} requests "
                "that may have timed out only because of the lag.",
                n=timeouts,
            )
        return [Notice(SATURATED, f"{flaw} {stands} {cause}", invalidates=True), *notices]
    if moved := _figure_moved([*gated, *CORE], figures):
        return [Notice("generator_lag", f"{moved} {cause}"), *notices]
    return notices


def _load_fell_short(table: RequestTable, figures: MetricSet, lag: Lag) -> str | None:
    if len(table) < _FEWEST_REQUESTS:
        return None
    if table.closed_loop:
        if lag.lost > _MOST_LOST and (figures.metrics["loop_lag_ms.p99"] or 0) > _LATE_MS:
            message = N_(
                "The load fell short: users waited {lost:.0%} of the time for the generator."
            )
            return _(message, lost=lag.lost)
        return None
    overdue, trial_of_row = 0, table.trial_of_row
    due = table["sent"] - table["send_lag_ms"] / 1000
    for trial in np.unique(trial_of_row):
        rows = trial_of_row == trial
        overdue += int((table["sent"][rows] > due[rows].max() + _OVERDUE_S).sum())
    if overdue > _MOST_OVERDUE * len(table):
        message = N_(
            "The load fell short: {n:,} of {total:,} requests were unsent at its planned end."
        )
        return _(message, n=overdue, total=len(table))
    return None


def _lag_decides(limits: Sequence[Condition], figures: MetricSet) -> str | None:
    """Not when another SLO fails whatever the lag was: that settles the verdict."""
    in_doubt = [limit for limit in limits if lag_could_decide(limit, figures)]
    if not in_doubt or any(_fails_anyway(limit, figures) for limit in limits):
        return None
    name = in_doubt[0].metric
    measured, (least, most) = figures.metrics[name] or 0, figures.without_lag[name]
    value, low, high = (with_unit(name, each) for each in (measured, least, most))
    message = N_(
        "goldbench's own load generator ran late, which could have decided '{slo}': it measured "
        "{value}, and without the lag it may be from {low} to {high}."
    )
    sentence = _(message, slo=in_doubt[0].text, value=value, low=low, high=high)
    if most > measured and (metric := define(name)) and metric.unit == "ms":
        sentence += " " + _("Lag can also shorten a time, by bunching tokens or easing the load.")
    return sentence


def _fails_anyway(limit: Condition, figures: MetricSet) -> bool:
    """Unlike `SloResult.missed`, not true of an SLO that only unscored replies could break."""
    value = figures.metrics.get(limit.metric)
    return value is None or not (limit.holds(value) or lag_could_decide(limit, figures))


def _figure_moved(names: Sequence[str], figures: MetricSet) -> str | None:
    """A sentence about the first of these that lag may have moved enough to matter."""
    for name in names:
        metric, value = define(name), figures.metrics.get(name)
        if not metric or value is None or name not in figures.without_lag:
            continue
        low, high = figures.without_lag[name]
        if metric.unit == "ms" and value - low > SHORTEST_STALL_MS + _MATTERS * low:
            message = N_(
                "{name} is {value:,.0f} ms with the generator's lag, and may be "
                "{low:,.0f} ms without."
            )
            return _(message, name=name, value=value, low=low)
        if metric.unit == "per_s" and high - value > _MATTERS * high:
            message = N_(
                "{name} is {value:,.1f} with the generator's lag, and may be {high:,.1f} without."
            )
            return _(message, name=name, value=value, high=high)
    return None


def _cause(data: ConfigurationData, figures: MetricSet, lag: Lag) -> str:
    """A busy generator computes while it is late. On a busy machine it waits for its turn."""
    stalls = [stall for trial in data.trials for health in trial.health for stall in health.stalls]
    cpu = figures.metrics["generator_cpu"] or 0
    computing = sum(stall.cpu_ms for stall in stalls) > sum(stall.ms for stall in stalls) / 2
    if computing or cpu >= _TAILS_SUFFER_CPU:
        message = N_(
            "The generator was busy: it ran up to {ms:,.0f} ms late, at {cpu:.0%} of a core."
        )
        return f"{_(message, ms=lag.longest_ms, cpu=cpu)} {_(_ADD_WORKERS)}"
    message = N_(
        "The machine was busy or paused: the generator waited up to {ms:,.0f} ms while it used "
        "only {cpu:.0%} of a core. Stop other programs, or use a quieter machine."
    )
    return _(message, ms=lag.longest_ms, cpu=cpu)


def _cpu_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    load, cpu = data.setup.configuration.scenario.load, figures.metrics["generator_cpu"] or 0
    if len(data.table) < _FEWEST_REQUESTS or cpu < _TAILS_SUFFER_CPU:
        return
    unpaced = data.table.closed_loop and not (load.max_rate or load.think_time)
    if unpaced and cpu >= _LIMITS_QPS_CPU:
        message = N_(
            "A worker used {cpu:.0%} of a core, so this QPS is the generator's limit, "
            "not the service's."
        )
        yield Notice("generator_cpu_bound", f"{_(message, cpu=cpu)} {_(_ADD_WORKERS)}")
    else:
        message = N_(
            "A worker used {cpu:.0%} of a core; above 70%, its own delays reach the tail "
            "percentiles."
        )
        yield Notice("generator_busy", f"{_(message, cpu=cpu)} {_(_ADD_WORKERS)}")


def invalid_trials(table: RequestTable, warnings: Sequence[Notice], lag: Lag | None) -> list[int]:
    """The finished trials that make a configuration invalid, for `--resume` to run again."""
    codes = {warning.code for warning in warnings}
    numbers = {w.trial for w in table.windows if w.unsent or "nothing_succeeded" in codes}
    if lag and SATURATED in codes:
        lag_by_trial = np.bincount(table.trial_of_row, lag.ms("latency_ms"))
        lagged = lag_by_trial >= lag_by_trial.max() / 4
        numbers.update(np.flatnonzero(lagged).tolist())
    return sorted(numbers)


def withhold_times(figures: MetricSet, gated: Collection[str] = ()) -> None:
    """A saturated generator says so instead of giving a latency."""
    for name in figures.metrics:
        whole, metric = split_name(name)[1], define(name)
        unaffected = whole.startswith(("send_lag_ms", "loop_lag_ms", "stage_ms"))
        if whole == "good_qps" or (metric and metric.unit == "ms" and not unaffected):
            figures.metrics[name] = None
            figures.intervals.pop(name, None)
            figures.without_lag.pop(name, None)
            figures.samples_needed.pop(name, None)
            if whole == name or name in gated:
                figures.not_measured[name] = _("the load generator ran too late")
