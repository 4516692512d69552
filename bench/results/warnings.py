"""What a reader must know before trusting one configuration's figures."""

from collections.abc import Iterator

import numpy as np

from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.lag import Lag
from bench.store.summary import MetricSet, Notice
from bench.text.language import N_, _, ngettext

_ENOUGH_FOR_P99 = 100
_HIT_RATE_SLACK = 0.05


def ending_notices(data: ConfigurationData) -> Iterator[Notice]:
    trials, table = data.trials, data.table
    for trial in trials:
        if trial.ending is None:
            yield Notice("killed", _("The run was killed before this had finished."), True)
        elif trial.ending == "done" and trial.message:
            yield Notice("unfinished_step", trial.message)
        elif trial.ending not in ("done", "hopeless"):
            default = _("The run was interrupted before this had finished.")
            yield Notice(trial.ending, trial.message or default, True)
    if not all(trial.ending == "done" for trial in trials):
        return
    if len(trials) < (repeats := data.setup.configuration.scenario.repeats):
        message = _("The run stopped before this began.")
        if trials:
            message = _(
                "The run stopped after {count:,} of {repeats:,} repeats.",
                count=len(trials),
                repeats=repeats,
            )
        yield Notice("not_run", message, True)
    elif not table["ok"].any():
        errors = data.examples.errors()
        message = _("No request succeeded.")
        if errors:
            message += " " + _(
                "Most were {kind}: {example}", kind=errors[0].kind, example=errors[0].example
            )
        yield Notice("nothing_succeeded", message, True)


def load_notices(data: ConfigurationData, figures: MetricSet, lag: Lag | None) -> Iterator[Notice]:
    table, metrics = data.table, figures.metrics
    errors = {error.kind: error for error in data.examples.errors()}
    if fault := errors.get("generator"):
        message = _(
            "The generator could not send {count:,} requests: {example}",
            count=fault.count,
            example=fault.example,
        )
        yield Notice("generator_resources", message, True)
    if held := errors.get("not_sent"):
        yield Notice(
            "not_sent",
            _(
                "{count:,} requests were not sent: {example}. Lower the rate or the timeout, or"
                " raise that limit.",
                count=held.count,
                example=held.example,
            ),
            True,
        )
    if 0 < (replies := int(table["ok"].sum())) < _ENOUGH_FOR_P99:
        yield Notice(
            "few_requests",
            ngettext(
                "With {count:,} reply, P99 is just the slowest one.",
                "With {count:,} replies, P99 is just the slowest one.",
                replies,
            )
            + " "
            + _("It takes 100 for a P99, and about 400 for its interval."),
        )
    ours = lag.longest_ms / 1000 if lag else 0  # the generator's queue is not the service's
    if table.offered_seconds and table.seconds - ours > 1.1 * table.offered_seconds:
        yield Notice(
            "falling_behind",
            _(
                "The service kept up with {qps:.1f} of {offered_qps:.1f} requests a second. Its"
                " queue grew, so a longer run would show higher latency.",
                qps=metrics["qps"],
                offered_qps=metrics["offered_qps"],
            ),
        )
    elif behind := [
        s for s in table.windows if s.stage and s.seconds - ours > 1.1 * s.offered_seconds
    ]:
        stages = ", ".join(dict.fromkeys(f"'{window.stage}'" for window in behind))
        yield Notice(
            "falling_behind",
            _(
                "The service's queue grew in stage {stages}, so a longer one would show higher "
                "latency.",
                stages=stages,
            ),
        )
    if replies and (buffered := int((table["buffered"] & table["ok"]).sum())) > replies / 2:
        yield Notice(
            "buffered",
            _(
                "{buffered:,} of {replies:,} streams came in one piece, so their TTFT is the "
                "whole request's time. A proxy may be buffering them, or a cache answered.",
                buffered=buffered,
                replies=replies,
            ),
        )


def quality_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    table, setup = data.table, data.setup
    synthetic = setup.configuration.scenario.golden.synthetic  # whose replies are meant to be cut
    if (cut := figures.metrics["cut_short"]) and not synthetic:
        yield Notice(
            "cut_short", _("{cut:,.0f} replies were cut short by the token limit.", cut=cut)
        )
    asked = int(np.count_nonzero(table.by_question(np.ones(len(table)))))
    if len(table) and asked < len(table.items) and not synthetic:
        message = N_(
            "Only {asked:,} of {total:,} questions were asked, so quality is measured on "
            "those. Run longer, or use `load.passes`."
        )
        if figures.metrics.get("abandoned_turns"):
            message = N_(
                "Only {asked:,} of {total:,} questions were asked, so quality is measured on "
                "those. The turns after a failed one are not asked."
            )
        yield Notice("part_of_set", _(message, asked=asked, total=len(table.items)))
    if ungraded := int(((table["question"] < 0) & ~table["canary"]).sum()):
        message = _(
            "{ungraded:,} requests are not in the golden set: timed, not scored or good.",
            ungraded=ungraded,
        )
        yield Notice("not_in_set", message)
    yield from _reply_notices(data, figures)
    recalls = {value for name, value in figures.metrics.items() if name.startswith("ann_recall@")}
    if recalls - {None} == {0}:
        yield Notice(
            "ann_ids",
            _(
                "No reply held any exact neighbour. Check that `ann.ids` or the items' "
                "`neighbours` use the ids that the service returns."
            ),
        )
    uncached = synthetic or not setup.configuration.scenario.cache.rules.has_cache
    if data.reference.first and not (setup.can_bypass or setup.can_reset or uncached):
        yield Notice(
            "reference_not_isolated",
            _(
                "The target has no cache bypass or reset, so the unloaded passes ran after the "
                "load, and a cache may have answered them. Set `target.cache`, or `cache.mode: "
                "none`."
            ),
        )


def _reply_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    """Signs that the replies were not read as the service meant them."""
    examples = data.examples
    if stops := examples.unknown_stops:
        message = ngettext(
            "{count:,} reply stopped for a reason that is not known, and counts as a whole "
            "answer: {reasons}.",
            "{count:,} replies stopped for a reason that is not known, and count as whole "
            "answers: {reasons}.",
            stops.total(),
            reasons=", ".join(repr(reason) for reason, _count in stops.most_common(5)),
        )
        yield Notice("unknown_stop_reason", message)
    if examples.source_and_id and figures.metrics.get("mrr") == 0:
        message = _(
            "No returned id matched any source, so recall is 0. One source is {source}, and one "
            "id returned for it is {id}.",
            source=repr(examples.source_and_id[0][:200]),
            id=repr(examples.source_and_id[1][:200]),
        )
        yield Notice("source_ids", message)


def cache_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    cache, table = data.setup.configuration.scenario.cache, data.table
    measured, intended = figures.metrics["cache_hit_rate"], figures.metrics["intended_hit_rate"]
    if measured is not None and intended is not None:
        # Where no hit was meant, one is a fault; a share that was aimed at has some play.
        slack = intended and _HIT_RATE_SLACK + 1 / figures.samples["cache_hit_rate"]
        if abs(measured - intended) > slack:
            yield Notice(
                "cache_mode",
                _(
                    "Cache mode `{mode}` intends {intended:.0%} hits, but the service reported "
                    "{measured:.1%}. The hit. and miss. metrics show them apart.",
                    mode=cache.mode,
                    intended=intended,
                    measured=measured,
                ),
            )
    replies = int(table["ok"].sum())
    if measured is not None and (known := figures.samples["cache_hit_rate"]) < replies:
        yield Notice(
            "partial_hit_signal",
            _(
                "Only {known:,} of {replies:,} replies said whether they hit, and the hit rate "
                "is of those. If the signal comes only with hits, set "
                "`target.cache.hit.present: true`.",
                known=known,
                replies=replies,
            ),
        )
    texts = [item.query for item in table.items if (item.turn or 1) == 1]
    if cache.rules.resets_each_pass and (twins := len(texts) - len(set(texts))):
        message = _(
            "{twins:,} items repeat another's query, so they may hit within a cold pass.",
            twins=twins,
        )
        yield Notice("repeats", message)
    if cache.rules.controlled:
        return
    inherited = 0 if data.setup.restarts else int(table["repeat"].sum())
    if repeats := max(inherited, data.repeats_within):
        message = _(
            "{repeats:,} of {total:,} requests repeat a question, so a cache may flatter "
            "these figures.",
            repeats=repeats,
            total=len(table),
        )
        if inherited > data.repeats_within:
            message += " " + _("Some were first asked in an earlier configuration.")
        advice = _(
            "Metrics prefixed `first.` leave them out; `cache.mode` controls the cache, "
            "and `none` states that there is none."
        )
        yield Notice("repeats", f"{message} {advice}")
