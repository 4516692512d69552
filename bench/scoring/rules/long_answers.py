"""Does a reply say what an expected sentence or paragraph says?

No reply repeats such an answer, so over a fifth of its words will do. But a reply that keeps the
wording and changes a number, a name or a negation is wrong: see `changes`.
"""

import re
from collections.abc import Sequence, Set
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, groupby, pairwise
from typing import NamedTuple

from bench.scoring.rules.facts import Quantity, agrees
from bench.scoring.rules.passage import FUNCTION_WORDS
from bench.scoring.rules.phrases import STOP_WORDS, ParsedQuestion
from bench.scoring.rules.polarity import DENIALS, OPPOSITE
from bench.scoring.rules.terms import PAUSE, STOP, Term, is_character, read_terms, read_words
from bench.text.normalise import clean, fold
from bench.text.stem import stem

ENOUGH = 0.2  # of the expected answer's content words that the question lacks
BORDERLINE = 0.27  # up to this share, a paragraph on the same subject may pass by chance
CLOSE = 0.75  # from this share on, a reply keeps the wording
HALF = 0.5
_SENTENCE_WORDS = 20  # content words; a longer text is a paragraph
MOST_CLAUSES = 200  # of each text are compared, which bounds the work

_FUNCTION_TERMS = STOP_WORDS | FUNCTION_WORDS | set(map(stem, FUNCTION_WORDS))
_NEGATIONS = DENIALS | set(map(stem, ("nothing", "nobody", "nowhere")))
_CLAUSE_BREAKS = {PAUSE, STOP, stem("because"), "which", "if", stem("unless")}
# "Only for staff" denies it to others, and "not after 30 days" allows it before.
_EXCLUDING = set(read_words("only avoid except 只 仅 除 避"))
_LIMITS = _EXCLUDING | set(read_words("without after before until beyond more over 后 前 超"))
NO_CONTENT = (_FUNCTION_TERMS | _NEGATIONS) - OPPOSITE.keys()
# A capital inside a sentence or a word, or a sentence's first word if it is a subject on its own.
_NAME = re.compile(
    r"(?=[A-Z])(?:(?<=[^\s.!?:|] )\w\w+|\b\w[a-z]*[A-Z]\w*|\b\w+(?= (?:[A-Z]|is |was |has |had )))",
    re.A,
)


class Clause(NamedTuple):
    words: Set[Term]
    negated: bool
    limits: Set[Term] = frozenset()


class LongText:
    """An expected answer or a reply, as its content words in order."""

    def __init__(self, text: str, terms: list[Term]) -> None:
        self._text, self.terms = text, terms
        self.content = list(filterfalse(NO_CONTENT.__contains__, terms))
        self.words = set(self.content)
        self.facts = [term for term in dict.fromkeys(self.content) if not isinstance(term, str)]
        self.denies = not _NEGATIONS.isdisjoint(terms)

    @property
    def may_deny(self) -> bool:
        return self.denies or not _EXCLUDING.isdisjoint(self.terms)

    @cached_property
    def by_character(self) -> bool:
        return any(map(is_character, self.words))

    @cached_property
    def is_paragraph(self) -> bool:
        return in_words(self.words) > _SENTENCE_WORDS

    @cached_property
    def names(self) -> set[Term]:
        return set(read_words(fold(" ".join(_NAME.findall(self._text)))))

    @cached_property
    def clauses(self) -> list[Clause]:
        runs = groupby(self.terms, _CLAUSE_BREAKS.__contains__)
        clauses = [set(run) for is_break, run in runs if not is_break][:MOST_CLAUSES]
        return [
            Clause(terms - NO_CONTENT, not _NEGATIONS.isdisjoint(terms), terms & _LIMITS)
            for terms in clauses
        ]

    def is_negated(self, word: Term) -> bool:
        return self.denies and all(each.negated for each in self.clauses if word in each.words)


def in_words(words: Set[Term]) -> float:
    """In words, of which a Chinese one has about two characters."""
    return len(words) - sum(map(is_character, words)) / 2


@lru_cache(maxsize=4096)
def read_expected(text: str) -> LongText:
    text = clean(text, (text,))
    return LongText(text, read_terms(fold(text)))


def shared_words(expected: LongText, said: Sequence[Term], question: ParsedQuestion) -> float:
    """The share of the expected content words, beyond the question's, that are `said`."""
    new = expected.words - question.asked - _FUNCTION_TERMS
    if not new:
        return 0.0
    held = new.intersection(said)
    if expected.by_character:
        # One Chinese character on its own is chance.
        pairs = set(pairwise(expected.content)).intersection(pairwise(said))
        held = set(filterfalse(is_character, held)) | new.intersection(chain.from_iterable(pairs))
    return len(held) / len(new)


def has_values(expected: LongText, said: Sequence[Term], question: ParsedQuestion) -> bool | None:
    """Whether the reply has one of the values of a sentence that answers "when" or "how much".

    True also if it has every name, to "who" or "where". None in any other case.
    """
    if expected.is_paragraph:
        return None
    if question.asks_for_fact and (values := set(expected.facts) - question.asked):
        return not values.isdisjoint(said)
    names = (expected.names & expected.words) - question.asked if question.asks_for_name else set()
    return True if names and names.issubset(said) else None


def lacks_negation(expected: LongText, reply: LongText, share: float) -> bool:
    """A reply with no negation may skip a sentence's denial only if it has most of the rest."""
    if not expected.denies or expected.is_paragraph or reply.may_deny:
        return False
    return share <= HALF or all(clause.negated for clause in expected.clauses)


def in_expected_terms(expected: LongText, reply: LongText) -> list[Term]:
    """The reply's content words, with each value written as the expected one that it equals."""
    same: dict[Term, Term] = {
        said: wanted
        for wanted in expected.facts
        for said in reply.facts
        if agrees(wanted, said) or _is_rounded(wanted, said)
    }
    same |= {wanted: wanted for wanted in expected.facts if wanted in reply.words}
    return list(map(same.get, reply.content, reply.content)) if same else reply.content


def _is_rounded(one: Term, other: Term) -> bool:
    """Whether one amount is the other to three digits or more: $8.74 billion, $8,738 million."""
    if not isinstance(one, Quantity) or not isinstance(other, Quantity):
        return False
    if one.measure != other.measure or one.is_year or one.low != one.high:
        return False
    digits = min(len(each.low.normalize().as_tuple().digits) for each in (one, other))
    return digits >= 3 and f"{one.low:.{digits - 1}e}" == f"{other.low:.{digits - 1}e}"
