"""Refusal and correctness together: the rules' verdict on one answer."""

from collections.abc import Sequence

from msgspec import Struct

from bench.golden.item import Expected
from bench.scoring.matching import match
from bench.scoring.normalise import clean
from bench.scoring.refusal import detect_refusal


class Verdict(Struct, frozen=True):
    refused: bool
    correct: bool | None  # None when the item has no expected answer
    sure: bool
    reason: str


def judge_answer(
    expected: Expected,
    answer: str,
    query: str = "",
    markers: Sequence[str] = (),
    flag: bool | None = None,
) -> Verdict:
    text = clean(answer)
    refusal = detect_refusal(text, markers)
    refused = refusal.refused if flag is None else flag
    if expected is None:
        return Verdict(refused, refused, refusal.sure, refusal.reason)
    if not isinstance(expected, tuple):
        return Verdict(refused, None, refusal.sure, refusal.reason)
    if refused:
        return Verdict(True, False, refusal.sure, refusal.reason)
    found = match(expected, text, query)
    return Verdict(False, found.found, found.sure, found.reason)
