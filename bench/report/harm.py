"""The opening's account of how load made answers worse."""

from collections import Counter

from bench.report.format import rough_percent
from bench.report.names import (
    numbered_label,
    rate_text,
    stored,
    users_text,
)
from bench.report.tables import by_number
from bench.results.sweeps import FALLING_ACCURACY
from bench.results.synthetic import GARBLED
from bench.store.summary import ConfigurationSummary, FlipKind, Summary
from bench.text.language import N_, _

_HARM_CAUSES: dict[FlipKind, str] = {
    "contexts_lost": N_("retrieval returns fewer passages, or none"),
    "refused": N_("the service refuses them"),
    "wrong": N_("the service answers them differently"),
    "cut_short": N_("replies are cut short"),
    "other_answer": N_("they get the answer to another question"),
    "failed": N_("requests fail"),
}


def load_of(c: ConfigurationSummary) -> float:
    return c.rate or c.concurrency or 0


def harmed_by_load(summary: Summary) -> list[int]:
    """The configurations whose answers load made worse, from the lightest load."""
    rows = by_number(summary)
    harmed = [n for n, c in rows.items() if c.degradation and c.degradation.beyond_noise]
    return sorted(harmed, key=lambda n: load_of(rows[n]))


def harm_from_load(summary: Summary) -> list[str]:
    rows, harmed = by_number(summary), harmed_by_load(summary)
    if any(notice.code == GARBLED for c in rows.values() for notice in c.warnings):
        return [_("Under load, replies lose a fact that the model finds with no load.")]
    if not harmed:
        return [stored(f.message) for f in summary.findings if f.code == FALLING_ACCURACY]

    def share(n: int) -> float:
        return rows[n].metrics.get("degraded_rate") or 0

    def where(n: int) -> str:
        c = rows[n]
        if set(c.settings) - {"load.rate", "load.concurrency"}:
            return numbered_label(summary, n)
        if c.rate:
            return rate_text(c.rate)
        return users_text(c.concurrency) if c.concurrency else _("this load")

    first, worst = rows[harmed[0]], max(harmed, key=share)
    kinds: Counter[FlipKind] = Counter()
    for flip in first.degradation.flips if first.degradation else ():
        kinds[flip.how] += flip.count
    message = N_("At {load}, {share} of answers that were right go wrong, because {cause}.")
    if len(harmed) > 1 and all(
        (n in harmed) == (load_of(c) >= load_of(first)) for n, c in rows.items()
    ):
        message = N_("From {load}, {share} of answers that were right go wrong, because {cause}.")
    cause = _(_HARM_CAUSES[max(kinds, key=lambda kind: kinds[kind], default="wrong")])
    found = [_(message, load=where(harmed[0]), share=rough_percent(share(harmed[0])), cause=cause)]
    if worst != harmed[0]:
        message = N_("At {load}, {share} of answers that were right go wrong.")
        found.append(_(message, load=where(worst), share=rough_percent(share(worst))))
    return found
