"""What a cache costs in right answers: false hits, and stale ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.metrics.intervals import wilson
from bench.metrics.measure import Measurer
from bench.metrics.table import RequestTable
from bench.scoring.stage import Scored
from bench.store.record import Phase
from bench.store.summary import FalseHit, MetricSet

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


def add_probe_figures(figures: MetricSet, uncounted: Sequence[Scored]) -> list[FalseHit]:
    near, reworded = (list(_probes(uncounted, p)) for p in ("probe_near_miss", "probe_paraphrase"))
    hits = [probe for probe in near if probe.hit and not probe.had_own_entry]
    wrong = [probe for probe in hits if probe.asked.score and probe.asked.score.correct is False]
    unscored = sum(not probe.asked.right for probe in hits) - len(wrong)
    told = [probe.hit for probe in reworded if probe.hit is not None]

    spoilt = blind = ""
    if (held := sum(probe.had_own_entry for probe in near)) > _MOST_UNTOLD * len(near):
        spoilt = (
            f"the cache already held {held} of {len(near)} look-alike questions. "
            "Give `target.cache.reset` a call that empties it"
        )
    if (untold := len(reworded) - len(told)) > _MOST_UNTOLD * len(reworded):
        blind = (
            f"{untold} of {len(reworded)} paraphrases may get the same reply with or without a "
            "cache. Set `target.cache.hit` to a signal that tells misses too"
        )
    remedy = "`near_misses`: look-alike questions with another answer"
    _put_rate(figures, "false_hit_rate", len(wrong), len(near) - unscored, remedy, spoilt)
    _put_rate(
        figures, "paraphrase_hit_rate", sum(told), len(told), "`paraphrases`", spoilt or blind
    )
    if unscored:
        figures.unscored["false_hit_rate"] = unscored
    return [_false_hit(probe) for probe in wrong]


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


def _put_rate(figures: MetricSet, name: str, hits: int, pairs: int, more: str, flaw: str) -> None:
    Measurer(figures).put(
        name,
        hits / pairs if pairs >= FEWEST_PAIRS and not flaw else None,
        flaw or f"it needs {FEWEST_PAIRS} pairs, and had {pairs}. Give more items {more}",
        pairs,
        lambda: wilson(hits, pairs),
    )


def add_staleness(figures: MetricSet, table: RequestTable) -> None:
    put = Measurer(figures).put
    after = table.where(table["changed"] & table["ok"] & ~table["unscored"])
    if not len(after):
        why = "no item with an `updated_answer` got a scored reply after the change"
        put("stale_rate", None, why)
        return put("time_to_fresh_s", None, why)
    stale = ~np.isnan(after["stale_s"])
    if not (stale | after["right"]).any():
        why = "no reply after the change was the old answer or the new one"
        figures.intervals.pop("stale_rate", None)
        put("stale_rate", None, why)
        return put("time_to_fresh_s", None, why)
    last = np.full((2, len(table.items)), -np.inf)
    np.maximum.at(last, (stale.astype(int), after["question"]), after["start"])
    longest = float(after["stale_s"][stale].max(initial=0))
    if (lasting := (last[1] > last[0])[after["question"]] & stale).any():
        seconds = after["stale_s"][lasting].max()
        why = f"an item was still stale when it was last asked, {seconds:.1f} s on"
        return put("time_to_fresh_s", None, why)
    return put("time_to_fresh_s", longest)
