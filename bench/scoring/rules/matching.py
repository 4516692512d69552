"""Does an answer say what was expected?

An answer may reword, reorder and leave out a little. It may not put something else in an
expected word's place, change a number, unit or date, deny the phrase, or only echo the question.
"""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bench.scoring.rules.changes import find_change
from bench.scoring.rules.choices import chosen_letters, expected_letters
from bench.scoring.rules.error_rates import ErrorClass
from bench.scoring.rules.facts import Fact, Quantity, is_rival
from bench.scoring.rules.long_answers import (
    BORDERLINE,
    CLOSE,
    ENOUGH,
    HALF,
    LongText,
    has_values,
    in_expected_terms,
    lacks_negation,
    read_expected,
    shared_words,
)
from bench.scoring.rules.parsed_answer import ParsedAnswer
from bench.scoring.rules.phrases import (
    STOP_WORDS,
    ParsedQuestion,
    Phrase,
    read_phrases,
    read_question,
)
from bench.scoring.rules.polarity import (
    DENIALS,
    answer_stance,
    is_denied,
    is_ruled_out,
    main_clause,
    without_greeting,
)
from bench.scoring.rules.rewording import reworded
from bench.scoring.rules.terms import NOT, STOP, Term, read_terms
from bench.scoring.rules.values import is_contested, places_of
from bench.text.language import N_, _
from bench.text.normalise import clean, fold

# A question that the answer repeats or puts to itself claims nothing.
_ASKING = re.compile(
    r"(?:^|(?<=[.!] )|(?<=[。\n]))(?:(?:is|are|was|do|does|did|can|you asked) [^.?!\n]{1,200}"
    r"|[^。?!\n]{1,80}吗)\?(?= ?\w)"
)
# As "IT" or "US" these are answers, and in lower case they are in every other sentence.
_COMMON_WORDS = frozenset(("A", "I", "IT", "US", "WHO", "AM", "IS", "AS", "OR", "IN"))
# "Vice president" is not "president".
_CHANGES_A_NAME = frozenset(("vice", "deputy", "副", "north", "south", "east", "west", "new"))

# Chinese marks no word's end, but these make one foreign name of another: 印度尼西亚, 罗马尼亚.
_ENDINGS = ("尼西亚", "尼亚", "西亚", "利亚", "维亚", "比绍", "支那")


class Match(Struct, frozen=True):
    found: bool
    sure: bool  # False where a judge or a model would be worth asking
    reason: str
    error_class: ErrorClass = "key phrase"


def match(expected: Sequence[str], answer: str, query: str = "") -> Match:
    text = clean(answer, expected)
    return match_cleaned(expected, text, fold(text), query)


def match_cleaned(expected: Sequence[str], text: str, folded: str, query: str) -> Match:
    """For a caller that has already cleaned the answer, and folded that."""
    if "?" in folded[:-1] and not any("?" in fold(alias) for alias in expected):
        folded = _ASKING.sub("", folded)
    phrases, question = read_phrases(tuple(expected)), read_question(query)
    if choice := _match_choice(expected, text):
        return choice
    if quoted := _match_quote(phrases, text, folded, question):
        return quoted
    answer = ParsedAnswer(text, folded, phrases)
    reply = LongText(text, answer.terms) if any(phrase.is_long for phrase in phrases) else None
    best = None
    for phrase in phrases:
        result: Match | None
        if reply and phrase.is_long:
            result = _match_long(phrase, answer, reply, question)
        else:
            result = _match_phrase(phrase, answer, question)
        if result and result.found and result.sure:
            return result
        if result and (best is None or result.found > best.found):
            best = result
    reason = N_('does not say "{phrase}"')
    if expected[1:]:
        reason = N_('does not say "{phrase}" or its {count:d} alternatives')
    first = "".join(expected[:1])
    return best or Match(False, False, _(reason, phrase=first, count=len(expected) - 1))


def _match_choice(expected: Sequence[str], text: str) -> Match | None:
    wanted = list(filter(None, map(expected_letters, expected)))
    if not wanted or not (chosen := chosen_letters(text)):
        return None
    if chosen in wanted:
        return Match(True, True, _("chooses {chosen}", chosen=chosen))
    return Match(False, True, _("chooses {chosen}, not {wanted}", chosen=chosen, wanted=wanted[0]))


def _match_long(
    phrase: Phrase, answer: ParsedAnswer, reply: LongText, question: ParsedQuestion
) -> Match:
    """The verdict on a sentence or paragraph."""
    expected = read_expected(phrase.text)
    stance = None if phrase.stance is None else answer_stance(answer.folded)
    if stance is not None and stance != phrase.stance:
        return Match(
            False, True, "says yes, not no" if stance else "says no, not yes", "close wording"
        )
    if phrase.stance is None and phrase.words <= answer.words:
        places: dict[Term, list[int]] = {
            fact: places_of(fact, phrase, answer, question) for fact in phrase.facts
        }
        whole = _match_spans(answer.spans(phrase, places), phrase, answer, question)
        if whole.found and whole.sure:
            return replace(whole, error_class="close wording")
    said = in_expected_terms(expected, reply)
    share = shared_words(expected, said, question)
    kind: ErrorClass = "paragraph" if expected.is_paragraph else "sentence"
    if change := find_change(expected, reply, said, question, phrase.stance):
        return Match(False, False, change, "close wording" if share >= CLOSE else kind)
    found, reason = share > ENOUGH, f"has {share:.0%} of the expected answer's content words"
    if stance is not None:
        found, reason = True, "says yes" if stance else "says no"
    elif (given := has_values(expected, said, question)) is not None:
        found = given
        reason = "gives what was asked for" if given else "gives none of the expected values"
    elif lacks_negation(expected, reply, share):
        found, reason = False, "lacks the expected answer's negation"
    elif expected.is_paragraph and ENOUGH < share <= BORDERLINE:
        kind = "borderline"
    # The rules for key phrases may yet find an implied yes or no, or the phrase reworded.
    is_near = share > ENOUGH or len(expected.words & reply.words) >= HALF * len(expected.words)
    if not found and not expected.is_paragraph and (is_near or phrase.stance is not None):
        as_phrase = _match_phrase(phrase, answer, question)
        if as_phrase and as_phrase.found:
            found, reason = True, as_phrase.reason
    return Match(found, False, reason, "close wording" if found and share >= CLOSE else kind)


def _match_quote(
    phrases: Sequence[Phrase], text: str, folded: str, question: ParsedQuestion
) -> Match | None:
    """A sure match that needs only the words near it, as most right answers do."""
    for phrase in phrases:
        is_long = len(phrase.plain) > (1 if phrase.by_character else 3)  # not "IT" or "WHO"
        if not is_long or phrase.is_address or phrase.words <= question.asked:
            continue
        if near := _around_quote(folded, phrase):
            answer = ParsedAnswer(text, near, (phrase,))
            result = _match_spans(answer.spans(phrase, {}), phrase, answer, question)
            if result.found and result.sure:
                return result
    return None


def _around_quote(text: str, phrase: Phrase) -> str:
    """The phrase where it first stands word for word, with room for a denial on each side."""
    at = text.find(phrase.plain)
    if at < 0:
        return ""
    end = at + len(phrase.plain)
    if phrase.by_character:
        return text[max(0, at - 15) : end + 8]
    start, end = text.rfind(" ", 0, max(0, at - 50)) + 1, text.find(" ", end + 25)
    return text[start:end] if end > 0 else text[start:]


def _match_phrase(phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion) -> Match | None:
    if phrase.stance is not None:
        return _match_stance(phrase, answer, question)
    if phrase.is_address or not phrase.terms:
        return _match_literally(phrase, answer)
    if phrase.text in _COMMON_WORDS and len(answer.words - {STOP}) > 1:
        has_it = re.search(rf"\b{phrase.text}\b", answer.text.replace(".", ""), re.A)
        if not has_it and not answer.abbreviates(phrase):
            return None
    # "Not allowed" is a plain no to "Is it allowed?"
    is_no = NOT in phrase.words and phrase.words - question.asked == {NOT} and not phrase.facts
    if is_no and (stance := answer_stance(answer.folded)) is not None:
        return Match(not stance, True, _("says yes") if stance else _("says no"))
    return _match_terms(phrase, answer, question)


def _match_terms(phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion) -> Match | None:
    places: dict[Term, list[int]] = {}
    for fact in phrase.facts:
        places[fact] = places_of(fact, phrase, answer, question)
        if not places[fact] and not _may_omit(fact, phrase, answer, question):
            # The "One" of "One Direction" is not always read as a number.
            is_wordy = phrase.is_name and phrase.words and phrase.text.replace(" ", "").isalpha()
            if is_wordy and (literal := _match_literally(phrase, answer)):
                return literal
            return _missing(fact, phrase, answer)
    spans = answer.spans(phrase, places)
    if spans:
        return _match_spans(spans, phrase, answer, question)
    if reason := reworded(phrase, answer, question, places):
        return Match(True, False, reason)
    if phrase.initials and answer.abbreviates(phrase):
        return Match(True, False, _('shares its initials with "{phrase}"', phrase=phrase.text))
    return None


def _may_omit(fact: Fact, phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion) -> bool:
    """A value that the question gave, or a statement's year that nobody asked for."""
    if len(phrase.terms) == 1 or any(is_rival(fact, said) for _at, said in answer.facts):
        return fact in question.asked and len(phrase.facts) > 1
    is_year = isinstance(fact, Quantity) and fact.is_year
    is_aside = is_year and len(phrase.words) > 3 and bool(question.asked)
    return fact in question.asked or (is_aside and not question.asks_for_fact)


def _match_literally(phrase: Phrase, answer: ParsedAnswer) -> Match | None:
    """An address, or a symbol such as ✓."""
    literal = re.escape(fold(phrase.text).strip().rstrip("./"))
    if literal and re.search(rf"(?<![a-z0-9.-]){literal}(?![./-]?[a-z0-9])", answer.folded):
        return Match(True, True, _('says "{phrase}"', phrase=phrase.text))
    return None


def _match_stance(phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion) -> Match | None:
    stance, sure = answer_stance(answer.folded), True
    if stance is None:
        terms = set(read_terms(main_clause(without_greeting(answer.folded))))
        topic = question.asked | phrase.words | set(read_terms(fold(phrase.text)))
        stance, sure = terms.isdisjoint(DENIALS), False
        if (terms - DENIALS - STOP_WORDS).isdisjoint(topic) and (stance or question.asked):
            return None
    if stance != phrase.stance:
        reason = N_('says yes, not "{phrase}"') if stance else N_('says no, not "{phrase}"')
        return Match(False, sure, _(reason, phrase=phrase.text))
    for fact in phrase.facts:
        if fact not in question.asked and not places_of(fact, phrase, answer, question):
            return _missing(fact, phrase, answer)
    return Match(True, sure and not phrase.terms, _("says yes") if stance else _("says no"))


def _missing(fact: Fact, phrase: Phrase, answer: ParsedAnswer) -> Match | None:
    for _at, said in answer.facts:
        if is_rival(fact, said):
            reason = _('says "{said}", not "{phrase}"', said=said.text, phrase=phrase.text)
            return Match(False, len(answer.facts) == 1, reason)
    return None


def _match_spans(
    spans: list[tuple[int, int]], phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion
) -> Match:
    is_echo = question.asked.issuperset(phrase.terms)
    objection = ""
    for first, last in spans:
        before = answer.terms[first - 1] if first else ""
        if (
            not question.negative
            and NOT not in phrase.words
            and is_denied(answer.terms, first, last, question.asked)
        ):
            objection = _('denies "{phrase}"', phrase=phrase.text)
        elif (
            not question.negative
            and not phrase.facts
            and is_ruled_out(answer.terms, last, question.asked)
        ):
            objection = _('rules out "{phrase}"', phrase=phrase.text)
        elif (
            before in _CHANGES_A_NAME
            and before not in question.asked
            and not phrase.facts
            and (phrase.is_name or before in ("vice", "deputy", "副"))
        ):
            objection = _('puts "{word}" before "{phrase}"', word=before, phrase=phrase.text)
        elif phrase.by_character and _runs_on(answer.terms[last + 1 : last + 4]):
            objection = _('names something longer than "{phrase}"', phrase=phrase.text)
        elif is_echo and _echoes(first, last, phrase, answer, question):
            echo = _('only repeats the question\'s "{phrase}"', phrase=phrase.text)
            objection = objection or echo
        else:
            contested = any(is_contested(fact, answer) for fact in phrase.facts)
            sure = not (is_echo or contested or objection or before == "or")
            return Match(True, sure, _('says "{phrase}"', phrase=phrase.text))
    return Match(False, False, objection)


def _runs_on(after: list[Term]) -> bool:
    return "".join(term if isinstance(term, str) else " " for term in after).startswith(_ENDINGS)


def _echoes(
    first: int, last: int, phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion
) -> bool:
    """Whether words that the question also has stand in the answer only as its subject."""
    before, after = answer.neighbours(first, last)
    if not question.options.isdisjoint(phrase.terms):
        rivals = question.options - phrase.words
        earlier = answer.sentence_before(first)
        near = answer.terms[max(0, first - 2) : last + 2]
        is_restated = "or" in near or answer.terms[last + 1 : last + 3] == ["还", "是"]
        return (
            is_restated
            or "than" in earlier[-2:]
            or "比" in earlier[-1:]
            or (not rivals.isdisjoint(earlier) and NOT not in earlier)
        )
    if (before, phrase.terms[0]) in question.pairs or (phrase.terms[-1], after) in question.pairs:
        return True
    return after is not None and first < 3 and bool((answer.words & question.asked) - phrase.words)
