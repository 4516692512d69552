"""What an expected phrase asks of an answer, worked out once for each question."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from bench.scoring.rules.facts import Fact
from bench.scoring.rules.polarity import DENIALS, opening_stance
from bench.scoring.rules.terms import (
    FILLERS,
    JOINS,
    NOT,
    PAUSE,
    STOP,
    Term,
    is_character,
    read_terms,
    read_words,
    reword,
)
from bench.text.normalise import fold
from bench.text.scripts import HAN, HAN_CHARACTER

STOP_WORDS = FILLERS | JOINS | {PAUSE, STOP}
_FILLER_OR_PAUSE = FILLERS | {PAUSE}
_ASIDE = re.compile(r"[(（][^()（）]{0,200}[)）]| metro(?:politan)? (?:area|region)\b")
_LABEL = re.compile(
    rf"(?<=[a-z] )[AI]\b(?! [a-z])|\bIT\b|A(?<![A-Za-z]A)(?= ?[{HAN}])|(?<=[{HAN}])A\b"
)
_SPACED_WORD = re.compile(rf"[^\W{HAN}][^\s{HAN}]*")
_NAME_WORD = re.compile(r"[^\W\d_]+")
_PARTICLES = frozenset(("the", "of", "in", "at", "on", "as", "for", "near", "and", "s"))
_PARTICLES |= {"de", "van", "von", "da", "di", "la", "le", "bin", "del", "du", "der", "al"}
_ASKS_NEGATIVE = re.compile(r"exclu|except|avoid|prohibit|forbid|\bban|\black|排除|除外|避免|缺")
_ASKS_FOR_FACT = re.compile(
    r"\bwhen\b|how (?:many|much|long|old)|what (?:year|date)|时候|时间|哪一?年|多[少久]|几"
)
_ASKS_FOR_NAME = re.compile(r"^(?:who|where)\b")
_ASKS_FOR_YEAR = re.compile(r"(?:what|which) year|^when (?:did|was|were) |哪一?年(?!哪)")
_IN_SCALE = re.compile(
    r"\bin (?:[a-z$€£]{1,3} ?)?(thousand|million|billion)s\b|(?:单位[:为是]?|以|多少|\()(万|亿)"
)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "万": 10**4, "亿": 10**8}
_LONG = 6  # words, or twice as many Chinese characters
_ADDRESS = re.compile(r"\s*(?:[\w.+-]+@|https?://)\S+\s*", re.A)
_ARTICLE = re.compile(f"(?<![第十零])一[个种条座位名部项款家](?=[{HAN}]{{4}})")
_ONE_OF = re.compile(r"\b(\w{1,40}),? or (?:the |an? |in |with )?(\w+)|(\w{2}),?还是(\w{2})")


class ParsedQuestion(Struct, frozen=True):
    text: str
    asked: frozenset[Term]  # without fillers
    pairs: frozenset[tuple[Term, Term]]  # of neighbours
    negative: bool  # "What is not covered?" is rightly answered "X is not covered"
    asks_for_name: bool  # who, or where
    asks_for_year: bool  # or when something happened, which people take a year to answer
    asks_for_fact: bool  # when, or how many
    scale: int  # a million, if it asks for a figure "in USD millions"
    options: frozenset[Term]  # the words on each side of an "or"


class Phrase(Struct, frozen=True):
    text: str
    terms: tuple[Term, ...]  # without fillers
    items: tuple[range, ...]  # of `terms`: the members of a list, or else one for the whole
    between: dict[int, frozenset[Term]]  # what may stand before a term that follows a gap
    words: frozenset[str]
    facts: tuple[Fact, ...]
    letters: str  # so that "steam ship" is "steamship"
    stance: bool | None  # the yes or no that it opens with
    plain: str  # its folded text, if it is only words: no value, no yes, no or not
    names: frozenset[Term]  # the words that it capitalises, but for a sentence's first
    initials: str  # of a name
    any_item: bool  # its items are joined by "or"
    is_address: bool  # an e-mail address or a URL
    is_tight: bool  # a short name, whose parts must stand together
    ends_in_letter: bool  # "Plan B"
    is_name: bool
    is_long: bool  # a sentence or more, and no name or list
    by_character: bool  # it is in a script such as Chinese


@lru_cache(maxsize=8192)
def read_question(query: str) -> ParsedQuestion:
    text = fold(query)
    terms = [term for term in read_terms(text) if term not in STOP_WORDS]
    asked = frozenset(terms)
    negative = not asked.isdisjoint(DENIALS) and not re.search(r"(.)[不没]\1|or not", text)
    negative = negative or bool(_ASKS_NEGATIVE.search(text))
    sides = " ".join(side for choice in _ONE_OF.findall(text) for side in choice)
    options = frozenset(read_terms(sides)) - STOP_WORDS if sides else frozenset()
    scale = _IN_SCALE.search(text)
    return ParsedQuestion(
        text=text,
        asked=asked,
        pairs=frozenset(pairwise(terms)),
        negative=negative,
        asks_for_name=bool(_ASKS_FOR_NAME.search(text)),
        asks_for_year=bool(_ASKS_FOR_YEAR.search(text)),
        asks_for_fact=bool(_ASKS_FOR_FACT.search(text)),
        scale=_SCALES[scale[1] or scale[2]] if scale else 1,
        options=options,
    )


@lru_cache(maxsize=16384)
def read_phrases(aliases: tuple[str, ...]) -> tuple[Phrase, ...]:
    """Aliases that differ only in an article or a full stop are one phrase, the shortest."""
    phrases: dict[object, Phrase] = {}
    for alias in {alias.rstrip("。"): alias for alias in aliases}.values():
        for phrase in _forms(alias):
            is_literal = phrase.is_address or not phrase.terms or phrase.text.isupper()
            key = phrase.terms, phrase.items, phrase.stance, phrase.names, is_literal and alias
            if key not in phrases or len(phrase.text) < len(phrases[key].text):
                phrases[key] = phrase
    return tuple(phrases.values())


def _forms(expected: str) -> tuple[Phrase, ...]:
    """The phrase, and the phrase without what it has in brackets, or a city's surroundings."""
    short = _ASIDE.sub(" ", expected)
    whole = _read(expected, expected)
    if short == expected or not any(map(str.isalnum, short)):
        return (whole,)
    brief = _read(expected, short)
    return (whole, brief) if brief.facts or not whole.facts or brief.is_name else (whole,)


def _read(shown: str, text: str) -> Phrase:
    folded, stance = fold(text), None
    if opening := opening_stance(folded):
        stance, folded = opening
    every = read_terms(_ARTICLE.sub("", folded))
    # The A of "Plan A" and the whole of "The Who" are no fillers.
    dropped = STOP_WORDS - {label.lower() for label in _LABEL.findall(text)}
    if dropped.issuperset(every):
        dropped = frozenset((PAUSE, STOP))
    terms: list[Term] = []
    cuts, between = {0}, dict[int, frozenset[Term]]()
    for term in every:
        if term not in dropped:
            terms.append(term)
        elif terms:
            between[len(terms)] = FILLERS if term in FILLERS else _FILLER_OR_PAUSE
            if term not in FILLERS:
                cuts.add(len(terms))
    words = [term for term in terms if isinstance(term, str)]
    by_character = any(map(is_character, words))
    items = [range(*ends) for ends in pairwise(sorted(cuts | {len(terms)}))]
    is_short = all(len(item) <= (7 if by_character else 3) for item in items)
    if not is_short or (len(items) < 3 and JOINS.isdisjoint(every)):
        items = [range(len(terms))]
    names = [word for word in _NAME_WORD.findall(text) if word not in _PARTICLES]
    is_name = bool(names) and all(word[0].isupper() for word in names)
    is_sentence = len(terms) > 3 and not is_name
    length = len(_SPACED_WORD.findall(text)) + len(HAN_CHARACTER.findall(text)) / 2
    is_list = len(items) > 1 and stance is None and not text.rstrip().endswith((".", "。"))
    plain = reword(folded).strip(' 。.《》「」"')
    return Phrase(
        text=shown,
        terms=tuple(terms),
        items=tuple(items),
        between={index: gap for index, gap in between.items() if index < len(terms)},
        words=frozenset(words),
        facts=tuple(term for term in terms if not isinstance(term, str)),
        letters="".join(words) if len(words) == len(terms) and NOT not in words else "",
        stance=stance,
        plain=plain if len(words) == len(terms) and stance is None and NOT not in words else "",
        names=frozenset(
            read_words(fold(" ".join(w for w in names[is_sentence:] if w[0].isupper())))
        ),
        initials="".join(word[0] for word in names if word != "The") if is_name else "",
        any_item=JOINS.intersection(every) in ({"or"}, {"或"}, {"或", "、"}),
        is_address=bool(_ADDRESS.fullmatch(text)),
        is_tight=len(terms) <= 4 if by_character else is_name and not between,
        ends_in_letter=bool(words) and len(words[-1]) == 1 and words[-1].isascii(),
        is_name=is_name,
        is_long=length >= _LONG and not is_list and not (is_name and not by_character),
        by_character=by_character,
    )
