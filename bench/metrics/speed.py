"""How the metrics of speed, tokens and the load generator are computed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from bench.metrics.metric import Inputs, Missing, Rate, Share, Times
from bench.text.language import N_, _

if TYPE_CHECKING:
    from bench.metrics.metric import Sample
    from bench.metrics.table import ColumnName

NO_REPLY = N_("no request succeeded")
NO_REQUEST = N_("no request was sent")
NO_LOAD = N_("no counted load ran")


def times(column: ColumnName, why_empty: str = NO_REPLY) -> Callable[[Inputs], Times]:
    """One column, over the requests without error."""

    def compute(inputs: Inputs) -> Times:
        replies = inputs.table.replies
        return Times(replies["start"], replies[column], why_empty if len(replies) else NO_REPLY)

    return compute


def stage_times(inputs: Inputs) -> Times:
    replies = inputs.table.replies
    return Times(replies["start"], replies.named(inputs.name), NO_REPLY)


def send_lag(inputs: Inputs) -> Times:
    return Times(inputs.table["start"], inputs.table["send_lag_ms"], _("only an open loop has it"))


def offered_qps(inputs: Inputs) -> float | Missing:
    table = inputs.table
    if not table.offered_seconds:
        return Missing(NO_LOAD)
    return (len(table) + table.unsent) / table.offered_seconds


def good_qps(inputs: Inputs) -> Rate | Missing:
    assert inputs.scenario
    table, limits = inputs.table, inputs.scenario.good
    unscored = int((table["ok"] & ~table.graded & ~table["canary"]).sum())
    if not table.graded.any():
        return Missing(_("no reply was scored as right or wrong"), unscored)
    good = table["ok"] & table["right"]
    if limits.latency_ms:
        good &= table["latency_ms"] <= limits.latency_ms
    if limits.ttft_ms:
        good &= table["ttft_ms"] <= limits.ttft_ms
    return Rate(good, unscored)


def _lacks_usage(inputs: Inputs, *columns: ColumnName) -> Missing | None:
    replies = inputs.table.replies
    if not len(replies) or not replies.seconds:
        return Missing(NO_REPLY)
    if lacking := len(replies) - len(replies.having(*columns)):
        return Missing(_("{n:,} of {total:,} replies gave no usage", n=lacking, total=len(replies)))
    return None


def tokens_per_s(column: ColumnName) -> Callable[[Inputs], float | Missing]:
    def compute(inputs: Inputs) -> float | Missing:
        replies = inputs.table.replies
        return _lacks_usage(inputs, column) or replies.total(column) / replies.seconds

    return compute


def token_share(part: ColumnName, whole: ColumnName) -> Callable[[Inputs], float | Missing]:
    """Some services leave out a part that is 0, so one reply that states it is enough."""

    def compute(inputs: Inputs) -> float | Missing:
        replies = inputs.table.replies.having(whole)
        if not len(replies.having(part)) or not replies.total(whole):
            return Missing(_("no reply counted such tokens"))
        return replies.total(part) / replies.total(whole)

    return compute


def hit_rate(inputs: Inputs) -> Share:
    known = inputs.table.replies.where(inputs.table.replies["hit"] >= 0)
    return Share(known["start"], known["hit"] == 1, _("no hit signal"))


def layer_hit_rate(inputs: Inputs) -> Share:
    replies = inputs.table.replies
    hits = replies.named(inputs.name)
    return Share(replies["start"][hits >= 0], hits[hits >= 0] == 1, _("no hit signal"))


def worst_worker(field: str) -> Callable[[Inputs], Sample]:
    """The highest value of one field of `Health`."""

    def compute(inputs: Inputs) -> Sample:
        assert inputs.data
        values = [getattr(each, field) for trial in inputs.data.trials for each in trial.health]
        return max((value for value in values if value is not None), default=Missing(NO_LOAD))

    return compute
