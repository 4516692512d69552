"""The whole run's verdict, and the warnings that concern all of it."""

from collections.abc import Iterator, Sequence

from bench.errors import ExitCode
from bench.golden.item import Item
from bench.results.scorer import UNSURE, UNSURE_REMEDY
from bench.results.slo import leaked
from bench.store.summary import ConfigurationSummary, Notice, Verdict
from bench.store.trial import Trial
from bench.text.language import N_, _
from bench.text.scripts import is_other_language

_EXIT_CODES: dict[str | None, ExitCode] = {
    "pass": ExitCode.PASS,
    "fail": ExitCode.FAIL,
    "invalid": ExitCode.INVALID,
    "fault": ExitCode.FAULT,
    "interrupted": ExitCode.INTERRUPTED,
}


def exit_code(verdict: Verdict, trials: Sequence[Trial] = ()) -> int:
    """The verdict's code, unless the way that a trial ended has a higher one."""
    outcomes = [verdict, *(trial.ending for trial in trials)]
    return max(_EXIT_CODES.get(outcome, ExitCode.PASS) for outcome in outcomes).value


def decide(
    summaries: Sequence[ConfigurationSummary], trials: Sequence[Trial], require: str
) -> tuple[Verdict, str, int]:
    """The verdict, its reason in a sentence, and the exit code."""
    verdict, reason = _verdict(summaries, require)
    codes = {notice.code for each in summaries for notice in each.warnings}
    if UNSURE in codes and verdict != "invalid":
        unsure = _("The scorer is unsure of many verdicts, so the quality figures may be far out.")
        reason = f"{reason} {unsure} {UNSURE_REMEDY}"
    return verdict, reason, exit_code(verdict, trials)


def _verdict(summaries: Sequence[ConfigurationSummary], require: str) -> tuple[Verdict, str]:
    total = len(summaries)
    flaws = [(each, notice) for each in summaries for notice in each.warnings if notice.invalidates]
    if flaws:
        # What stopped the run says more than the configurations that it never reached.
        summary, notice = min(flaws, key=lambda flaw: flaw[1].code == "not_run")
        if total == 1:
            return "invalid", _("No valid measurement: {cause}", cause=notice.message)
        message = N_("No valid measurement ({name}): {cause}")
        return "invalid", _(message, name=summary.name, cause=notice.message)
    failed = [each for each in summaries if each.verdict == "fail"]
    any_will_do = require == "any" and not any(leaked(each.slos) for each in failed)
    if not failed or (any_will_do and len(failed) < total):
        return "pass", _why_it_passed(summaries)
    broken = "; ".join(dict.fromkeys(s.slo for each in failed for s in each.slos if s.missed))
    if total == 1:
        return "fail", _("Not held: {slos}.", slos=broken)
    message = N_("Not held in {n:,} of {total:,} configurations: {slos}.")
    return "fail", _(message, n=len(failed), total=total, slos=broken)


def _why_it_passed(summaries: Sequence[ConfigurationSummary]) -> str:
    if all(slo.implied for each in summaries for slo in each.slos):
        if any("leaks" in each.metrics for each in summaries):
            return _("The scenario states no SLO, so only the error rate and leaks were judged.")
        return _("The scenario states no SLO, so only the error rate was judged.")
    passed, total = [each for each in summaries if each.verdict == "pass"], len(summaries)
    if len(passed) < total:
        reason = _(
            "Every SLO held in {n:,} of {total:,} configurations. "
            "The scenario asks for any one (`require: any`).",
            n=len(passed),
            total=total,
        )
    elif total > 2:
        reason = _("Every SLO held in all {total:,} configurations.", total=total)
    else:
        reason = _("Every SLO held in both configurations.") if total == 2 else _("Every SLO held.")
    close = [slo.slo for each in passed for slo in each.slos if slo.too_close and not slo.implied]
    if close:
        slos = "; ".join(dict.fromkeys(close))
        reason += " " + _("The sample is too small to be sure of: {slos}.", slos=slos)
    return reason


def golden_notices(
    items: Sequence[Item], markers: Sequence[str] = (), *, answers: bool = True
) -> Iterator[Notice]:
    if any(item.synthetic for item in items):
        return
    refuse = sum(item.must_refuse for item in items)
    graded = refuse + sum(item.answerable for item in items)
    if answers and 3 * refuse < graded:
        message = N_(
            "{n:,} of {total:,} questions must be refused, which is under a third. "
            "With fewer, a service that answers everything shows too low a hallucination rate."
        )
        yield Notice("few_refusals", _(message, n=refuse, total=graded))
    questions = " ".join(item.query for item in items[:200])
    if answers and not markers and is_other_language(questions):
        message = N_(
            "The rules know refusals in English and Chinese only, and the questions are in another "
            "language. Set `scoring.refusal_markers`, or a refusal counts as an answer."
        )
        yield Notice("other_language", _(message))
    if answers and graded < len(items):
        message = N_(
            "{n:,} of {total:,} questions have no expected answer: "
            "they are timed, but never right, wrong or good."
        )
        yield Notice("ungraded", _(message, n=len(items) - graded, total=len(items)))
    if drafts := sum(item.unreviewed for item in items):
        message = N_("{n:,} of {total:,} questions are model-drafted and unreviewed.")
        yield Notice("unreviewed", _(message, n=drafts, total=len(items)))
