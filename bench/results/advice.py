"""The one sentence that gives a chosen setting's gain and cost against the safest one."""

import json
from collections.abc import Iterator, Sequence

from bench.metrics.registry import define
from bench.store.summary import ConfigurationSummary
from bench.text.language import N_, _

_CHEAPER = N_("{share:.0%} cheaper"), N_("{share:.0%} dearer")
_WORDS = {  # for a change for the better, and for the worse
    "latency_ms.mean": (N_("{share:.0%} faster on average"), N_("{share:.0%} slower on average")),
    "latency_ms.p95": (N_("{share:.0%} faster at P95"), N_("{share:.0%} slower at P95")),
    "qps": (N_("{share:.0%} more replies a second"), N_("{share:.0%} fewer replies a second")),
    "cost_per_1k_requests": _CHEAPER,
    "cost_per_1k_right": (
        N_("{share:.0%} cheaper for each right reply"),
        N_("{share:.0%} dearer for each right reply"),
    ),
}
_OTHER_WORDS = N_("{share:.0%} better in {metric}"), N_("{share:.0%} worse in {metric}")
_SHARE_WORDS = (
    N_("{points:.1f} points better in {metric}"),
    N_("{points:.1f} points worse in {metric}"),
)
_COUNTED = {
    "foreign_answer_rate": N_("{count:,} of {total:,} replies gave another question's answer"),
    "false_hit_rate": N_("{count:,} of {total:,} look-alike questions were false hits"),
    "stale_rate": N_("{count:,} of {total:,} replies to changed questions were stale"),
}


def merit(summary: ConfigurationSummary, metric: str) -> float | None:
    """The metric, turned so that more is better."""
    value, definition = summary.metrics.get(metric), define(metric)
    return -value if value is not None and definition and definition.better == "lower" else value


def advise(
    chosen: ConfigurationSummary,
    safest: ConfigurationSummary,
    keys: Sequence[str],
    objective: str,
    risks: Sequence[str],
) -> str:
    """`keys` are the settings that were varied, and `risks` the metrics of quality, in order."""
    setting = _setting(chosen, keys, named=True)
    if chosen is safest:
        message = N_(
            "Use {setting}: it is the safest setting, and none that holds every SLO is clearly "
            "better in {metric}."
        )
        return _(message, setting=setting, metric=objective)
    other = "latency_ms.mean" if objective.startswith("cost_") else "cost_per_1k_requests"
    gains = [text for metric in (objective, other) if (text := _change(chosen, safest, metric))]
    costs = list(_costs(chosen, safest, risks))
    if len(costs) > 1:
        costs = [_("{first}; and {second}", first=costs[0], second=costs[1])]
    return _(
        "Use {setting}: {gain} than {safest}; {cost}.",
        setting=setting,
        gain=_both(gains) or _("no better in {metric}", metric=objective),
        safest=_setting(safest, keys, named=False),
        cost=costs[0] if costs else _("its answers were no worse"),
    )


def _both(texts: Sequence[str]) -> str:
    if len(texts) < 2:
        return "".join(texts)
    return _("{others} and {last}", others=texts[0], last=texts[1])


def _setting(summary: ConfigurationSummary, keys: Sequence[str], *, named: bool) -> str:
    """`ttl 4s`, or only `4s`. Where several settings differ, the configuration's name."""
    if len(keys) != 1 or keys[0] not in summary.settings:
        return summary.name
    value = summary.settings[keys[0]]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{keys[0].rpartition('.')[2]} {text}" if named else text


def _change(chosen: ConfigurationSummary, safest: ConfigurationSummary, metric: str) -> str:
    """Empty where it was not measured, or is too small to say."""
    new, old, definition = merit(chosen, metric), merit(safest, metric), define(metric)
    if new is None or old is None or not definition:
        return ""
    if definition.unit == "share":
        points = round(abs(new - old) * 100, 1)
        return _(_SHARE_WORDS[new < old], points=points, metric=metric) if points else ""
    share = round(abs(new / old - 1), 2) if old else 0
    if share == 1 and new and abs(new) < abs(old):
        share = 0.99  # rounding never turns most into all
    words = _WORDS.get(metric, _OTHER_WORDS)[new < old]
    return _(words, share=share, metric=metric) if share else ""


def _costs(
    chosen: ConfigurationSummary, safest: ConfigurationSummary, risks: Sequence[str]
) -> Iterator[str]:
    """Each risk in which the chosen setting is the worse. Counted ones stand for the rest."""
    worse = [m for m in risks if (merit(chosen, m) or 0) < (merit(safest, m) or 0)]
    worse = [m for m in worse if None not in (chosen.metrics.get(m), safest.metrics.get(m))]
    for metric in [m for m in _COUNTED if m in worse] or worse[:1]:
        new, old = chosen.metrics[metric] or 0, safest.metrics[metric] or 0
        if metric not in _COUNTED:
            definition = define(metric)
            message = N_("{metric} was {new:.3g}, against {old:.3g}")
            if definition and definition.unit == "share":
                message = N_("{metric} was {new:.1%}, against {old:.1%}")
            yield _(message, metric=metric, new=new, old=old)
            continue
        total, before = chosen.samples[metric], safest.samples[metric]
        finding = _(_COUNTED[metric], count=round(new * total), total=total)
        message = N_("{finding}, against {count:,} of {total:,}")
        if not old:
            message = N_("{finding}, against none")
        yield _(message, finding=finding, count=round(old * before), total=before)
