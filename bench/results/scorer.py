"""What a reader must know about the scorer: its failures, its doubts, and any correction."""

from collections.abc import Collection, Iterator, Sequence

from bench.golden.item import Item
from bench.metrics.configuration_data import ScorerTally
from bench.metrics.registry import define, split_name
from bench.metrics.scorer_error import FEWEST_VERDICTS
from bench.scenario.condition import Condition
from bench.scoring.rules.phrases import read_phrases
from bench.store.summary import MetricSet, Notice, Value
from bench.text.language import N_, _

UNSURE = "unsure_scorer"
UNSURE_REMEDY = N_(
    "To settle it, use a judge with `scoring.sample`, have people label 100 answers with "
    "`goldbench review export`, or shorten the expected answers to key phrases."
)
_WIDE = 0.1  # of the range that the scorer's own error leaves open


def long_answers_warning(items: Sequence[Item]) -> str | None:
    """For a golden set on which a run is likely to bring the warning `unsure_scorer`."""
    expected = [item.expected_answer for item in items if isinstance(item.expected_answer, tuple)]
    long = sum(all(phrase.is_long for phrase in read_phrases(each)) for each in expected)
    if long <= len(expected) / 4:
        return None
    return (
        f"{long:,} of {len(expected):,} expected answers are a sentence or more. The rules are "
        f"unsure of those, so accuracy may be far out ({UNSURE}). {UNSURE_REMEDY}"
    )


def scorer_notices(
    tally: ScorerTally, figures: MetricSet, gated: Collection[str] = ()
) -> Iterator[Notice]:
    """Also withholds the figures of a scorer that gave no verdict at all."""
    if tally.failures and not tally.verdicts:
        _withhold_verdicts(figures)
        message = N_("The scorer gave no verdict on any of {n:,} replies. The first time: {why}")
        yield Notice("scorer_failed", _(message, n=tally.failures, why=tally.why), True)
        return
    if tally.failures:
        message = N_(
            "{scored:,} of {total:,} replies were scored. The scorer reached no verdict on the "
            "rest. The first time: {why}"
        )
        total = tally.verdicts + tally.failures
        yield Notice("unscored", _(message, scored=tally.verdicts, total=total, why=tally.why))
    elif tally.why:
        yield Notice("unscored", _("The scorer left a part undone: {why}", why=tally.why))
    yield from _unsure(figures, gated)
    yield from _corrections(figures, gated)


def _withhold_verdicts(figures: MetricSet) -> None:
    """What is left is the replies that need no scorer, such as marked refusals."""
    for name in list(figures.metrics):
        if (metric := define(name)) and metric.scored:
            for part in (figures.intervals, figures.samples, figures.scorer_error):
                part.pop(name, None)
            figures.sampling_intervals.pop(name, None)
            figures.corrections.pop(name, None)
            missing = Value(None, why_missing=_("the scorer reached no verdict"))
            figures.put(name, missing, sliced=bool(split_name(name)[0]))
    figures.confusion = None


def _unsure(figures: MetricSet, gated: Collection[str]) -> Iterator[Notice]:
    for name in ("accuracy", "faithfulness", "hallucination_rate", *sorted(gated)):
        low, high = figures.scorer_error.get(name, (0, 0))
        if round(high - low, 6) > _WIDE and (metric := define(name)) and metric.unit == "share":
            message = N_(
                "The rules are unsure of so many verdicts that people could put {metric} anywhere "
                "from {low:.0%} to {high:.0%}."
            )
            yield Notice(UNSURE, f"{_(message, metric=name, low=low, high=high)} {UNSURE_REMEDY}")
            return


def _corrections(figures: MetricSet, gated: Collection[str]) -> Iterator[Notice]:
    whole = figures.corrections.get("accuracy")
    if whole and whole.uncorrected is not None:
        message = N_(
            "Quality rates are corrected from a sample of {n:,} verdicts by the judge or function. "
            "Uncorrected, accuracy is {accuracy:.1%}."
        )
        if whole.by == "people":
            message = N_(
                "Quality rates are corrected from a sample of {n:,} verdicts by people. "
                "Uncorrected, accuracy is {accuracy:.1%}."
            )
        text = _(message, n=whole.verdicts, accuracy=whole.uncorrected)
        counts = _("The counts by cause and the listed failures are not corrected.")
        yield Notice("corrected", f"{text} {counts}")
    skipped = [name for name, each in figures.corrections.items() if each.uncorrected is None]
    if whole and "accuracy" in skipped:
        message = N_(
            "Quality rates are not corrected: the sample has {n:,} verdicts here, and it takes "
            "{fewest:,}."
        )
        yield Notice("uncorrected", _(message, n=whole.verdicts, fewest=FEWEST_VERDICTS))
    elif slices := dict.fromkeys(filter(None, (split_name(name)[0] for name in skipped))):
        message = N_("These slices are not corrected, having under {fewest:,} verdicts: {slices}")
        code = "uncorrected_slice" if set(gated).isdisjoint(skipped) else "uncorrected"
        yield Notice(code, _(message, fewest=FEWEST_VERDICTS, slices=" ".join(slices)))


def undecided_slos(
    limits: Sequence[Condition], tally: ScorerTally, figures: MetricSet, seconds: float
) -> Iterator[Notice]:
    """An SLO that the scorer's failures could decide says nothing of the service."""
    if tally.why and (tally.verdicts or not tally.failures):
        slos = [limit.text for limit in limits if _could_go_either_way(limit, figures, seconds)]
        if slos:
            message = N_("Replies without a verdict could decide {slos}. The first time: {why}")
            yield Notice("scorer_failed", _(message, slos="; ".join(slos), why=tally.why), True)


def _could_go_either_way(limit: Condition, figures: MetricSet, seconds: float) -> bool:
    name, metric = limit.metric, define(limit.metric)
    unscored, value = figures.unscored.get(name), figures.metrics.get(name)
    # A retrieval measure is unscored only where the service failed.
    if not (metric and unscored) or metric.name.endswith(("@k", "mrr")):
        return False
    if value is None or metric.unit not in ("share", "per_s"):
        return True
    if metric.unit == "per_s":
        return limit.holds(value) != limit.holds(value + unscored / seconds)
    scored = figures.samples[name]
    low, high = ((value * scored + extra) / (scored + unscored) for extra in (0, unscored))
    return limit.holds(low) != limit.holds(high)
