"""Does a reply say what an expected sentence or paragraph says?

No reply repeats such an answer, so over a fifth of its words will do. But a reply that keeps the
wording and changes a number, a name or a negation is wrong, however many words it shares.
"""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

from bench.scoring.rules.facts import Quantity, agrees, is_rival
from bench.scoring.rules.passage import FUNCTION_WORDS
from bench.scoring.rules.phrases import STOP_WORDS, ParsedQuestion
from bench.scoring.rules.polarity import DENIALS, OPPOSITE
from bench.scoring.rules.terms import PAUSE, STOP, Term, is_character, read_terms, read_words
from bench.text.language import _
from bench.text.normalise import clean, fold
from bench.text.stem import stem

ENOUGH = 0.2  # of the expected answer's content words that the question lacks
BORDERLINE = 0.27  # up to this share, a paragraph on the same subject may pass by chance
CLOSE = 0.75  # from this share on, a reply keeps the wording
_MOSTLY = 0.65  # of all its content words
_SENTENCE_WORDS = 20  # content words; a longer text is a paragraph
_MOST_CLAUSES = 200  # of each text are compared, which bounds the work

_FUNCTION_TERMS = STOP_WORDS | FUNCTION_WORDS | set(map(stem, FUNCTION_WORDS))
_NEGATIONS = DENIALS | set(map(stem, ("nothing", "nobody", "nowhere")))
_CLAUSE_BREAKS = {PAUSE, STOP, stem("because"), "which", "if", stem("unless")}
_NO_CONTENT = (_FUNCTION_TERMS | _NEGATIONS) - OPPOSITE.keys()
# A capital inside a sentence or a word, or a sentence's first word if it is a subject on its own.
_NAME = re.compile(
    r"(?=[A-Z])(?:(?<=[^\s.!?:|] )\w\w+|\b\w[a-z]*[A-Z]\w*|\b\w+(?= (?:[A-Z]|is |was |has |had )))",
    re.A,
)


class LongText:
    """An expected answer or a reply, as its content words in order."""

    def __init__(self, text: str, folded: str) -> None:
        self._text = text
        self.terms = read_terms(folded)
        self.content = [term for term in self.terms if term not in _NO_CONTENT]
        self.words = set(self.content)
        self.facts = [term for term in dict.fromkeys(self.content) if not isinstance(term, str)]
        self.denies = not _NEGATIONS.isdisjoint(self.terms)

    @cached_property
    def is_paragraph(self) -> bool:
        return len(self.words) - sum(map(is_character, self.words)) / 2 > _SENTENCE_WORDS

    @cached_property
    def names(self) -> set[Term]:
        return set(read_words(fold(" ".join(_NAME.findall(self._text)))))

    @cached_property
    def clauses(self) -> list[tuple[set[Term], bool]]:
        """Each clause's content words, and whether it is negated."""
        runs = groupby(self.terms, _CLAUSE_BREAKS.__contains__)
        clauses = [set(run) for is_break, run in runs if not is_break][:_MOST_CLAUSES]
        return [(terms - _NO_CONTENT, not _NEGATIONS.isdisjoint(terms)) for terms in clauses]


@lru_cache(maxsize=4096)
def read_expected(text: str) -> LongText:
    text = clean(text, (text,))
    return LongText(text, fold(text))


def shared_words(expected: LongText, reply: LongText, question: ParsedQuestion) -> float:
    """The share of the expected content words, beyond the question's, that the reply has."""
    new = expected.words - question.asked
    if not new:
        return 0.0
    said = _in_expected_terms(expected, reply)
    held = {term for term in new.intersection(said) if not is_character(term)}
    if any(map(is_character, new)):
        # One Chinese character on its own is chance.
        pairs = set(pairwise(expected.content)).intersection(pairwise(said))
        held.update(term for pair in pairs for term in pair if term in new)
    return len(held) / len(new)


def has_values(expected: LongText, reply: LongText, question: ParsedQuestion) -> bool | None:
    """Whether the reply has one of the values of a sentence that answers "when" or "how much".

    None for any other question or expected answer.
    """
    values = set(expected.facts) - question.asked
    if not values or expected.is_paragraph or not question.asks_for_fact:
        return None
    return not values.isdisjoint(_in_expected_terms(expected, reply))


def find_change(expected: LongText, reply: LongText, question: ParsedQuestion) -> str | None:
    """How the reply departs from wording that it otherwise keeps, or None if it does not."""
    said = _in_expected_terms(expected, reply)
    swap = _substitution(expected, reply, said, question)
    if swap := swap or _exchanged_values(expected, said) or _other_ending(expected, said):
        wanted, other = (term if isinstance(term, str) else term.text for term in swap)
        return _('says "{other}" in place of "{wanted}"', other=other, wanted=wanted)
    if swap_text := _character_substitution(expected, said, question):
        return _('puts something else in place of "{wanted}"', wanted=swap_text)
    return _changed_negation(expected, reply, question)


def _in_expected_terms(expected: LongText, reply: LongText) -> list[Term]:
    """The reply's content words, with each value written as the expected one that it equals."""
    same: dict[Term, Term] = {
        said: wanted
        for wanted in expected.facts
        for said in reply.facts
        if agrees(wanted, said) or _is_rounded(wanted, said)
    }
    same |= {wanted: wanted for wanted in expected.facts if wanted in reply.words}
    return [same.get(term, term) for term in reply.content] if same else reply.content


def _is_rounded(one: Term, other: Term) -> bool:
    """Whether one amount is the other to three digits or more: $8.74 billion, $8,738 million."""
    if not isinstance(one, Quantity) or not isinstance(other, Quantity):
        return False
    if one.measure != other.measure or one.is_year or one.low != one.high:
        return False
    digits = min(len(each.low.normalize().as_tuple().digits) for each in (one, other))
    return digits >= 3 and f"{one.low:.{digits - 1}e}" == f"{other.low:.{digits - 1}e}"


def _substitution(
    expected: LongText, reply: LongText, said: Sequence[Term], question: ParsedQuestion
) -> tuple[Term, Term] | None:
    """An expected number, name or direction, and the rival that stands in its place.

    A place is known by the words beside it. The less wording the reply keeps, the more must agree.
    """
    present = set(said)
    is_close = len(expected.words & present) >= _MOSTLY * len(expected.words)
    if expected.is_paragraph and not is_close:
        return None
    reach = 1 if is_close and not expected.is_paragraph else 2
    places: defaultdict[object, list[Term]] = defaultdict(list)
    for at, term in enumerate(said):
        if not isinstance(term, str) or term in OPPOSITE or term in reply.names:
            for side in _sides(said, at, reach):
                places[side].append(term)
    for at, wanted in enumerate(expected.content):
        if isinstance(wanted, str) and wanted not in OPPOSITE and wanted not in expected.names:
            continue
        left, right = (places.get(side, []) for side in _sides(expected.content, at, reach))
        if wanted in left or wanted in right:
            continue
        # Two values that changed places are both present, so both sides must agree.
        others = [term for term in left if term in right]
        if wanted not in present and wanted not in question.asked:
            near = left + right
            if isinstance(wanted, Quantity) and wanted.measure and not expected.is_paragraph:
                near += [term for term in said if not isinstance(term, str)]
            others += [t for t in near if t not in expected.words and t not in question.asked]
        for other in others:
            if _are_rivals(wanted, other, expected.names, reply.names):
                return wanted, other
    return None


def _exchanged_values(expected: LongText, said: Sequence[Term]) -> tuple[Term, Term] | None:
    """An expected value, and another that follows the same three words in the reply."""
    if len(expected.facts) < 2 or any(map(is_character, expected.words)):
        return None
    values = defaultdict(list)
    for at, term in enumerate(said):
        if at >= 3 and not isinstance(term, str):
            values[tuple(said[at - 3 : at])].append(term)
    for at, wanted in enumerate(expected.content):
        if at >= 3 and not isinstance(wanted, str):
            others = values[tuple(expected.content[at - 3 : at])]
            if wanted not in others and others and others[0] in expected.words:
                return (wanted, others[0]) if is_rival(wanted, others[0]) else None
    return None


def _other_ending(expected: LongText, said: Sequence[Term]) -> tuple[Term, Term] | None:
    """Word for word but for one of its last two words, a reply is a near miss and no paraphrase."""
    wanted = expected.content
    if len(wanted) != len(said) or wanted[:-2] != said[:-2] or len(wanted) < 4:
        return None
    swaps = [pair for pair in zip(wanted[-2:], said[-2:], strict=True) if pair[0] != pair[1]]
    return swaps[0] if len(swaps) == 1 and not is_character(swaps[0][0]) else None


def _sides(terms: Sequence[Term], at: int, reach: int) -> tuple[object, object]:
    before, after = terms[max(at - reach, 0) : at], terms[at + 1 : at + 1 + reach]
    return ("after", *before), ("before", *after)


def _are_rivals(wanted: Term, other: Term, names: Set[Term], other_names: Set[Term]) -> bool:
    if not isinstance(wanted, str):
        return not isinstance(other, str) and is_rival(wanted, other)
    if is_character(wanted) or wanted not in names:
        return OPPOSITE.get(wanted) == other
    return other in other_names


def _character_substitution(
    expected: LongText, said: Sequence[Term], question: ParsedQuestion
) -> str | None:
    """The one word that a Chinese reply replaces in a text that it otherwise repeats.

    Chinese has no capitals to mark a name, so any word counts.
    """
    if not any(map(is_character, expected.words)):
        return None
    wanted = expected.content
    pairs = set(pairwise(said))
    kept = {
        at + step for at, pair in enumerate(pairwise(wanted)) if pair in pairs for step in (0, 1)
    }
    gap = [at for at in range(len(wanted)) if at not in kept]
    if not 2 <= len(gap) <= 4 or gap[-1] - gap[0] >= len(gap):
        return None
    word = wanted[gap[0] : gap[-1] + 1]
    if not all(map(is_character, word)) or question.asked.issuperset(word):
        return None
    before, after = wanted[max(gap[0] - 2, 0) : gap[0]], wanted[gap[-1] + 1 : gap[-1] + 3]
    for start in range(len(before), len(said)):
        for end in range(start + 2, min(start + 5, len(said)) + 1):
            is_place = said[start - len(before) : start] == before
            if is_place and said[end : end + len(after)] == after:
                # A synonym usually shares a character, as 顾客 and 客户 do.
                return "".join(map(str, word)) if set(word).isdisjoint(said[start:end]) else None
    return None


def _changed_negation(expected: LongText, reply: LongText, question: ParsedQuestion) -> str | None:
    """Whether every clause that repeats an expected clause has the other polarity."""
    if not expected.denies and not reply.denies:
        return None
    for words, negated in expected.clauses:
        if len(words) - sum(map(is_character, words)) / 2 < 2:
            continue
        repeats = [
            other_negated
            for other, other_negated in reply.clauses
            if len(words & other) >= CLOSE * len(words)
            and len(words & other) >= CLOSE * len(other - question.asked)
        ]
        if repeats and negated not in repeats:
            return _("leaves out a negation") if negated else _("adds a negation")
    return None
