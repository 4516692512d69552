"""What an expected phrase asks of an answer, worked out once for each question."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from bench.scoring.facts import Fact
from bench.scoring.normalise import fold
from bench.scoring.polarity import DENIALS, opening_stance
from bench.scoring.terms import FILLERS, JOINS, NOT, PAUSE, STOP, Term, is_han, read_terms

UNSAID = FILLERS | JOINS | {PAUSE, STOP}
_ASIDE = re.compile(r"[(（][^()（）]{0,200}[)）]")
_LABEL = re.compile(
    r"(?<=[a-z] )[AI]\b(?! [a-z])|\bIT\b|A(?<![A-Za-z]A)(?= ?[\u3400-\u9fff])|"
    r"(?<=[\u3400-\u9fff])A\b"
)
_NAME_WORD = re.compile(r"[^\W\d_]+")
_PARTICLES = frozenset(
    ("the", "of", "in", "at", "and", "s", "de", "van", "von", "da", "di", "la", "le", "bin", "del")
)
_ASKS_NEGATIVE = re.compile(r"exclu|except|avoid|prohibit|forbid|\bban|\black|排除|除外|避免|缺")
_ASKS_FOR_FACT = re.compile(
    r"\bwhen\b|how (?:many|much|long|old)|what (?:year|date)|时候|时间|哪一?年|多[少久]|几"
)
_ASKS_FOR_NAME = re.compile(r"^(?:who|where)\b")
_ASKS_FOR_YEAR = re.compile(r"(?:what|which) year|^when (?:did|was|were) |哪一?年(?!哪)")
_ADDRESS = re.compile(r"\s*(?:[\w.+-]+@|https?://)\S+\s*", re.A)
_ARTICLE = re.compile("(?<![第十零])一[个种条座位名部项款家](?=[\u3400-\u9fff]{4})")
_ONE_OF = re.compile(r"\b(\w{1,40}),? or (?:the |an? |in |with )?(\w+)|(\w{2}),?还是(\w{2})")


class Question(Struct, frozen=True):
    text: str
    asked: frozenset[Term]  # without fillers
    pairs: frozenset[tuple[Term, Term]]  # of neighbours
    negative: bool  # "What is not covered?" is rightly answered "X is not covered"
    asks_for_name: bool  # who, or where
    asks_for_year: bool  # or when something happened, which people take a year to answer
    asks_for_fact: bool  # when, or how many
    options: frozenset[Term]  # the words on each side of an "or"


class Phrase(Struct, frozen=True):
    text: str
    terms: tuple[Term, ...]  # without fillers
    items: tuple[range, ...]  # of `terms`: the members of a list, or else one for the whole
    after_filler: frozenset[int]  # the terms that follow a filler or a comma
    words: frozenset[str]
    facts: tuple[Fact, ...]
    letters: str  # so that "steam ship" is "steamship"
    stance: bool | None  # the yes or no that it opens with
    anchors: tuple[str, ...]  # one of which any answer that has this Chinese phrase holds
    names: frozenset[Term]  # the words that it capitalises, but for a sentence's first
    initials: str  # of a name
    any_item: bool  # its items are joined by "or"
    is_address: bool  # an e-mail address or a URL
    is_tight: bool  # a short name, whose parts must stand together
    ends_in_letter: bool  # "Plan B"
    is_name: bool
    is_chinese: bool


@lru_cache(maxsize=8192)
def read_question(query: str) -> Question:
    text = fold(query)
    terms = [term for term in read_terms(text) if term not in UNSAID]
    asked = frozenset(terms)
    negative = not asked.isdisjoint(DENIALS) and not re.search(r"(.)[不没]\1|or not", text)
    negative = negative or bool(_ASKS_NEGATIVE.search(text))
    sides = " ".join(side for choice in _ONE_OF.findall(text) for side in choice)
    options = frozenset(read_terms(sides)) - UNSAID if sides else frozenset()
    return Question(
        text=text,
        asked=asked,
        pairs=frozenset(pairwise(terms)),
        negative=negative,
        asks_for_name=bool(_ASKS_FOR_NAME.search(text)),
        asks_for_year=bool(_ASKS_FOR_YEAR.search(text)),
        asks_for_fact=bool(_ASKS_FOR_FACT.search(text)),
        options=options,
    )


@lru_cache(maxsize=32768)
def read_phrases(expected: str) -> tuple[Phrase, ...]:
    """The phrase, and the phrase without what it has in brackets."""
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
    unsaid = UNSAID - {label.lower() for label in _LABEL.findall(text)}
    if unsaid.issuperset(every):
        unsaid = frozenset((PAUSE, STOP))
    terms: list[Term] = []
    cuts, after_filler = {0}, set()
    for term in every:
        if term not in unsaid:
            terms.append(term)
        elif terms:
            after_filler.add(len(terms))
            if term not in FILLERS:
                cuts.add(len(terms))
    words = [term for term in terms if isinstance(term, str)]
    is_chinese = any(map(is_han, words))
    items = [range(*ends) for ends in pairwise(sorted(cuts | {len(terms)}))]
    is_short = all(len(item) <= (7 if is_chinese else 3) for item in items)
    if not is_short or (len(items) < 3 and JOINS.isdisjoint(every)):
        items = [range(len(terms))]
    names = [word for word in _NAME_WORD.findall(text) if word not in _PARTICLES]
    is_name = bool(names) and all(word[0].isupper() for word in names)
    is_sentence = len(terms) > 3 and not is_name
    return Phrase(
        text=shown,
        terms=tuple(terms),
        items=tuple(items),
        after_filler=frozenset(after_filler - {len(terms)}),
        words=frozenset(words),
        facts=tuple(term for term in terms if not isinstance(term, str)),
        letters="".join(words) if len(words) == len(terms) and NOT not in words else "",
        stance=stance,
        anchors=_anchors(folded, words) if is_chinese else (),
        names=frozenset(
            read_terms(fold(" ".join(w for w in names[is_sentence:] if w[0].isupper())))
        ),
        initials="".join(word[0] for word in names if word != "The") if is_name else "",
        any_item=JOINS.intersection(every) in ({"or"}, {"或"}, {"或", "、"}),
        is_address=bool(_ADDRESS.fullmatch(text)),
        is_tight=len(terms) <= 4 if is_chinese else is_name and not after_filler,
        ends_in_letter=bool(words) and len(words[-1]) == 1 and words[-1].isascii(),
        is_name=is_name,
        is_chinese=is_chinese,
    )


def _anchors(folded: str, words: list[str]) -> tuple[str, ...]:
    pairs = [one + other for one, other in pairwise(words) if is_han(one) and is_han(other)]
    others = [word[:3] for word in words if not is_han(word)]
    return (*pairs, *others, folded.strip(' 《「"')[:2]) if pairs else ()
