"""What things are called in a report. Configurations go by number, from 1."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from bench.metrics.registry import define, split_name
from bench.report.format import quantity, unit_of
from bench.scenario.condition import parse_condition
from bench.store.score import Cause
from bench.store.summary import ConfigurationSummary, FlipKind, SloResult, Summary
from bench.text.escape import one_line
from bench.text.language import N_, _, ngettext, translate
from bench.text.scripts import HAN

CAUSES: dict[Cause, str] = {
    "not_retrieved": N_("evidence not retrieved"),
    "answered_wrongly": N_("retrieved but wrong"),
    "refused_wrongly": N_("retrieved but refused"),
    "wrong": N_("wrong answer"),
    "refused": N_("refused wrongly"),
    "should_have_refused": N_("should have refused"),
    "request_failed": N_("request failed"),
}
FLIPS: dict[FlipKind, str] = {
    "refused": N_("refused"),
    "wrong": N_("wrong answer"),
    "cut_short": N_("cut short"),
    "contexts_lost": N_("fewer passages retrieved"),
    "other_answer": N_("another question's answer"),
    "failed": N_("request failed"),
}
STATISTIC_NAMES = {"mean": N_("mean"), "min": N_("least"), "p50": N_("median"), "max": N_("most")}
_SLICES = {
    "first.": N_("first asks"),
    "repeat.": N_("repeats"),
    "hit.": N_("cache hits"),
    "miss.": N_("cache misses"),
    "opening.": N_("first turns"),
    "followup.": N_("follow-ups"),
}
_METRIC_NAME = re.compile(r"\b[a-z]+(?:[_.@]\w+)++(?! ?[<>=])")  # but not in a condition
_SIGNS = {
    "<=": N_("{metric} at most {limit}"),
    "<": N_("{metric} under {limit}"),
    ">=": N_("{metric} at least {limit}"),
    ">": N_("{metric} over {limit}"),
    "==": N_("{metric} exactly {limit}"),
}
_SHORT_KEYS = {
    "load.concurrency": N_("users"),
    "load.rate": N_("rate"),
    "cache.mode": N_("cache"),
    "stream": N_("stream"),
}


def listed(texts: Sequence[str], most: int = 8) -> str:
    """`a, b and c`."""
    if len(texts) > most:
        texts = [*texts[: most - 1], _("{count:,} more", count=len(texts) - most + 1)]
    if len(texts) < 2:
        return "".join(texts)
    return _("{others} and {last}", others=_(", ").join(texts[:-1]), last=texts[-1])


def sentences(*texts: str) -> str:
    """Joins sentences into a paragraph. Chinese puts no space between them."""
    return " ".join(filter(None, texts)).replace("。 ", "。")


def labelled(label: str, text: str) -> str:
    return _("{label}: {text}", label=label, text=text)


def bracketed(label: str, details: str) -> str:
    return _("{label} ({details})", label=label, details=details)


def stored(text: str) -> str:
    """A stored message, such as a warning, in the reader's language and safe to show."""
    return translate(one_line(text))


def setting_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return one_line(text, 200)


def setting_headings(configurations: Sequence[ConfigurationSummary]) -> dict[str, str]:
    """Each dotted key of the matrix, with its last part as a heading where that is unique."""
    keys = dict.fromkeys(key for c in configurations for key in c.settings)
    short = {k: _(_SHORT_KEYS[k]) if k in _SHORT_KEYS else k.rpartition(".")[2] for k in keys}
    taken = list(short.values())
    return {key: one_line(name if taken.count(name) == 1 else key) for key, name in short.items()}


def users_text(count: int) -> str:
    return ngettext("{count:,} user", "{count:,} users", count)


def rate_text(rate: float) -> str:
    return ngettext("{count:,g} request a second", "{count:,g} requests a second", rate)


def setting_label(key: str, heading: str, value: Any) -> str:
    """One setting in words, such as `8 users` or `top_k 5`."""
    if key == "load.concurrency" and isinstance(value, int):
        return users_text(value)
    if key == "load.rate" and isinstance(value, int | float):
        return rate_text(value)
    if key == "stream":
        return _("streamed") if value else _("not streamed")
    return f"{heading} {setting_text(value)}"


def labels(configurations: Sequence[ConfigurationSummary]) -> dict[int, str]:
    """A short description of each by its number, such as `8 users, cache warm`."""
    headings = setting_headings(configurations)
    described = {}
    for n, c in enumerate(configurations, 1):
        parts = [setting_label(key, headings[key], value) for key, value in c.settings.items()]
        described[n] = one_line(_(", ").join(parts) or c.name, 200)
    return described


def numbered_label(summary: Summary, n: int) -> str:
    """`8 users, cache warm (#3)`."""
    return bracketed(labels(summary.configurations)[n], f"#{n}")


def numbered(numbers: Iterable[int], total: int) -> str:
    """`#1-3,7`, or `all`."""
    chosen = sorted(set(numbers))
    if len(chosen) == total > 1:
        return _("all")
    groups = groupby(enumerate(chosen), lambda pair: pair[1] - pair[0])
    runs = [[n for _index, n in run] for _offset, run in groups]
    return "#" + ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def metric_label(name: str, *, brief: bool = False) -> str:
    """A metric in words: `Latency (95th percentile)`, or if brief `Latency (P95)`."""
    metric = define(name)
    if metric is None:
        return one_line(name, 60)
    prefix, rest = split_name(name)
    label, details = translate(metric.label), []
    if metric.distribution:
        rest, _dot, statistic = rest.rpartition(".")
        if statistic in STATISTIC_NAMES:
            details.append(_(STATISTIC_NAMES[statistic]))
        elif brief:
            details.append(statistic.upper())
        else:
            details.append(_("{rank:d}th percentile", rank=int(statistic[1:])))
    if ".NAME" in metric.name:
        before, _name, after = metric.name.partition("NAME")
        label = labelled(label, rest.removeprefix(before).removesuffix(after))
    elif metric.name.endswith("@k"):
        details.append(_("top {k:d}", k=int(rest.partition("@")[2])))
    if prefix:
        details.append(_(_SLICES[prefix]) if prefix in _SLICES else prefix.partition(".")[2][:-1])
    if details:
        label = bracketed(label, _(", ").join(details))
    return one_line(label, 80)


def metric_title(name: str) -> str:
    """The brief label with its unit, for a column or an axis."""
    label, unit = metric_label(name, brief=True), unit_of(name)
    return _("{label}, {unit}", label=label, unit=unit) if unit in ("ms", "s") else label


def slo_label(slo: SloResult) -> str:
    """An SLO in words, such as `Accuracy at least 90%`."""
    limit = re.sub(r"\.0+\b|(\.\d*[1-9])0+\b", r"\1", quantity(slo.metric, slo.limit, 3))
    wording = _SIGNS[parse_condition(slo.slo).sign]
    return _(wording, metric=metric_label(slo.metric), limit=limit)


def spelled_out(text: str, slos: Iterable[SloResult], metrics: Iterable[str] = ()) -> str:
    """A stored message, with its SLOs and metric names put into words.

    A name that is a plain word, such as `qps`, is replaced only if it is among `metrics`.
    """
    wordings = {name: metric_label(name) for name in metrics}
    wordings |= {name: metric_label(name) for name in _METRIC_NAME.findall(text) if define(name)}
    wordings |= {slo.slo: slo_label(slo) for slo in slos}
    if not wordings:
        return stored(text)
    pattern = "|".join(map(re.escape, sorted(wordings, key=len, reverse=True)))
    spelled = re.sub(
        rf"['“]?(?<![\w.`])({pattern})(?!\w)['”]?",
        lambda found: _("'{words}'", words=wordings[found[1]]),
        stored(text),
        flags=re.ASCII,
    )
    # Chinese puts no space round its quotation marks.
    return re.sub(f"(?<=[{HAN}]) (?=“)|(?<=”) (?=[{HAN}])", "", spelled)
