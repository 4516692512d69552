"""Sentences on what a judge or a function cost, and how well a judge agrees with people."""

from bench.store.score import ScorerUsage
from bench.store.summary import Review
from bench.text.language import _, ngettext


def usage_sentence(usage: ScorerUsage) -> str:
    parts = [ngettext("Scoring took {count:,} call.", "Scoring took {count:,} calls.", usage.calls)]
    if usage.input_tokens or usage.output_tokens:
        tokens = {"sent": usage.input_tokens or 0, "received": usage.output_tokens or 0}
        parts.append(_("They used {sent:,} input and {received:,} output tokens.", **tokens))
    if usage.cost is not None:
        parts.append(_("At the judge's prices, they cost {cost:,.4f}.", cost=usage.cost))
    return " ".join(parts)


def judge_agreement_sentence(review: Review) -> str:
    """Empty where no answer has a verdict from both."""
    if review.judge_agreement is None:
        return ""
    text = _(
        "People agreed with the judge on {share:.0%} of the {n:,} answers that both saw.",
        share=review.judge_agreement,
        n=review.judged,
    )
    if review.judge_kappa is None:
        return text
    return text + " " + _("Cohen's kappa is {kappa:.2f}.", kappa=review.judge_kappa)
