"""What a cache costs in right answers: false hits, and stale ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from bench.analysis.figures import Measurer
from bench.analysis.intervals import wilson
from bench.analysis.scored import Scored
from bench.analysis.summary import FalseHit, Figures
from bench.analysis.table import Table
from bench.records.record import Phase

FEWEST_PAIRS = 20


def add_probe_figures(figures: Figures, asides: Sequence[Scored]) -> list[FalseHit]:
    false_hits, near_misses = [], 0
    for asked, primed, hit in _probes(asides, "probe_near_miss"):
        assert asked.item and primed.item
        if not asked.score or asked.score.correct is None:
            continue
        near_misses += 1
        if hit and not asked.right:
            expected = asked.item.expected_answer
            false_hits.append(
                FalseHit(
                    asked=asked.item.query,
                    primed=primed.item.query,
                    answer=asked.record.reply.answer,
                    expected=expected if isinstance(expected, tuple) else None,
                )
            )
    remedy = "Give more items `near_misses`: look-alike questions with another answer"
    _put_rate(figures, "false_hit_rate", len(false_hits), near_misses, remedy)

    probed = [hit for _, _, hit in _probes(asides, "probe_paraphrase")]
    told = [hit for hit in probed if hit is not None]
    remedy = "Give more items `paraphrases`"
    if len(probed) >= FEWEST_PAIRS:
        remedy = "The rest get the same reply with or without a cache: set `target.cache.hit`"
    _put_rate(figures, "paraphrase_hit_rate", sum(told), len(told), remedy)
    return false_hits


def _probes(asides: Sequence[Scored], phase: Phase) -> Iterator[tuple[Scored, Scored, bool | None]]:
    """Each probe, the reply that was primed for it, and whether it hit, if that can be told."""
    ordered = sorted(
        (row for row in asides if not row.record.reply.error), key=lambda row: row.record.reply.sent
    )
    alone = {
        (row.record.item, row.record.query): row.record.reply.answer
        for row in ordered
        if row.record.phase == "probe_alone"
    }
    primes: dict[str | None, Scored] = {}
    for row in ordered:
        record = row.record
        if record.phase == "probe_prime":
            primes[record.item] = row
        elif record.phase == phase and (primed := primes.get(record.primed)):
            hit = record.reply.cache_hit
            if hit is None:
                hit = record.reply.answer == primed.record.reply.answer
                unaided = alone.get((record.item, record.query))
                # A paraphrase ought to get the same reply, so that proves a hit only if it would
                # not have got it alone.
                if hit and (unaided == record.reply.answer or (unaided is None and row.right)):
                    hit = None
            yield row, primed, hit


def _put_rate(figures: Figures, name: str, hits: int, pairs: int, remedy: str) -> None:
    Measurer(figures).put(
        name,
        hits / pairs if pairs >= FEWEST_PAIRS else None,
        f"it needs {FEWEST_PAIRS} pairs, and had {pairs}. {remedy}",
        pairs,
        lambda: wilson(hits, pairs),
    )


def add_staleness(figures: Figures, table: Table) -> None:
    put = Measurer(figures).put
    after = table.where(table["changed"] & table["ok"])
    if not len(after):
        why = "no item with an `updated_answer` was answered after the change"
        put("stale_rate", None, why)
        return put("time_to_fresh_s", None, why)
    stale = ~np.isnan(after["stale_s"])
    if not stale.any():
        return put("time_to_fresh_s", 0.0)
    last = np.full((2, len(table.items)), -np.inf)
    np.maximum.at(last, (stale.astype(int), after["question"]), after["start"])
    longest = float(after["stale_s"][stale].max())
    if (last[1] > last[0]).any():
        return put("time_to_fresh_s", None, f"still stale when the run ended, {longest:.1f} s on")
    return put("time_to_fresh_s", longest)
