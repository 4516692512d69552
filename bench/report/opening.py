"""The top of a run's report: the answer, what was found and what to do, in plain sentences."""

from collections.abc import Sequence

from bench.metrics.registry import METRICS, is_quality
from bench.report.format import number, percent, quantity, rough_percent, slo_value
from bench.report.harm import harm_from_load, harmed_by_load, load_of
from bench.report.messages import DECISIVE, warning_remarks
from bench.report.model import VERDICT_TONES, Opening, Topic
from bench.report.names import (
    listed,
    metric_label,
    numbered_label,
    sentences,
    slo_label,
    spelled_out,
    stored,
)
from bench.report.tables import by_number, is_close, shown_names
from bench.report.tested import what_was_tested
from bench.results.slo import leaked
from bench.results.warning_codes import WARNINGS
from bench.store.score import Cause
from bench.store.summary import ConfigurationSummary, Recommendation, SloResult, Summary
from bench.text.escape import one_line
from bench.text.language import N_, _, current_language, ngettext, translate

MOST_SENTENCES = 4  # of one kind

_MAIN_CAUSES: dict[Cause, str] = {
    "not_retrieved": N_("Most often, the passage with the answer was not retrieved."),
    "answered_wrongly": N_("Most often, the right passage was retrieved but the answer was wrong."),
    "refused_wrongly": N_("Most often, the right passage was retrieved but the service refused."),
    "wrong": N_("Most often, the answer was not the expected one."),
    "refused": N_("Most often, the service refused a question that has an answer."),
    "should_have_refused": N_("Most often, the service answered what it should have refused."),
    "request_failed": N_("Most often, the request failed."),
}


def opening_of(summary: Summary, topics: Sequence[Topic] = ()) -> Opening:
    """A feature's own opening, or else that of a plain run."""
    for topic in topics:
        if topic.opening:
            return topic.opening
    cautions = warning_remarks(summary, DECISIVE)
    tested = [text] if (text := what_was_tested(summary)) else []
    if summary.verdict == "invalid":
        headline = _("This run gave no valid measurement, so it is neither a pass nor a fail.")
        flaws = warning_remarks(summary, ["invalid"])
        found = [flaw.text for flaw in flaws] or [stored(summary.reason)]
        cautions = warning_remarks(summary, ["decision"])
        return Opening("invalid", "warn", headline, tested, found, remedies(summary), cautions)

    harm, choices = harm_from_load(summary), _choices(summary)
    unchecked = _unchecked_wrong_share(summary)
    if summary.verdict == "pass" and choices:
        headline = _choice_headline(summary, choices[-1])
    elif summary.verdict == "pass" and harm:
        headline = harm.pop(0)
    else:
        headline = _slo_headline(summary)
        if summary.verdict == "pass" and unchecked:
            message = N_("But up to {share} of answers were wrong, which no objective checks.")
            if len(summary.configurations) == 1:
                message = N_("But {share} of answers were wrong, which no objective checks.")
            headline = sentences(headline, _(message, share=rough_percent(unchecked)))
    found = [
        sentences(*harm),
        *_reasons_for_choices(summary),
        *_broken_slos(summary),
        _figures(summary),
    ]
    qualified = (
        cautions or harm_from_load(summary) or (_failed(summary) and not choices) or unchecked
    )
    tone = "warn" if summary.verdict == "pass" and qualified else VERDICT_TONES[summary.verdict]
    found = [text for text in found if text]
    return Opening(summary.verdict, tone, headline, tested, found, _advice(summary), cautions)


def remedies(summary: Summary) -> list[str]:
    """What to do about an invalid run."""
    notices = [*summary.warnings, *(w for c in summary.configurations for w in c.warnings)]
    codes = [notice.code for notice in notices if notice.invalidates and notice.code in WARNINGS]
    steps = dict.fromkeys(translate(WARNINGS[code].remedy) for code in codes)
    return [sentences(_("Do not decide anything from these figures."), *steps)]


def by_interest(summary: Summary) -> list[int]:
    """Configurations in the order in which a reader asks about them.

    After a pass the chosen setting is first. Then come those that went worst, or else had the
    heaviest load.
    """
    rows = by_number(summary)
    chosen = _choices(summary) if summary.verdict == "pass" else []

    def interest(n: int) -> tuple[bool, bool, bool, float, float]:
        c = rows[n]
        slowness = c.metrics.get("latency_ms.p95") or 0
        return n in chosen, c.verdict == "invalid", c.verdict == "fail", load_of(c), slowness

    return sorted(rows, key=interest, reverse=True)


def _failed(summary: Summary) -> list[int]:
    return [n for n, c in by_number(summary).items() if c.verdict == "fail"]


def _choices(summary: Summary) -> list[int]:
    """The recommended configurations, from the lightest load to the heaviest."""
    chosen = {choice.name for choice in summary.recommendations}
    rows = by_number(summary)
    return sorted((n for n, c in rows.items() if c.name in chosen), key=lambda n: load_of(rows[n]))


def _slos(summary: Summary) -> list[SloResult]:
    return [slo for c in summary.configurations for slo in c.slos]


def _unchecked_wrong_share(summary: Summary) -> float:
    """The worst share of wrong answers, or 0 if some SLO is on quality."""
    if any(is_quality(slo.metric) for slo in _slos(summary)):
        return 0
    accuracies = (c.metrics.get("accuracy") for c in summary.configurations)
    return max((1 - accuracy for accuracy in accuracies if accuracy is not None), default=0)


def _slo_headline(summary: Summary) -> str:
    slos, failed, total = _slos(summary), len(_failed(summary)), len(summary.configurations)
    if leaked(slos):
        return _("One user got another user's data.")
    if summary.verdict == "fail":
        broken = list(dict.fromkeys(metric_label(slo.metric) for slo in slos if slo.missed))
        return ngettext(
            "The service missed its objective for: {metrics}.",
            "The service missed its objectives for: {metrics}.",
            len(broken),
            metrics=listed(broken, MOST_SENTENCES),
        )
    if all(slo.implied for slo in slos) and not failed:
        return _("The service ran without too many errors. No other objective was set.")
    if failed:
        message = N_("Only {count:,} of the {total:,} configurations met every objective.")
        return _(message, count=total - failed, total=total)
    return _("The service met every objective.")


def _broken_slos(summary: Summary) -> list[str]:
    """A sentence for each SLO that broke, with the value that is furthest from its limit."""
    by_text: dict[str, list[tuple[int, SloResult]]] = {}
    for n, c in by_number(summary).items():
        for slo in c.slos:
            if not slo.held:
                by_text.setdefault(slo.slo, []).append((n, slo))
    found = []
    for results in list(by_text.values())[:MOST_SENTENCES]:
        n, slo = max(
            results, key=lambda r: -1 if r[1].value is None else abs(r[1].value - r[1].limit)
        )
        if slo.value is None or slo.note:
            message = N_("The objective '{objective}' could not be shown to hold: {note}.")
        elif len(summary.configurations) == 1:
            message = N_("The objective '{objective}' was missed: it came to {value}.")
        else:
            message = N_(
                "The objective '{objective}' was missed in {count:,} of {total:,} configurations. "
                "At worst it came to {value}, with {where}."
            )
        note = stored(slo.note or "").rstrip(".")
        where = numbered_label(summary, n)
        found.append(
            _(
                message,
                objective=slo_label(slo),
                value=slo_value(slo),
                note=note,
                where=where,
                count=len(results),
                total=len(summary.configurations),
            )
        )
    return found


def _advice_sentence(choice: Recommendation) -> str:
    """In English, a plain word such as accuracy needs no spelling out."""
    english = current_language() == "en"
    names = [choice.speed_metric, choice.quality_metric]
    return spelled_out(choice.advice or "", (), [n for n in names if not (english and n.isalpha())])


def _choice_headline(summary: Summary, n: int) -> str:
    choice = next(c for c in summary.recommendations if c.name == by_number(summary)[n].name)
    return _advice_sentence(choice) or _(
        "Choose {configuration}.", configuration=numbered_label(summary, n)
    )


def _reasons_for_choices(summary: Summary) -> list[str]:
    numbers = {c.name: n for n, c in by_number(summary).items()}
    found = []
    for choice in summary.recommendations:
        metrics = choice.speed_metric, choice.quality_metric
        reason = spelled_out(choice.reason, _slos(summary), metrics)
        if choice.name is None:
            found.append(sentences(_("No setting can be recommended."), reason))
            continue
        name = numbered_label(summary, numbers[choice.name])
        parts = [_("The recommended setting is {configuration}.", configuration=name), reason]
        if summary.verdict != "pass" or numbers[choice.name] != _choices(summary)[-1]:
            parts.insert(1, _advice_sentence(choice))  # or else it is the headline
        if choice.tied_with:
            others = listed(
                [numbered_label(summary, numbers[each]) for each in choice.tied_with], 3
            )
            parts.append(_("It is tied with {configurations}.", configurations=others))
        found.append(sentences(*parts))
    return list(dict.fromkeys(found))[-MOST_SENTENCES:]


def _figures(summary: Summary) -> str:
    """Speed and quality in the configuration of most interest, and the worst answers elsewhere."""
    rows = by_number(summary)
    if not rows:
        return ""
    n = by_interest(summary)[0]
    if len(rows) == 1:
        return speed_and_quality(rows[n])
    lead = _("These are the figures for {configuration}.", configuration=numbered_label(summary, n))
    parts = [lead, speed_and_quality(rows[n])]
    accuracies = {m: a for m, c in rows.items() if (a := c.metrics.get("accuracy")) is not None}
    worst = min(accuracies, key=lambda m: accuracies[m], default=n)
    # The scorer's own error is the same in both, so it does not blur their difference.
    if accuracies.get(worst, 1) < (rows[n].sampling_interval("accuracy") or (0, 1))[0]:
        message = N_("Answers were worst with {configuration}, where {share} were wrong.")
        share = rough_percent(1 - accuracies[worst])
        parts.append(_(message, configuration=numbered_label(summary, worst), share=share))
    return sentences(*parts)


def speed_and_quality(c: ConfigurationSummary) -> str:
    parts = []
    qps, p95, ttft = (c.metrics.get(name) for name in ("qps", "latency_ms.p95", "ttft_ms.p50"))
    if qps is not None and p95 is not None:
        parts.append(
            _(
                "The service gave {rate} replies a second, and 95% of them were complete within "
                "{time} (the 95th percentile, or P95).",
                rate=number(qps),
                time=quantity("latency_ms.p95", p95),
            )
        )
    if c.streamed and ttft is not None:
        message = N_("Half of them began within {time} (the median time to first token, or TTFT).")
        parts.append(_(message, time=quantity("ttft_ms.p50", ttft)))
    if failed := c.metrics.get("error_rate"):
        kind = one_line(c.errors[0].kind, 40) if c.errors else _("error")
        message = N_("{share} of requests failed, most often with `{kind}`.")
        parts.append(_(message, share=percent(failed), kind=kind))
    if (accuracy := c.metrics.get("accuracy")) is not None:
        parts.append(_wrong_answers(1 - accuracy))
        if c.causes:
            parts.append(_(_MAIN_CAUSES[max(c.causes, key=lambda cause: c.causes[cause])]))
    recalls = ["ann_recall@k"] if accuracy is not None else ["ann_recall@k", "recall@k"]
    for name in (name for row in recalls for name in shown_names(METRICS[row], {1: c})):
        value = quantity(name, c.metrics[name])
        parts.append(_("{metric} was {value}.", metric=metric_label(name), value=value))
    return sentences(*parts)


def _wrong_answers(share: float) -> str:
    if share <= 0:
        return _("No answer was wrong.")
    if share > 0.2:  # from here, "1 in N" would round too coarsely
        return _("{share} of answers were wrong.", share=rough_percent(share))
    return _("About 1 answer in {count:,} was wrong.", count=round(1 / share))


def _advice(summary: Summary) -> list[str]:
    rows, slos, choices = by_number(summary), _slos(summary), _choices(summary)
    harmed = harmed_by_load(summary)
    sound = [n for n, c in rows.items() if c.verdict == "pass" and n not in harmed]
    if choices:
        first = _("Use {configuration}.", configuration=numbered_label(summary, choices[-1]))
    elif sound and len(sound) < len(rows):
        best = numbered_label(summary, max(sound, key=lambda n: load_of(rows[n])))
        message = N_("Keep to what held, such as {configuration}, until the service is improved.")
        first = _(message, configuration=best)
    elif harm_from_load(summary):
        first = _("Lower the load, or find out why it harms the answers, before you launch.")
    elif summary.verdict == "fail":
        first = _advice_on_failure([slo for slo in slos if slo.missed])
    elif warning_remarks(summary, DECISIVE):
        first = _("Read the warnings below before you rely on this pass.")
    else:
        first = _("By these objectives, the service is ready for this load.")
    parts = [first]
    held = [slo for n in choices[-1:] or sound for slo in rows[n].slos]
    parts.append(too_close_advice(held))
    if leaked(slos):
        parts = [
            _("Do not launch yet. Find the state that users share, such as a cache or a memory.")
        ]
    elif all(slo.implied for slo in slos):
        parts = [_("Set objectives under `slo`, such as `accuracy >= 90%`, to get a real verdict.")]
    elif _unchecked_wrong_share(summary):
        parts.append(_("No objective checks the answers, so add one such as `accuracy >= 90%`."))
    return [sentences(*parts)]


def too_close_advice(slos: Sequence[SloResult]) -> str:
    close = list(dict.fromkeys(metric_label(slo.metric) for slo in slos if is_close(slo)))
    if not close:
        return ""
    message = N_("Test with more questions or for longer to be sure of: {metrics}.")
    return _(message, metrics=listed(close, MOST_SENTENCES))


def _advice_on_failure(broken: Sequence[SloResult]) -> str:
    if all(slo.value is None or slo.note for slo in broken):
        return _("Make sure that every objective can be measured, then run the test again.")
    if any(slo.metric == "error_rate" for slo in broken):
        return _("Do not launch yet. Find out why requests fail, then run the test again.")
    if any(is_quality(slo.metric) for slo in broken):
        return _("Do not launch yet. Mend the most common wrong answers, then run the test again.")
    return _("Do not launch at this load. `goldbench capacity` finds the load that holds.")
