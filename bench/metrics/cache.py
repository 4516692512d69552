"""What a cache costs in right answers: false hits, and stale ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bench.metrics.metric import Inputs, Missing, Proportion, Ratio
from bench.store.record import Phase
from bench.store.summary import FalseHit
from bench.text.language import N_, _

if TYPE_CHECKING:
    from bench.scoring.scored import Scored

FEWEST_PAIRS = 20
_MOST_UNTOLD = 0.1  # of the pairs. Those that cannot be told are no fair sample of them all


@dataclass(frozen=True)
class _ProbeReplies:
    asked: Scored
    primed: Scored
    alone: str | None  # the answer where no cache could give it
    source: Scored | None  # the primed reply that it repeats word for word, if any

    @property
    def had_own_entry(self) -> bool:
        """The cache was not empty, and seems to have held this very question."""
        reply = self.asked.record.reply
        if not (reply.cache_hit and self.primed.record.reply.cache_hit):
            return False
        unknown = self.alone is None and self.source is None
        own = self.asked.right or reply.answer == self.alone or unknown
        return own and self.source is not self.primed

    @property
    def hit(self) -> bool | None:
        """None when it cannot be told."""
        reply, score = self.asked.record.reply, self.asked.score
        if reply.cache_hit is not None:
            return reply.cache_hit
        if self.source is not self.primed:
            return False
        # The same words prove a hit only if the question would not have got them anyway.
        if self.alone is not None:
            return None if self.alone == reply.answer else True
        expected = self.asked.record.phase == "probe_paraphrase" or self.asked.right
        return None if expected or (score and score.refused) else True


def intended_hit_rate(inputs: Inputs) -> float | Missing:
    assert inputs.scenario
    cache = inputs.scenario.cache
    if inputs.scenario.load.paraphrases and cache.rules.primes:
        return Missing(_("paraphrases are never primed"))
    if inputs.scenario.load.near_misses and cache.rules.primes:
        return Missing(_("near misses are never primed"))
    if not cache.rules.controlled or cache.rules.starts_empty:
        return Missing(_("the cache mode aims at none"))
    primed = 1 - float(inputs.table["canary"].mean()) if len(inputs.table) else 1.0
    if cache.rules.bypasses_some:
        return (cache.hit_ratio or 0.0) * primed
    return primed if cache.rules.primes else 0.0


def foreign_answer_rate(inputs: Inputs) -> Ratio | None:
    table = inputs.table
    if inputs.name not in table.named_columns:
        return None
    unscored = table["ok"] & table["unscored"] & (table["answerable"] | table["must_refuse"])
    replied, why = table["ok"] & table.graded, _("no reply was scored as right or wrong")
    return Ratio(replied & (table.named(inputs.name) > 0), replied, why, int(unscored.sum()))


def false_hit_rate(inputs: Inputs) -> Proportion | Missing:
    assert inputs.data
    near = list(_probes(inputs.data.uncounted, "probe_near_miss"))
    verdicts = [probe.asked.score and probe.asked.score.correct for probe in _hits(near)]
    unscored = verdicts.count(None)
    more = _("`near_misses`: look-alike questions with another answer")
    pairs = Proportion(verdicts.count(False), len(near) - unscored, unscored)
    return _cache_was_not_empty(near) or _if_enough(pairs, more)


def paraphrase_hit_rate(inputs: Inputs) -> Proportion | Missing:
    assert inputs.data
    uncounted = inputs.data.uncounted
    if spoilt := _cache_was_not_empty(list(_probes(uncounted, "probe_near_miss"))):
        return spoilt
    hits = [probe.hit for probe in _probes(uncounted, "probe_paraphrase")]
    if (untold := hits.count(None)) > _MOST_UNTOLD * len(hits):
        why = N_(
            "{n:,} of {total:,} paraphrases may get the same reply with or without a cache. "
            "Set `target.cache.hit` to a signal that tells misses too"
        )
        return Missing(_(why, n=untold, total=len(hits)))
    return _if_enough(Proportion(hits.count(True), len(hits) - untold), "`paraphrases`")


def false_hits(uncounted: Sequence[Scored]) -> list[FalseHit]:
    hits = _hits(list(_probes(uncounted, "probe_near_miss")))
    return [_false_hit(p) for p in hits if p.asked.score and p.asked.score.correct is False]


def _hits(near: list[_ProbeReplies]) -> list[_ProbeReplies]:
    return [probe for probe in near if probe.hit and not probe.had_own_entry]


def _cache_was_not_empty(near: list[_ProbeReplies]) -> Missing | None:
    held = sum(probe.had_own_entry for probe in near)
    if held <= _MOST_UNTOLD * len(near):
        return None
    why = N_(
        "the cache already held {n:,} of {total:,} look-alike questions. "
        "Give `target.cache.reset` a call that empties it"
    )
    return Missing(_(why, n=held, total=len(near)))


def _if_enough(pairs: Proportion, more: str) -> Proportion | Missing:
    if pairs.tries >= FEWEST_PAIRS:
        return pairs
    why = N_("it needs {least:,} pairs, and had {n:,}. Give more items {more}")
    return Missing(_(why, least=FEWEST_PAIRS, n=pairs.tries, more=more), pairs.unscored)


def _probes(uncounted: Sequence[Scored], phase: Phase) -> Iterator[_ProbeReplies]:
    """Leaves out a pair of which either request failed."""
    ordered = sorted(uncounted, key=lambda row: row.record.reply.sent)
    replied = [row for row in ordered if not row.record.reply.error]
    alone = {
        (row.record.item, row.record.query): row.record.reply.answer
        for row in replied
        if row.record.phase == "probe_alone"
    }
    sources = {row.record.reply.answer: row for row in replied if row.record.phase == "probe_prime"}
    primes: dict[str | None, Scored] = {}
    for row in ordered:
        record, reply = row.record, row.record.reply
        if record.phase == "probe_prime":
            primes[record.item] = row
        primed = primes.get(record.primed) if record.phase == phase else None
        if primed and not (reply.error or primed.record.reply.error):
            same = reply.answer == primed.record.reply.answer
            source = primed if same else sources.get(reply.answer)
            yield _ProbeReplies(row, primed, alone.get((record.item, record.query)), source)


def _false_hit(probe: _ProbeReplies) -> FalseHit:
    # A cache that was not empty may have answered from another question's entry.
    source = (probe.primed.record.reply.cache_hit and probe.source) or probe.primed
    asked = probe.asked.item
    assert asked and source.item
    return FalseHit(
        asked=asked.query,
        primed=source.item.query,
        answer=probe.asked.record.reply.answer,
        expected=asked.expected_answer if isinstance(asked.expected_answer, tuple) else None,
    )


def stale_rate(inputs: Inputs) -> Ratio | Missing:
    table = inputs.table
    stale, after = table["stale_s"] >= 0, table["changed"] & table["ok"] & ~table["unscored"]
    if after.any() and not (after & (stale | table["right"])).any():
        return Missing(_("no reply after the change was the old answer or the new one"))
    why = _("no item with an `updated_answer` got a scored reply after the change")
    return Ratio(stale, after, why)


def time_to_fresh(inputs: Inputs) -> float | Missing:
    table, ratio = inputs.table, stale_rate(inputs)
    if isinstance(ratio, Missing):
        return ratio
    if not ratio.bottom.any():
        return Missing(ratio.why_empty)
    stale, fresh = table.where(ratio.bottom & ratio.top), table.where(ratio.bottom & ~ratio.top)
    still_stale = stale.last_start_by_question() > fresh.last_start_by_question()
    if still_stale.any():
        seconds = stale["stale_s"][still_stale[stale["question"]]].max()
        why = N_("an item was still stale when it was last asked, {seconds:.1f} s on")
        return Missing(_(why, seconds=seconds))
    return float(stale["stale_s"].max(initial=0))
