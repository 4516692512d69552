"""What things are called in a report. Configurations go by number, from 1."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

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


def metric_title(metric: str) -> str:
    """For an axis: `latency P95, ms`."""
    stem, timed, statistic = metric.rpartition("_ms.")
    name = (
        f"{stem} {statistic.replace('p', 'P', 1)}, ms" if timed and "." not in statistic else metric
    )
    spelled = {"ttft": "TTFT", "qps": "QPS", "ann": "ANN"}
    return one_line(
        " ".join(spelled.get(word, word) for word in name.replace("_", " ").split()), 60
    )
