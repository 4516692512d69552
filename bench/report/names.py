"""What things are called in a report. Configurations go by number, from 1."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from bench.metrics.registry import define, split_name
from bench.report.format import unit_of
from bench.store.score import Cause
from bench.store.summary import ConfigurationSummary, FlipKind
from bench.text.escape import one_line

CAUSES: dict[Cause, str] = {
    "not_retrieved": "evidence not retrieved",
    "answered_wrongly": "retrieved but wrong",
    "refused_wrongly": "retrieved but refused",
    "wrong": "wrong answer",
    "refused": "refused wrongly",
    "should_have_refused": "should have refused",
    "request_failed": "request failed",
}
FLIPS: dict[FlipKind, str] = {
    "refused": "refused",
    "wrong": "wrong",
    "cut_short": "cut short",
    "contexts_lost": "contexts lost",
    "other_answer": "another question's answer",
    "failed": "request failed",
}
STATISTIC_NAMES = {"mean": "mean", "min": "least", "p50": "median", "max": "most"}
_SLICES = {
    "first.": "first asks",
    "repeat.": "repeats",
    "hit.": "cache hits",
    "miss.": "cache misses",
}
_SHORT_KEYS = {"load.concurrency": "users", "cache.mode": "cache"}


def setting_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return one_line(text, 200)


def setting_headings(configurations: Sequence[ConfigurationSummary]) -> dict[str, str]:
    """Each dotted key of the matrix, with its last part as a heading where that is unique."""
    keys = dict.fromkeys(key for c in configurations for key in c.settings)
    short = {key: _SHORT_KEYS.get(key, key.rpartition(".")[2]) for key in keys}
    taken = list(short.values())
    return {key: one_line(name if taken.count(name) == 1 else key) for key, name in short.items()}


def labels(configurations: Sequence[ConfigurationSummary]) -> list[str]:
    """A short description of each, such as `users 8, cache warm`."""
    headings = setting_headings(configurations)
    return [
        ", ".join(f"{headings[key]} {setting_text(value)}" for key, value in c.settings.items())
        or one_line(c.name, 200)
        for c in configurations
    ]


def numbered(numbers: Iterable[int], total: int) -> str:
    """`#1-3, 7`, or `all`."""
    chosen = sorted(set(numbers))
    if len(chosen) == total > 1:
        return "all"
    runs = [[n for _, n in run] for _, run in groupby(enumerate(chosen), lambda p: p[1] - p[0])]
    return "#" + ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def metric_label(name: str) -> str:
    """A metric's name in words, such as `Latency, P95 (cache hits)`."""
    metric = define(name)
    if metric is None:
        return one_line(name, 60)
    prefix, rest = split_name(name)
    label, statistic = metric.label, ""
    if metric.distribution:
        rest, _dot, statistic = rest.rpartition(".")
    if metric.name.endswith(".NAME"):
        label += f": {rest.partition('.')[2]}"
    elif metric.name.endswith("@k"):
        label += f"@{rest.partition('@')[2]}"
    if statistic:
        label += f", {STATISTIC_NAMES.get(statistic, statistic.upper())}"
    if prefix:
        label += f" ({_SLICES.get(prefix) or prefix.partition('.')[2][:-1]})"
    return one_line(label, 80)


def metric_title(name: str) -> str:
    """The label with its unit, for a column or an axis."""
    unit = unit_of(name)
    return f"{metric_label(name)}, {unit}" if unit in ("ms", "s") else metric_label(name)
