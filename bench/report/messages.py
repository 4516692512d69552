"""What a report says below its opening: SLO verdicts, warnings and findings."""

from collections.abc import Collection, Mapping, Sequence

from bench.report.cells import bound_sign
from bench.report.format import number, percent, slo_value, threshold
from bench.report.model import Remark, Tone
from bench.report.names import (
    bracketed,
    labelled,
    numbered,
    sentences,
    slo_label,
    spelled_out,
    stored,
)
from bench.report.scorer import judge_agreement_sentence, usage_sentence
from bench.report.tables import Numbered, by_number, is_close, is_judged
from bench.results.sweeps import FALLING_ACCURACY
from bench.results.warning_codes import RANKS, Rank, rank
from bench.store.summary import Notice, Review, RiskCoverage, SloResult, Summary
from bench.text.escape import one_line
from bench.text.language import N_, _

DECISIVE: tuple[Rank, ...] = ("invalid", "decision")
_RANK_TAGS: dict[Rank, tuple[str, Tone]] = {
    "invalid": (N_("invalid"), "bad"),
    "decision": (N_("warning"), "warn"),
    "note": (N_("note"), ""),
}


def slo_remarks(summary: Summary) -> list[Remark]:
    """One for each SLO, over all the configurations that have it."""
    rows = by_number(summary)
    by_text: dict[tuple[str, bool], dict[int, SloResult]] = {}
    for n, c in rows.items():
        for slo in c.slos:
            by_text.setdefault((slo.slo, slo.implied), {})[n] = slo
    return [_slo_remark(results, rows) for results in by_text.values()]


def _slo_remark(results: dict[int, SloResult], rows: Numbered) -> Remark:
    total = len(rows)
    valid = {n: slo for n, slo in results.items() if is_judged(rows[n], slo)}
    failed = {n: slo for n, slo in valid.items() if not slo.held}
    close = {n: slo for n, slo in valid.items() if is_close(slo)}
    held = {n: slo for n, slo in valid.items() if slo.held and n not in close}
    groups = {_("failed"): failed, _("too close to call"): close, _("held"): held}
    parts = [
        bracketed(_where(outcome, group, total), _values(group, rows, noted=group is not held))
        for outcome, group in groups.items()
        if group
    ]
    void = results.keys() - valid.keys()
    if void:
        parts.append(_where(_("no valid measurement"), void, total))
    first = next(iter(results.values()))
    as_typed = _("{slo} (implied)", slo=first.slo) if first.implied else first.slo
    sentence, title = one_line(labelled(as_typed, _("; ").join(parts))), slo_label(first)
    if failed:
        return Remark(_("FAIL"), "bad", sentence, title)
    if void or close:
        return Remark(_("VOID") if void else _("close"), "warn", sentence, title)
    return Remark(_("ok"), "good", sentence, title)


def _where(outcome: str, numbers: Collection[int], total: int) -> str:
    if total == 1:
        return outcome
    return _("{outcome} in {numbers}", outcome=outcome, numbers=numbered(numbers, total))


def _values(results: dict[int, SloResult], rows: Numbered, *, noted: bool) -> str:
    """The range of the values, and the note of the one that is nearest the limit."""
    measured = [n for n, slo in results.items() if slo.value is not None]
    measured.sort(key=lambda n: results[n].value or 0)
    texts = (
        bound_sign(rows[n], results[n].metric) + slo_value(results[n])
        for n in measured[:1] + measured[-1:]
    )
    ends = list(dict.fromkeys(texts))
    parts = [_("{low} to {high}", low=ends[0], high=ends[1])] if ends[1:] else ends
    notes = {n: slo for n, slo in results.items() if slo.note and noted}
    if notes:
        n = min(notes, key=lambda n: abs((notes[n].value or 0) - notes[n].limit))
        note = stored(notes[n].note or "").rstrip(".。")
        shared = all(slo.note == notes[n].note for slo in results.values())
        parts.append(note if shared else labelled(f"#{n}", note))
    elif len(measured) < len(results):
        parts.append(_("not measured"))
    return _("; ").join(parts)


def warning_remarks(summary: Summary, ranks: Sequence[Rank]) -> list[Remark]:
    by_configuration = {n: c.warnings for n, c in by_number(summary).items()}
    return notice_remarks(summary.warnings, by_configuration, ranks)


def notice_remarks(
    general: Sequence[Notice],
    by_configuration: Mapping[int, Sequence[Notice]],
    ranks: Sequence[Rank],
) -> list[Remark]:
    """The warnings of these ranks, the gravest first.

    A warning that several configurations have is said once, in the words of the first.
    """
    total = len(by_configuration)
    kinds: dict[tuple[str, Rank, int], dict[str, set[int]]] = {}
    for n, notices in by_configuration.items():
        seen: list[str] = []
        for notice in dict.fromkeys(notices):
            # One configuration may have two warnings with the same code, on different things.
            kind = notice.code, rank(notice), seen.count(notice.code)
            kinds.setdefault(kind, {}).setdefault(notice.message, set()).add(n)
            seen.append(notice.code)

    texts = [(rank(notice), spelled_out(notice.message, ())) for notice in dict.fromkeys(general)]
    for (_code, its_rank, _place), messages in kinds.items():
        first, *others = messages
        text = spelled_out(first, ())
        if len(messages[first]) < total:
            text = labelled(numbered(messages[first], total), text)
        if others:
            rest = numbered((n for message in others for n in messages[message]), total)
            text = sentences(text, _("Likewise {numbers}.", numbers=rest))
        texts.append((its_rank, text))
    return [
        Remark(_(_RANK_TAGS[wanted][0]), _RANK_TAGS[wanted][1], text)
        for wanted in RANKS
        for its_rank, text in texts
        if its_rank == wanted and wanted in ranks
    ]


def finding_remarks(summary: Summary) -> list[Remark]:
    """What shows across configurations, and people's review, less what the opening says."""
    remarks = [
        Remark(_("finding"), "", stored(notice.message))
        for notice in summary.findings
        if notice.code != FALLING_ACCURACY
    ]
    if summary.risk_coverage:
        remarks.append(Remark(_("threshold"), "", risk_sentence(summary.risk_coverage)))
    if summary.review:
        remarks.append(Remark(_("review"), "", _review_sentence(summary.review)))
    if summary.scorer_usage:
        remarks.append(Remark(_("scoring"), "", usage_sentence(summary.scorer_usage)))
    return remarks


def risk_sentence(curve: RiskCoverage) -> str:
    area = _(
        "By {signal}, the area under the risk-coverage curve is {area}; lower is better.",
        signal=stored(curve.signal),
        area=number(curve.area),
    )
    if curve.max_hallucination_rate is None:
        return area
    limit = percent(curve.max_hallucination_rate)
    if curve.best and curve.best.threshold is not None:
        choice = _(
            "A threshold of {threshold} gives the most coverage ({coverage}) within a "
            "hallucination rate of {limit}.",
            threshold=threshold(curve.best.threshold),
            coverage=percent(curve.best.coverage),
            limit=limit,
        )
    elif all(point.hallucination_rate is None for point in curve.points):
        choice = _("No question that must be refused was asked, so no threshold can be chosen.")
    else:
        choice = _(
            "No threshold answers anything within a hallucination rate of {limit}.", limit=limit
        )
    return sentences(area, choice)


def _review_sentence(review: Review) -> str:
    parts = [
        _(
            "People judged {count:,} of the replies, and overrode {overridden:,}.",
            count=review.reviewed,
            overridden=review.overridden,
        )
    ]
    if review.agreement is not None:
        share = percent(review.agreement)
        parts.append(_("They agreed with {share} of the scorer's verdicts.", share=share))
    if review.kappa is not None:
        parts.append(
            _("Cohen's kappa, which allows for chance, is {kappa:.2f}.", kappa=review.kappa)
        )
    if review.mean_rating is not None and review.satisfaction is not None:
        parts.append(
            _(
                "Of the ratings ({count:,}), {share} were 4 or 5; the mean is {mean:.1f}.",
                count=review.rated,
                share=percent(review.satisfaction),
                mean=review.mean_rating,
            )
        )
    return sentences(*parts, judge_agreement_sentence(review))
