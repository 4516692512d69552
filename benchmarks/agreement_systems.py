"""How near each system's accuracy, as the product reports it, comes to people's figure."""

from collections import defaultdict
from statistics import mean
from typing import NamedTuple

from tabulate import tabulate

import bench
from benchmarks.agreement_data import Row


class SystemFigures(NamedTuple):
    name: str
    replies: int
    people: float
    rules: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return self.low <= self.people <= self.high


def system_figures(rows: list[Row]) -> list[SystemFigures]:
    systems = defaultdict(list)
    for row in rows:
        systems[f"{row['source']}, {row['system']}"].append(row)
    return [_score(name, own) for name, own in sorted(systems.items())]


def _score(name: str, rows: list[Row]) -> SystemFigures:
    golden = [
        {"id": row["id"], "query": row["question"], "expected_answer": row["expected"]}
        for row in rows
    ]
    scores = bench.score(golden, [{"id": row["id"], "answer": row["answer"]} for row in rows])
    people = mean(row["correct"] for row in rows)
    rules, (low, high) = scores.figures.metrics["accuracy"], scores.figures.intervals["accuracy"]
    return SystemFigures(name, len(rows), people, rules, low, high)


def print_systems(title: str, rows: list[Row]) -> None:
    systems = system_figures(rows)
    table = [[*system, "yes" if system.holds else "no"] for system in systems]
    headers = [title, "replies", "people", "rules", "low", "high", "holds"]
    print(tabulate(table, headers, floatfmt=".3f"))
    error = mean(abs(system.rules - system.people) for system in systems)
    width = mean(system.high - system.low for system in systems)
    held = sum(system.holds for system in systems)
    print(
        f"Mean error {error:.1%}. {held} of {len(systems)} hold, at a mean width of {width:.1%}.\n"
    )
