"""The tables of a capacity search."""

from bench.report.format import DASH, figure, number
from bench.report.model import Cell, Column, Row, Table, words
from bench.store.summary import Summary


def capacity(summary: Summary) -> Table:
    numbers = {c.name: n for n, c in enumerate(summary.configurations, 1)}
    planned = any(result.plan for result in summary.capacity)
    columns = [
        Column("capacity QPS"),
        Column("hit rate", "cache_hit_rate"),
        Column("repeats", "repeat_rate"),
        *([Column("replicas"), Column("cost")] if planned else []),
        Column("limited by", words=True),
    ]
    rows = []
    for result in summary.capacity:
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
        rows.append(Row(numbers.get(result.name), tuple(cells)))
    return Table("Capacity", columns, rows)


def capacity_trials(summary: Summary) -> Table:
    numbers = {c.name: n for n, c in enumerate(summary.configurations, 1)}
    shown = {"qps": "QPS", "latency_ms.p95": "P95 ms", "error_rate": "errors"}
    shown |= {"accuracy": "accuracy"}
    rows = []
    for result in summary.capacity:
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
            rows.append(Row(numbers.get(result.name), cells))
    columns = [Column("rate"), *(Column(label, metric) for metric, label in shown.items())]
    return Table("Capacity trials, in order", [*columns, Column("outcome", words=True)], rows)
