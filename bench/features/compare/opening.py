"""The top of a comparison: what changed and what to do, in plain sentences."""

from collections.abc import Sequence

from bench.features.compare.result import Comparison, ConfigurationPair, MetricChange
from bench.report.format import quantity
from bench.report.messages import DECISIVE, notice_remarks
from bench.report.model import VERDICT_TONES, Opening, Remark
from bench.report.names import labelled, listed, metric_label, sentences, stored
from bench.report.opening import MOST_SENTENCES
from bench.results.warning_codes import Rank
from bench.text.escape import one_line
from bench.text.language import N_, _, ngettext


def warnings_of(comparison: Comparison, ranks: Sequence[Rank]) -> list[Remark]:
    by_pair = {n: pair.warnings for n, pair in enumerate(comparison.pairs, 1)}
    return notice_remarks(comparison.warnings, by_pair, ranks)


def ranked_metrics(pair: ConfigurationPair) -> dict[str, MetricChange]:
    """Regressions, other changes, then the rest.

    An ungated metric has one k: the deepest that got worse, or else changed, or else was measured.
    """

    def interest(name: str) -> tuple[int, int, str]:
        return ("unclear", "better", "worse").index(pair.metrics[name].change), len(name), name

    kept: dict[str, str] = {}
    for name in sorted(pair.metrics, key=interest):
        change = pair.metrics[name]
        if change.tolerance is not None:
            kept[name] = name
        elif (change.base, change.new) != (None, None):
            kept[name.partition("@")[0]] = name

    def order(name: str) -> tuple[bool, bool, bool]:
        change = pair.metrics[name]
        return not change.regression, change.change == "unclear", change.tolerance is None

    names = sorted((name for name in pair.metrics if name in kept.values()), key=order)
    return {name: pair.metrics[name] for name in names}


def comparison_opening(comparison: Comparison) -> Opening:
    pairs, verdict = comparison.pairs, comparison.verdict
    tested = _(
        "The new run, {new}, was set against the base run, {base}, question by question. A gate "
        "fails it when a metric is clearly worse, by more than the metric's tolerance, or when "
        "too many answers that were always right are now always wrong.",
        new=one_line(comparison.new, 200),
        base=one_line(comparison.base, 200),
    )
    cautions = [*warnings_of(comparison, DECISIVE), *_too_small(comparison)]
    if verdict == "invalid":
        headline = _("These runs cannot be compared, so this is neither a pass nor a fail.")
        advice = _("Remove the cause, then compare again.")
        flaws = warnings_of(comparison, ["invalid"])
        found = [flaw.text for flaw in flaws] or [stored(comparison.reason)]
        cautions = warnings_of(comparison, ["decision"])
        return Opening(verdict, "warn", headline, [tested], found, [advice], cautions)

    changes = [(name, change) for pair in pairs for name, change in ranked_metrics(pair).items()]
    regressed = _labels([(name, c) for name, c in changes if c.regression])
    worse = _labels([(name, c) for name, c in changes if c.change == "worse"])
    better = _labels([(name, c) for name, c in changes if c.change == "better"])
    broken = any(q.change == "worse" for pair in pairs for q in pair.flipped)
    if verdict == "fail":
        headline = _("The new run is worse in: {metrics}.", metrics=regressed)
        if not regressed:
            headline = _broken_headline(pairs)
        advice = _("Do not ship this change until what got worse is mended or accepted.")
    else:
        if worse:
            headline = _("No gate failed, but the new run is worse in: {metrics}.", metrics=worse)
        elif broken:
            headline = _("No gate failed, but some answers that were right are now wrong.")
        elif better:
            headline = _("No gate failed, and the new run is better in: {metrics}.", metrics=better)
        else:
            headline = _("The new run shows no clear change.")
        advice = _("By these gates, the change can ship.")
        if worse or broken:
            advice = _("Look at what got worse before you ship this change.")
        elif cautions:
            advice = _("Read the warnings below before you rely on this pass.")
    found = []
    for pair in sorted(pairs, key=lambda pair: pair.verdict == "pass"):
        if text := _what_changed(pair):
            found.append(labelled(one_line(pair.name, 100), text) if len(pairs) > 1 else text)
    found = found[:MOST_SENTENCES] or [_("No metric changed by more than chance would explain.")]
    qualified = verdict == "pass" and (worse or broken or cautions)
    tone = "warn" if qualified else VERDICT_TONES[verdict]
    return Opening(verdict, tone, headline, [tested], found, [advice], cautions)


def _broken_headline(pairs: Sequence[ConfigurationPair]) -> str:
    gates = [pair.broken for pair in pairs if pair.broken and pair.broken.regression]
    return ngettext(
        "The new run breaks {count:,} of {total:,} questions: it was always right, and is now "
        "always wrong.",
        "The new run breaks {count:,} of {total:,} questions: they were always right, and are now "
        "always wrong.",
        len({id for gate in gates for id in gate.questions}),
        total=max(pair.questions for pair in pairs),
    )


def _too_small(comparison: Comparison) -> list[Remark]:
    gates = dict.fromkeys(name for pair in comparison.pairs for name in pair.too_small)
    if not gates:
        return []
    text = _(
        "The sample is too small to enforce these gates: {gates}. A change beyond their "
        "tolerance could pass unseen, so ask more questions or run for longer.",
        gates=listed([metric_label(name) for name in gates], 12),
    )
    return [Remark(_("warning"), "warn", text)]


def _labels(changes: Sequence[tuple[str, MetricChange]]) -> str:
    return listed(list(dict.fromkeys(metric_label(name) for name, _change in changes)), 3)


def _what_changed(pair: ConfigurationPair) -> str:
    clear = [(name, c) for name, c in ranked_metrics(pair).items() if c.change != "unclear"]
    parts = []
    for name, change in clear[:MOST_SENTENCES]:
        message = N_("{metric} got worse, from {before} to {after}.")
        if change.change == "better":
            message = N_("{metric} got better, from {before} to {after}.")
        before, after = quantity(name, change.base), quantity(name, change.new)
        parts.append(_(message, metric=metric_label(name), before=before, after=after))
    if worse := [one_line(q.id, 40) for q in pair.flipped if q.change == "worse"]:
        parts.append(
            ngettext(
                "Of {total:,} questions, {count:,} that was right is now wrong: {ids}.",
                "Of {total:,} questions, {count:,} that were right are now wrong: {ids}.",
                len(worse),
                total=pair.questions,
                ids=listed(worse),
            )
        )
    if better := sum(q.change == "better" for q in pair.flipped):
        parts.append(
            ngettext(
                "{count:,} question that was wrong is now right.",
                "{count:,} questions that were wrong are now right.",
                better,
            )
        )
    return sentences(*parts)
