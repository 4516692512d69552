"""What a report says in words: SLO verdicts, warnings and advice."""

from bench.report.format import counted, number, percent, slo_value, threshold
from bench.report.model import Remark, Tone
from bench.report.names import labels, numbered
from bench.report.tables import by_number, is_close
from bench.store.summary import Notice, RiskCoverage, SloResult, Summary, Verdict
from bench.text.escape import one_line

VERDICT_TONES: dict[Verdict, Tone] = {"pass": "good", "fail": "bad", "invalid": "warn"}


def slo_lines(summary: Summary) -> list[Remark]:
    """A line for each SLO, over all the configurations that have it."""
    total = len(summary.configurations)
    invalid = {n for n, c in by_number(summary).items() if c.verdict == "invalid"}
    by_text: dict[str, dict[int, SloResult]] = {}
    for n, c in by_number(summary).items():
        for slo in c.slos:
            by_text.setdefault(slo.slo + (" (implied)" if slo.implied else ""), {})[n] = slo

    lines = []
    for text, results in by_text.items():
        valid = {n: slo for n, slo in results.items() if n not in invalid}
        failed = {n: slo for n, slo in valid.items() if not slo.held}
        close = {n: slo for n, slo in valid.items() if is_close(slo)}
        held = {n: slo for n, slo in valid.items() if slo.held and n not in close}
        groups = {"failed": failed, "too close to call": close, "held": held}
        parts = [_outcome(word, group, total) for word, group in groups.items() if group]
        if void := results.keys() - valid.keys():
            parts.append(f"no valid measurement{_where(set(void), total)}")
        sentence = one_line(f"{text}: {'; '.join(parts)}")
        if failed:
            lines.append(Remark("FAIL", "bad", sentence))
        elif void or close:
            lines.append(Remark("VOID" if void else "close", "warn", sentence))
        else:
            lines.append(Remark("ok", "good", sentence))
    return lines


def _where(numbers: set[int], total: int) -> str:
    return f" in {numbered(numbers, total)}" if total > 1 else ""


def _outcome(word: str, results: dict[int, SloResult], total: int) -> str:
    ordered = sorted(results.values(), key=lambda slo: (slo.value is None, slo.value))
    measured = [slo for slo in ordered if slo.value is not None]
    values = " to ".join(dict.fromkeys(map(slo_value, measured[:1] + measured[-1:])))
    if len(measured) < len(ordered):
        values += ", or not measured" if values else "not measured"
    # Notes differ in their figures. The one nearest the limit is the hardest to settle.
    noted = {n: slo for n, slo in results.items() if slo.note and word != "held"}
    if noted:
        n = min(noted, key=lambda n: abs((noted[n].value or 0) - noted[n].limit))
        shared = all(slo.note == noted[n].note for slo in results.values())
        note = (noted[n].note or "").removeprefix("not measured: ").rstrip(".")
        values += f"; {note}" if shared else f"; #{n}: {note}"
    return f"{word}{_where(set(results), total)} ({values})"


def warning_lines(summary: Summary) -> list[Remark]:
    """Those that void a result come first. One kind of warning is said once."""
    total = len(summary.configurations)
    by_kind: dict[tuple[str, bool], dict[str, set[int]]] = {}
    for n, c in by_number(summary).items():
        for notice in c.warnings:
            messages = by_kind.setdefault((notice.code, notice.invalidates), {})
            messages.setdefault(notice.message, set()).add(n)

    notices = list(summary.warnings)
    for (code, invalidates), messages in by_kind.items():
        # Messages that differ only in their figures are one warning.
        alike: dict[str, list[str]] = {}
        for message in messages:
            alike.setdefault("".join(filter(str.isalpha, message)), []).append(message)
        for first, *others in alike.values():
            text = f"{numbered(messages[first], total)}: {first}" if total > 1 else first
            if rest := {n for message in others for n in messages[message]}:
                text += f" Likewise {numbered(rest, total)}."
            notices.append(Notice(code, text, invalidates))
    return notice_lines(notices)


def notice_lines(notices: list[Notice]) -> list[Remark]:
    return [
        Remark("invalid", "bad", one_line(notice.message))
        if notice.invalidates
        else Remark("warning", "warn", one_line(notice.message))
        for notice in sorted(notices, key=lambda notice: not notice.invalidates)
    ]


def advice_lines(summary: Summary) -> list[Remark]:
    """The recommendation, what shows across configurations, and people's review."""
    total = len(summary.configurations)
    numbers = {c.name: n for n, c in by_number(summary).items()}
    described = labels(summary.configurations)
    lines = []

    declined: dict[str, set[int]] = {}
    for choice in summary.recommendations:
        among = {numbers[name] for name in choice.among}
        if choice.name is None:
            declined.setdefault(choice.reason, set()).update(among)
            continue
        n = numbers[choice.name]
        scope = f" of {numbered(among, total)}" if len(among) < total else ""
        text = f"#{n} ({described[n - 1]}){scope}: {choice.reason}"
        if choice.tied_with:
            text += f" Tied with {numbered((numbers[name] for name in choice.tied_with), total)}."
        lines.append(Remark("choose", "good", one_line(text)))
    for reason, among in declined.items():
        scope = f"{numbered(among, total)}: " if len(among) < total else ""
        lines.append(Remark("no choice", "", one_line(scope + reason)))

    lines += [Remark("finding", "", one_line(notice.message)) for notice in summary.findings]
    if summary.risk_coverage:
        lines.append(Remark("threshold", "", risk_sentence(summary.risk_coverage)))
    return lines + _review_lines(summary)


def risk_sentence(curve: RiskCoverage) -> str:
    text = f"By {curve.signal}, the area under the risk-coverage curve is {number(curve.area)}."
    if curve.max_hallucination_rate is not None:
        limit = f"a hallucination rate of {percent(curve.max_hallucination_rate)}"
        if curve.best and curve.best.threshold is not None:
            text += (
                f" A threshold of {threshold(curve.best.threshold)} gives the most coverage"
                f" ({percent(curve.best.coverage)}) within {limit}."
            )
        elif all(point.hallucination_rate is None for point in curve.points):
            text += " No question that must be refused was asked, so no threshold can be chosen."
        else:
            text += f" No threshold answers anything within {limit}."
    return one_line(text)


def _review_lines(summary: Summary) -> list[Remark]:
    if not (review := summary.review):
        return []
    text = f"People judged {review.reviewed:,} of the replies, and overrode {review.overridden:,}."
    if review.agreement is not None:
        kappa = "" if review.kappa is None else f" (kappa {review.kappa:.2f})"
        text += f" They agreed with {percent(review.agreement)} of the scorer's verdicts{kappa}."
    if review.mean_rating is not None and review.satisfaction is not None:
        text += (
            f" Of {counted(review.rated, 'rating')}, {percent(review.satisfaction)} were 4 or 5;"
            f" the mean is {review.mean_rating:.1f}."
        )
    return [Remark("review", "", text)]
