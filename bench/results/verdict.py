"""The whole run's verdict, and the warnings that concern all of it."""

from collections.abc import Iterator, Sequence

from bench.golden.item import Item
from bench.store.summary import ConfigurationSummary, Notice, Verdict
from bench.store.trial import Trial

_EXIT_CODES: dict[str | None, int] = {"interrupted": 130, "fault": 4}


def decide(
    summaries: Sequence[ConfigurationSummary], trials: Sequence[Trial], require: str
) -> tuple[Verdict, str, int]:
    """The verdict, its reason in a sentence, and the exit code."""

    def where(summary: ConfigurationSummary) -> str:
        return f" ({summary.name})" if len(summaries) > 1 else ""

    flaws = [(each, notice) for each in summaries for notice in each.warnings if notice.invalidates]
    if flaws:
        summary, notice = min(flaws, key=lambda flaw: flaw[1].code == "not_run")
        code = max((_EXIT_CODES.get(trial.ending, 3) for trial in trials), default=3)
        return "invalid", f"No valid measurement{where(summary)}: {notice.message}", code
    failed = [each for each in summaries if each.verdict == "fail"]
    passed, total = len(summaries) - len(failed), len(summaries)
    if failed and (require == "all" or not passed):
        broken = list(dict.fromkeys(s.slo for each in failed for s in each.slos if not s.held))
        count = f" in {len(failed)} of {total} configurations" if total > 1 else ""
        return "fail", f"Not held{count}: {'; '.join(broken)}.", 1
    if all(slo.implied for each in summaries for slo in each.slos):
        return "pass", "The scenario states no SLO, so only the error rate was judged.", 0
    scope = (
        f" in {passed} of {total}" if failed else " in both" if total == 2 else f" in all {total}"
    )
    reason = f"Every SLO held{f'{scope} configurations' if total > 1 else ''}."
    if failed:
        reason += " The scenario asks for any one (`require: any`)."
    held = [slo for each in summaries if each.verdict == "pass" for slo in each.slos]
    if close := dict.fromkeys(slo.slo for slo in held if slo.too_close and not slo.implied):
        reason += f" The sample is too small to be sure of: {'; '.join(close)}."
    return "pass", reason, 0


def golden_notices(items: Sequence[Item], *, answers: bool = True) -> Iterator[Notice]:
    refuse = sum(item.must_refuse for item in items)
    graded = refuse + sum(item.answerable for item in items)
    if answers and 3 * refuse < graded:
        yield Notice(
            "few_refusals",
            f"{refuse:,} of {graded:,} questions must be refused, which is under a third. "
            "With fewer, a service that answers everything shows too low a hallucination rate.",
        )
    if answers and graded < len(items):
        yield Notice(
            "ungraded",
            f"{len(items) - graded:,} of {len(items):,} questions have no expected answer: "
            "they are timed, but never right, wrong or good.",
        )
    if drafts := sum(item.unreviewed for item in items):
        message = f"{drafts:,} of {len(items):,} questions are model-drafted and unreviewed."
        yield Notice("unreviewed", message)
