"""Does a reply say what an expected sentence or paragraph says?

No reply repeats such an answer, so over a fifth of its words will do. But a reply that keeps the
wording and changes a number, a name or a negation is wrong, however many words it shares.
"""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cached_property, lru_cache
from itertools import filterfalse, groupby, pairwise
from typing import NamedTuple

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
HALF = 0.5
_MOSTLY = 0.65  # of all its content words
_PART = 0.25  # of a clause
_SENTENCE_WORDS = 20  # content words; a longer text is a paragraph
_MOST_CLAUSES = 200  # of each text are compared, which bounds the work

_FUNCTION_TERMS = STOP_WORDS | FUNCTION_WORDS | set(map(stem, FUNCTION_WORDS))
_NEGATIONS = DENIALS | set(map(stem, ("nothing", "nobody", "nowhere")))
_CLAUSE_BREAKS = {PAUSE, STOP, stem("because"), "which", "if", stem("unless")}
# "Only for staff" denies it to others, and "not after 30 days" allows it before.
_EXCLUDING = set(read_words("only avoid except 只 仅 除 避"))
_LIMITS = _EXCLUDING | set(read_words("without after before until beyond more over 后 前 超"))
_ALLOWING = set(read_words("allowed permitted possible able unfortunately sorry"))
_NEGATIVE_PREFIXES = ("un", "in", "il", "im", "ir", "dis")  # "not legal" is "illegal"
_BEFORE_A_NAME = frozenset("由在于是为叫")  # Chinese has no capitals
_NO_CONTENT = (_FUNCTION_TERMS | _NEGATIONS) - OPPOSITE.keys()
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
        self.content = list(filterfalse(_NO_CONTENT.__contains__, terms))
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
        return _length(self.words) > _SENTENCE_WORDS

    @cached_property
    def names(self) -> set[Term]:
        return set(read_words(fold(" ".join(_NAME.findall(self._text)))))

    @cached_property
    def clauses(self) -> list[Clause]:
        runs = groupby(self.terms, _CLAUSE_BREAKS.__contains__)
        clauses = [set(run) for is_break, run in runs if not is_break][:_MOST_CLAUSES]
        return [
            Clause(terms - _NO_CONTENT, not _NEGATIONS.isdisjoint(terms), terms & _LIMITS)
            for terms in clauses
        ]

    def is_negated(self, word: Term) -> bool:
        return self.denies and all(each.negated for each in self.clauses if word in each.words)


def _length(words: Set[Term]) -> float:
    """In words, of which a Chinese one has about two characters."""
    return len(words) - sum(map(is_character, words)) / 2


@lru_cache(maxsize=4096)
def read_expected(text: str) -> LongText:
    text = clean(text, (text,))
    return LongText(text, read_terms(fold(text)))


def shared_words(expected: LongText, reply: LongText, question: ParsedQuestion) -> float:
    """The share of the expected content words, beyond the question's, that the reply has."""
    new = expected.words - question.asked - _FUNCTION_TERMS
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

    True also if it has every name, to "who" or "where". None in any other case.
    """
    if expected.is_paragraph:
        return None
    if question.asks_for_fact and (values := set(expected.facts) - question.asked):
        return not values.isdisjoint(_in_expected_terms(expected, reply))
    names = (expected.names & expected.words) - question.asked if question.asks_for_name else set()
    return True if names and names <= reply.words else None


def find_change(expected: LongText, reply: LongText, question: ParsedQuestion, stance: bool | None) -> str | None:
    """How the reply departs from wording that it otherwise keeps, or None if it does not.

    `stance` is the yes or no that the expected answer opens with.
    """
    said = _in_expected_terms(expected, reply)
    swap = _substitution(expected, reply, said, question)
    if swap := swap or _exchanged_values(expected, said) or _other_ending(expected, said):
        wanted, other = (term if isinstance(term, str) else term.text for term in swap)
        return _('says "{other}" in place of "{wanted}"', other=other, wanted=wanted)
    if swap_text := _character_substitution(expected, said, question):
        return _('puts something else in place of "{wanted}"', wanted=swap_text)
    return _changed_negation(expected, reply, question, stance)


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
    kept = len(expected.words & present) / max(len(expected.words), 1)
    is_close = kept >= _MOSTLY
    reach = 1 if is_close and not expected.is_paragraph else 2
    places: defaultdict[object, list[Term]] = defaultdict(list)
    rivals = present.intersection(OPPOSITE).union(reply.names if expected.names else ())
    for at, term in enumerate(said):
        if not isinstance(term, str) or term in rivals:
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
        needs_both = expected.is_paragraph and kept < (CLOSE if isinstance(wanted, str) else HALF)
        if wanted not in present and wanted not in question.asked and not needs_both:
            near = left + right
            if isinstance(wanted, Quantity) and wanted.measure and not expected.is_paragraph:
                near += [term for term in said if not isinstance(term, str)]
            elif kept >= HALF and wanted in expected.names and not expected.is_paragraph:
                # "The data centre in Dublin" for "the Frankfurt data centre".
                near += places[("after", *expected.content[at + 1 : at + 3][-reach:])]
            others += [t for t in near if t not in expected.words and t not in question.asked]
        for other in others:
            if _are_rivals(wanted, other, expected, reply):
                return wanted, other
    return None


def _exchanged_values(expected: LongText, said: Sequence[Term]) -> tuple[Term, Term] | None:
    """An expected value, and another that follows the same three words in the reply."""
    if len(expected.facts) < 2 or expected.by_character:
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


def _are_rivals(wanted: Term, other: Term, expected: LongText, reply: LongText) -> bool:
    if not isinstance(wanted, str):
        return not isinstance(other, str) and is_rival(wanted, other)
    if is_character(wanted) or wanted not in expected.names:
        is_opposite = OPPOSITE.get(wanted) == other
        return is_opposite and expected.is_negated(wanted) == reply.is_negated(other)
    return other in reply.names


def _character_substitution(
    expected: LongText, said: Sequence[Term], question: ParsedQuestion
) -> str | None:
    """A word that a Chinese reply replaces, while it keeps the words on both sides.

    Chinese has no capitals to mark a name. So the word must stand where names do, or be the
    reply's only change.
    """
    if not expected.by_character:
        return None
    wanted = expected.content
    pairs = set(pairwise(said))
    kept = {
        at + step for at, pair in enumerate(pairwise(wanted)) if pair in pairs for step in (0, 1)
    }
    runs = groupby(range(len(wanted)), kept.__contains__)
    gaps = [list(run) for is_kept, run in runs if not is_kept]
    openers = [before for before, term in pairwise([STOP, *expected.terms]) if term not in _NO_CONTENT]
    for gap in gaps[:_MOST_CLAUSES]:
        first, end = gap[0], gap[-1] + 1
        word = wanted[first:end]
        if len(gaps) > 1 and openers[first] not in _BEFORE_A_NAME:
            continue
        if not 2 <= len(word) <= 4 or not all(map(is_character, word)):
            continue
        other = _between(said, wanted[max(first - 2, 0) : first], wanted[end : end + 2])
        # A synonym usually shares a character, as 顾客 and 客户 do.
        if other and set(word).isdisjoint(other) and not question.asked.issuperset(word):
            return "".join(map(str, word))
    return None


def _between(said: Sequence[Term], before: list[Term], after: list[Term]) -> Sequence[Term]:
    """The first two to four terms that stand between these."""
    for start in range(len(before), len(said)):
        if said[start - len(before) : start] == before:
            for end in range(start + 2, min(start + 5, len(said)) + 1):
                if said[end : end + len(after)] == after:
                    return said[start:end]
    return ()


def _changed_negation(
    expected: LongText, reply: LongText, question: ParsedQuestion, stance: bool | None
) -> str | None:
    """Whether the reply repeats an expected clause only with the other polarity."""
    if not expected.denies and not reply.denies:
        return None
    clauses = expected.clauses
    if stance is not None and not question.negative and not expected.is_paragraph:
        # A yes or no affirms or denies the question's own words.
        clauses = [Clause(question.asked - _NO_CONTENT, not stance), *clauses]
    for wanted in clauses:
        for said in reply.clauses:
            if said.negated == wanted.negated or said.limits - wanted.limits:
                continue
            shared = wanted.words & said.words
            if len(shared) < 2 or not _repeats(said, wanted, expected, question):
                continue
            if not _is_consistent(said, shared, expected, reply):
                return "leaves out a negation" if wanted.negated else "adds a negation"
    return None


def _is_consistent(said: Clause, shared: Set[Term], expected: LongText, reply: LongText) -> bool:
    """Whether either text also has the `shared` words the other way, or "not" bears on others."""
    if _holds(reply, shared, not said.negated) or _holds(expected, shared, said.negated):
        return True
    if not said.negated:
        return False
    rest = (said.words & expected.words) - shared
    prefixed = {f"{prefix}{word}" for word in said.words for prefix in _NEGATIVE_PREFIXES}
    return (len(rest) > 1 and _holds(expected, rest, True)) or not prefixed.isdisjoint(expected.words)


def _holds(text: LongText, words: Set[Term], negated: bool) -> bool:
    clauses = (each for each in text.clauses if each.negated == negated)
    return any(len(words & each.words) >= CLOSE * len(words) for each in clauses)


def _repeats(said: Clause, wanted: Clause, expected: LongText, question: ParsedQuestion) -> bool:
    """Whether a clause has enough of an expected one, and little else."""
    shared, own = wanted.words & said.words, said.words - question.asked - _ALLOWING
    if expected.is_paragraph:
        return _length(shared) >= 3 and len(shared) >= CLOSE * max(len(wanted.words), len(own))
    # To deny a part of a sentence is to deny it, but a part of a denial may be true.
    enough = (_PART if said.negated else CLOSE) * len(wanted.words)
    is_other = len(own - expected.words) > (1 - _MOSTLY) * len(said.words)
    return _length(shared) >= 2 and len(shared) >= enough and not is_other
