"""Refusal and correctness together: the rules' verdict on one answer."""

from collections.abc import Sequence

from msgspec import Struct

from bench.golden.item import Expected
from bench.scoring.rules.error_rates import ErrorClass
from bench.scoring.rules.matching import match_cleaned
from bench.scoring.rules.refusal import Refusal, marked_refusal, worded_refusal
from bench.scoring.rules.refusal_wording import declines
from bench.text.language import _
from bench.text.normalise import clean, fold
from bench.text.scripts import is_other_language


class AnswerVerdict(Struct, frozen=True):
    refused: bool
    correct: bool | None  # None when the item has no expected answer
    sure: bool
    reason: str
    error_class: ErrorClass = ""


def assess_answer(
    expected: Expected,
    answer: str,
    query: str = "",
    markers: Sequence[str] = (),
    flag: bool | None = None,
) -> AnswerVerdict:
    """`flag` is the service's own word on whether it refused. Only a marker overrules it."""
    if flag:
        return _without_match(
            expected, Refusal(True, True, _("the service flagged it as a refusal"))
        )
    if marked := marked_refusal(answer, markers):
        return _without_match(expected, marked)
    text = clean(answer, expected if isinstance(expected, tuple) else ())
    if not text.strip(" \t\r\n.。…-\u200b\ufeff"):
        is_scored = expected is None or isinstance(expected, tuple)
        return AnswerVerdict(flag is None, False if is_scored else None, True, _("is empty"))
    folded = fold(text)
    refusal, rest = worded_refusal(text, query, folded)
    if flag is False:
        refusal = Refusal(False, True, _("the service flagged it as an answer"))
    could_miss = expected is None and flag is None and not markers and not refusal.refused
    if could_miss and is_other_language(text):
        reason = _("is in a language whose refusals need `scoring.refusal_markers`")
        return AnswerVerdict(False, False, False, reason, "other language")
    if not isinstance(expected, tuple):
        return _without_match(expected, refusal)
    # Words inside "I don't know whether it is 2 years" are not claimed, unless it is the expected
    # answer itself that sounds like a refusal.
    if rest is not text and not any(declines(fold(phrase)) for phrase in expected):
        text, folded = rest, fold(rest)
    found = match_cleaned(expected, text, folded, query)
    is_clear = found.sure or found.error_class == "close wording"
    if refusal.refused and not (found.found and is_clear):
        return _without_match(expected, refusal)
    sure = found.sure and not refusal.refused
    return AnswerVerdict(False, found.found, sure, found.reason, found.error_class)


def _without_match(expected: Expected, refusal: Refusal) -> AnswerVerdict:
    correct = refusal.refused if expected is None else False if expected else None
    error_class: ErrorClass = "" if refusal.sure else "refusal"
    return AnswerVerdict(refusal.refused, correct, refusal.sure, refusal.reason, error_class)
