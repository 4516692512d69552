"""A capacity search's part of the report."""

from bench.report import geometry
from bench.report.charts.across import slo_limits
from bench.report.format import DASH, counted, figure, number, percent, quantity
from bench.report.geometry import Chart, Point, Series, panel, stacked
from bench.report.model import Cell, Column, Remark, Row, Table, Topic, merged, words
from bench.report.names import metric_title
from bench.store.summary import CapacityResult, ConfigurationSummary, Summary
from bench.text.escape import one_line


def capacity_topics(summary: Summary) -> list[Topic]:
    """Nothing for a run that was no search."""
    if not summary.capacity:
        return []
    total = len(summary.configurations)
    charts, remarks = [], []
    for n, result in enumerate(summary.capacity, 1):
        who = f"#{n}: " if total > 1 else ""
        charts += _search_chart(result, summary.configurations[n - 1], who)
        remarks.append(Remark("capacity", "", one_line(who + _sentence(result))))
    notes = dict.fromkeys(result.plan_note for result in summary.capacity)
    remarks += [Remark("plan", "", one_line(note)) for note in notes if note]
    tables = [merged(table, total) for table in (_trials(summary), _capacities(summary))]
    return [
        Topic("Capacity", "capacity", remarks, [table for table in tables if table.rows], charts)
    ]


def _sentence(result: CapacityResult) -> str:
    if not (plan := result.plan):
        return result.reason
    return (
        f"{result.reason} A peak of {plan.peak_qps:,g}/s with {percent(plan.headroom)} headroom "
        f"needs {counted(plan.replicas, 'replica')}, {plan.spares} of them spare."
    )


def _capacities(summary: Summary) -> Table:
    planned = any(result.plan for result in summary.capacity)
    columns = [
        Column("capacity QPS"),
        Column("hit rate", "cache_hit_rate"),
        Column("repeats", "repeat_rate"),
        *([Column("replicas"), Column("cost")] if planned else []),
        Column("limited by", words=True),
    ]
    rows = []
    for n, result in enumerate(summary.capacity, 1):
        # Where the search met no limit of the service's, the figure is only a floor.
        floor = "" if result.outcome == "found" else ">= "
        cells = [
            Cell("none" if result.outcome == "none_holds" else DASH)
            if result.qps is None
            else Cell(floor + number(result.qps)),
            Cell(figure("cache_hit_rate", result.cache_hit_rate)),
            Cell(figure("repeat_rate", result.repeat_rate)),
        ]
        if planned:
            plan = result.plan
            cells.append(Cell(f"{plan.replicas:,}" if plan else DASH))
            cells.append(Cell(f"{plan.cost:,.2f}" if plan and plan.cost is not None else DASH))
        cells.append(words("; ".join(result.limited_by) or result.outcome.replace("_", " ")))
        rows.append(Row(n, tuple(cells)))
    return Table("Capacity", columns, rows)


def _trials(summary: Summary) -> Table:
    shown = {"qps": "QPS", "latency_ms.p95": "P95 ms", "error_rate": "errors"}
    shown |= {"accuracy": "accuracy"}
    rows = []
    for n, result in enumerate(summary.capacity, 1):
        for trial in result.trials:
            outcome = "held" if trial.held else f"not held: {'; '.join(trial.limited_by)}"
            cells = (
                Cell(number(trial.rate)),
                *(Cell(figure(metric, trial.metrics.get(metric))) for metric in shown),
                words(
                    outcome.removesuffix(": ") + (" (longer trial)" if trial.confirming else ""),
                    tone="good" if trial.held else "bad",
                ),
            )
            rows.append(Row(n, cells))
    columns = [Column("rate"), *(Column(label, metric) for metric, label in shown.items())]
    return Table("Capacity trials, in order", [*columns, Column("outcome", words=True)], rows)


def _search_chart(result: CapacityResult, c: ConfigurationSummary, who: str) -> list[Chart]:
    if not result.trials:
        return []
    limiting = [slo.metric for slo in c.slos if slo.slo in result.limited_by]
    x_axis = geometry.axis("qps", "offered requests a second", [t.rate for t in result.trials])

    def series(metric: str, held: bool) -> Series:
        points = [
            Point(
                trial.rate,
                trial.metrics.get(metric),
                mark="cross" if not held else "ring" if trial.confirming else "dot",
                tip=f"trial {order} at {number(trial.rate)}/s: "
                + "; ".join([quantity(metric, trial.metrics.get(metric)), *trial.limited_by]),
            )
            for order, trial in enumerate(result.trials, 1)
            if trial.held == held
        ]
        name, tone = ("held", "good") if held else ("not held", "bad")
        return Series(name, tone, points, joined=False)

    found = (result.qps, f"{number(result.qps)}/s") if result.qps else None
    panels = [
        panel(
            x_axis,
            metric,
            metric_title(metric),
            [series(metric, True), series(metric, False)],
            slo_limits({0: c}, metric),
            found,
        )
        for metric in dict.fromkeys([*limiting[:2], "latency_ms.p95", "qps"])
    ]
    return stacked(
        f"{who}Capacity search", f"A ring is a longer trial that held. {result.reason}", panels
    )
