"""Does an answer say what was expected?"""

from collections.abc import Sequence

from msgspec import Struct

from bench.scoring.normalise import tokens


class Match(Struct, frozen=True):
    found: bool
    sure: bool  # False where a judge or a model would be worth asking
    reason: str


def match(expected: Sequence[str], answer: str, query: str = "") -> Match:
    said = f" {' '.join(tokens(answer))} "
    for phrase in expected:
        words = tokens(phrase)
        if words and f" {' '.join(words)} " in said:
            return Match(True, True, f'says "{phrase}"')
    return Match(False, False, "has no expected phrase")
