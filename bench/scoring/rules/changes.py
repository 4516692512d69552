"""A reply that keeps a long answer's wording, but changes a number, a name or a negation."""

from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import groupby, pairwise

from bench.scoring.rules.facts import Quantity, is_rival
from bench.scoring.rules.long_answers import (
    CLOSE,
    HALF,
    MOST_CLAUSES,
    NO_CONTENT,
    Clause,
    LongText,
    in_words,
)
from bench.scoring.rules.phrases import ParsedQuestion
from bench.scoring.rules.polarity import OPPOSITE
from bench.scoring.rules.terms import STOP, Term, is_character, read_words
from bench.text.language import _
from bench.text.stem import stem

_MOSTLY = 0.65  # of all its content words
_PART = 0.25  # of a clause
_ALLOWING = set(read_words("allowed permitted possible able unfortunately sorry"))
_NEGATIVE_PREFIXES = ("un", "in", "il", "im", "ir", "dis")  # "not legal" is "illegal"
_BEFORE_A_NAME = frozenset("由在于是为叫")  # Chinese has no capitals


def find_change(
    expected: LongText,
    reply: LongText,
    said: Sequence[Term],
    question: ParsedQuestion,
    stance: bool | None,
) -> str | None:
    """How the reply departs from wording that it otherwise keeps, or None if it does not.

    `said` comes from `in_expected_terms`. `stance` is the expected answer's opening yes or no.
    """
    swap = _substitution(expected, reply, said, question)
    if swap := swap or _exchanged_values(expected, said) or _other_ending(expected, said):
        wanted, other = (term if isinstance(term, str) else term.text for term in swap)
        return _('says "{other}" in place of "{wanted}"', other=other, wanted=wanted)
    if swap_text := _character_substitution(expected, said, question):
        return _('puts something else in place of "{wanted}"', wanted=swap_text)
    return _changed_negation(expected, reply, question, stance)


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
    rivals = present.intersection(OPPOSITE).union(reply.names if expected.names else ())
    places = _places(said, rivals, expected, reach)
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


def _places(
    said: Sequence[Term], rivals: Set[Term], expected: LongText, reach: int
) -> defaultdict[object, list[Term]]:
    """The values and `rivals` that stand beside an expected word, by the words on each side."""
    places: defaultdict[object, list[Term]] = defaultdict(list)
    for at, term in enumerate(said):
        if isinstance(term, str) and term not in rivals:
            continue
        if at in (0, len(said) - 1) or not expected.words.isdisjoint(said[at - 1 : at + 2 : 2]):
            for side in _sides(said, at, reach):
                places[side].append(term)
    return places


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
    openers = [
        before for before, term in pairwise([STOP, *expected.terms]) if term not in NO_CONTENT
    ]
    for gap in gaps[:MOST_CLAUSES]:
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
        clauses = [Clause(question.asked - NO_CONTENT, not stance), *clauses]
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
    prefixed = {stem(f"{prefix}{word}") for word in said.words for prefix in _NEGATIVE_PREFIXES}
    return (len(rest) > 1 and _holds(expected, rest, True)) or not prefixed.isdisjoint(
        expected.words
    )


def _holds(text: LongText, words: Set[Term], negated: bool) -> bool:
    clauses = (each for each in text.clauses if each.negated == negated)
    return any(len(words & each.words) >= CLOSE * len(words) for each in clauses)


def _repeats(said: Clause, wanted: Clause, expected: LongText, question: ParsedQuestion) -> bool:
    """Whether a clause has enough of an expected one, and little else."""
    shared, own = wanted.words & said.words, said.words - question.asked - _ALLOWING
    if expected.is_paragraph:
        return in_words(shared) >= 3 and len(shared) >= CLOSE * max(len(wanted.words), len(own))
    # To deny a part of a sentence is to deny it, but a part of a denial may be true.
    enough = (_PART if said.negated else CLOSE) * len(wanted.words)
    is_other = len(own - expected.words) > (1 - _MOSTLY) * len(said.words)
    return in_words(shared) >= 2 and len(shared) >= enough and not is_other
