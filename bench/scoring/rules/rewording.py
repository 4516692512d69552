"""An expected phrase that the answer holds in another order, or with a part left out."""

from collections.abc import Container, Iterator, Mapping
from itertools import pairwise

from bench.scoring.rules.facts import Date, Fact, Quantity
from bench.scoring.rules.parsed_answer import MOST_PLACES, ParsedAnswer
from bench.scoring.rules.phrases import STOP_WORDS, ParsedQuestion, Phrase
from bench.scoring.rules.polarity import DENIALS, OPPOSITE, is_denied
from bench.scoring.rules.terms import FILLERS, NOT, Term, is_character
from bench.text.language import _
from bench.text.stem import stem

# From this many words on, a phrase is a statement, and other words may say part of it.
_LONG = 4
# The words of a short phrase that stand further apart than this belong to different things.
_REACH = 10
# Words for a kind of thing, which alone name nothing.
_KINDS = (
    "university college school city county state river lake mountain island street road park bank "
    "company department team office building center centre system service plan policy act war "
    "council authority agency group area region season period time reason method process type "
    "form fee leave order united new north south east west st national international"
)
_TITLES = "king queen prince princess president lord lady pope father general captain professor"
_KIND_WORDS = frozenset(map(stem, f"{_KINDS} {_TITLES}".split()))
_TITLE_WORDS = frozenset(map(stem, _TITLES.split()))
_PARTS_OF_A_PERIOD = (
    "spring summer autumn fall winter start beginning middle end early late half quarter"
)
_SEASONS = frozenset(map(stem, _PARTS_OF_A_PERIOD.split()))
_NICKNAME_PAIRS = (
    "bill/william billy/william bob/robert bobby/robert dick/richard jim/james jimmy/james "
    "joe/joseph tom/thomas tony/anthony mike/michael dave/david steve/stephen ted/edward "
    "eddie/edward andy/andrew nick/nicholas charlie/charles liz/elizabeth kate/katherine"
)
_NICKNAMES = {stem(a): stem(b) for a, b in (pair.split("/") for pair in _NICKNAME_PAIRS.split())}
# Characters that join a Chinese name to its sentence.
_HAN_LINKS = frozenset("叫名称位有属自从到去用即指作做像成说过得让靠设落处能受")

# The worth of the phrase's next term, by how far on it stands in the answer; best first.
_COMPANY = ((1, 4), (2, 3), (3, 2), (-1, 2), (-2, 2), (-3, 1), (4, 1), (5, 1))
_CHARACTER_COMPANY = ((1, 4), (2, 1))

Places = Mapping[Term, list[int]]
Placed = list[int | None]  # for each of the phrase's terms, where the answer has it


def reworded(
    phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion, facts: Places
) -> str | None:
    """The reason to hold that the answer says the phrase, or None if it does not."""
    if not facts and phrase.words.isdisjoint(answer.words):
        return None
    news = _news(phrase, question)
    present = sum(
        phrase.terms[index] in answer.words or phrase.terms[index] in facts for index in news
    )
    needs_half = phrase.by_character and not (phrase.facts and question.asks_for_fact)
    if not present or (needs_half and 2 * present < len(news)):
        return None
    placed = _without_strays(phrase, _place(phrase, answer, facts))
    missing = [phrase.terms[index] for index in news if placed[index] is None]
    if len(missing) == len(news) or any(_is_label(term, phrase) for term in missing):
        return None
    if phrase.ends_in_letter and (placed[-1] is None or phrase.terms[-1] in FILLERS):
        return None
    found = [at for index in news if (at := placed[index]) is not None]
    if len(phrase.terms) < _LONG and len(phrase.items) == 1 and max(found) - min(found) > _REACH:
        return None
    if _swaps_values(phrase, placed) or _heads_another(phrase, placed, answer, question):
        return None
    replaced = set(_replaced(phrase, placed, answer, question))
    is_part = not replaced and _is_part(phrase, answer, question)
    is_part = is_part or _is_key(phrase, placed, replaced, question)
    if not is_part and not _is_enough(phrase, placed, news, replaced, question):
        return None
    if _contradicts(phrase, placed, answer, question) or _counts_another(phrase, answer, facts):
        return None
    if missing:
        return _('says "{phrase}" in other words', phrase=phrase.text)
    return _('says "{phrase}" in another order', phrase=phrase.text)


def _news(phrase: Phrase, question: ParsedQuestion) -> list[int]:
    """The terms that the question does not give away."""
    terms, pairs = phrase.terms, question.pairs
    return [
        index
        for index, term in enumerate(terms)
        if term not in question.asked
        or (
            is_character(term)
            and terms[index : index + 2] not in pairs
            and terms[index - 1 : index + 1] not in pairs
        )
    ]


def _is_label(term: Term, phrase: Phrase) -> bool:
    """A model number, or the B of "B座", which no other word can say."""
    if not isinstance(term, str):
        return False
    return not term.isalpha() or (phrase.by_character and len(term) == 1 and term.isascii())


def _place(phrase: Phrase, answer: ParsedAnswer, facts: Places) -> Placed:
    """Puts each term where it has the most of its neighbours."""
    options = [
        facts[term][:MOST_PLACES] if term in facts else answer.places(term) for term in phrase.terms
    ]
    weights = _CHARACTER_COMPANY if phrase.by_character else _COMPANY
    placed: Placed = []
    for index, own in enumerate(options):
        before = options[index - 1] if index else []
        after = options[index + 1] if index + 1 < len(options) else []
        best, most = None, -1
        for at in own:
            company = _company(at, before, -1, weights) + _company(at, after, 1, weights)
            if company > most:
                best, most = at, company
        # One Chinese character on its own is chance.
        is_chance = (
            not most
            and is_character(phrase.terms[index])
            and range(index, index + 1) not in phrase.items
        )
        placed.append(None if is_chance else best)
    return placed


def _without_strays(phrase: Phrase, placed: Placed) -> Placed:
    """A far-off "U.S." is no part of "Electoral College", and no reason to reject it."""
    found = {at for at in placed if at is not None}
    if len(found) != 3 or len(phrase.terms) != 3 or len(phrase.items) > 1 or phrase.facts:
        return placed
    pair = {at for at in found if at - 1 in found or at + 1 in found}
    is_far = max(found) - min(found) > _REACH
    return [at if at in pair else None for at in placed] if pair and is_far else placed


def _company(at: int, others: list[int], step: int, weights: tuple[tuple[int, int], ...]) -> int:
    if others:
        for distance, weight in weights:
            if at + step * distance in others:
                return weight
    return 0


def _replaced(
    phrase: Phrase, placed: Placed, answer: ParsedAnswer, question: ParsedQuestion
) -> Iterator[int]:
    """The terms in whose place another word stands: "Jane Smith", "Bank of Spain", "南京大学"."""
    for item in phrase.items:
        for left, right in pairwise(item):
            for here, there, step in ((left, right, 1), (right, left, -1)):
                at, other_at, wanted = placed[here], placed[there], phrase.terms[there]
                if at is None or not isinstance(wanted, str):
                    continue
                if other_at is not None and (
                    not phrase.is_tight or -3 <= (other_at - at) * step <= 3 - phrase.by_character
                ):
                    continue
                other = _beside(answer, at, step, phrase.between.get(right, ()))
                if other and _is_substitute(other, wanted, phrase, answer, question):
                    yield there


def _beside(
    answer: ParsedAnswer, at: int, step: int, skips: Container[Term | None] = ()
) -> str | None:
    for index in range(at + step, at + 4 * step, step):
        term = answer.terms[index] if 0 <= index < len(answer.terms) else None
        if term not in skips:
            return term if isinstance(term, str) and term not in STOP_WORDS else None
    return None


def _is_substitute(
    other: str, wanted: str, phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion
) -> bool:
    if other in question.asked or other in phrase.words or other in _HAN_LINKS:
        return False
    if phrase.is_name and (
        (other in _TITLE_WORDS and wanted not in _TITLE_WORDS) or not answer.may_be_name(other)
    ):
        return False
    if _NICKNAMES.get(other) == wanted or _NICKNAMES.get(wanted) == other:
        return False
    short, long = sorted((other, wanted), key=len)
    stands_for = short[0] if len(short) < 3 and phrase.is_name else short  # "J. K.", or "Greg"
    if long.startswith(stands_for) and len(long) > 2:
        return False
    is_respelled = len(short) == len(long) > 7 and sum(map(str.__ne__, short, long)) == 1
    return not is_respelled


def _swaps_values(phrase: Phrase, placed: Placed) -> bool:
    """Whether two values of one kind have changed places: "5 pm to 9 am", "9:16"."""
    for item in phrase.items if len(phrase.facts) > 1 else ():
        for left, right in pairwise(item):
            one, other, at, other_at = *phrase.terms[left : right + 1], placed[left], placed[right]
            is_pair = not isinstance(one, str) and type(one) is type(other)
            if is_pair and at is not None and other_at is not None and other_at < at:
                return True
    return False


def _heads_another(
    phrase: Phrase, placed: Placed, answer: ParsedAnswer, question: ParsedQuestion
) -> bool:
    """Whether what is left of the phrase belongs to something else: "credit card" for "store
    credit", or "100 miles" for "100 knots"."""
    kept = [at for at in placed if at is not None]
    if len(kept) > 1 or phrase.by_character:
        return False
    said = answer.terms[kept[0]]
    if isinstance(said, Quantity):
        wanted = phrase.terms[placed.index(kept[0])]
        is_bare = isinstance(wanted, Quantity) and not wanted.measure and placed[-1] is None
        # The unit may stand apart from its number in the phrase, as in "30+ days".
        has_unit = any(word in said.text for word in phrase.words if len(word) > 1)
        return is_bare and bool(said.measure) and not has_unit
    follower = _beside(answer, kept[0], 1)
    is_head = placed[-1] is not None and len(placed) > 1 and said not in phrase.names
    return is_head and follower is not None and follower not in question.asked


def _is_part(phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion) -> bool:
    """Whether all that a brief answer adds to the question is a telling part of the phrase."""
    if phrase.by_character or len(phrase.items) > 1:
        return False
    added = answer.words - STOP_WORDS - question.asked
    is_telling = len(added) > 1 or not added.isdisjoint(phrase.names)
    return is_telling and added <= phrase.words and not added <= _KIND_WORDS


def _is_key(phrase: Phrase, placed: Placed, replaced: set[int], question: ParsedQuestion) -> bool:
    """Whether the answer has the part that was asked for: the date, or the name."""
    terms = phrase.terms
    if question.asks_for_fact and any(map(_is_date, phrase.facts)) and len(phrase.items) == 1:
        # The year in "on Flag Day in 1954".
        return all(i + 1 in phrase.between and terms[i] not in _SEASONS for i in replaced)
    names = [index for index, term in enumerate(terms) if term in phrase.names]
    if not question.asks_for_name or phrase.facts or len(phrase.items) > 1 or len(names) < 2:
        return False
    # The name in "composed by Turner Layton".
    return names[0] > 0 and all(placed[i] is not None and i not in replaced for i in names)


def _is_date(fact: Fact) -> bool:
    return isinstance(fact, Date) or (isinstance(fact, Quantity) and fact.is_year)


def _is_enough(
    phrase: Phrase, placed: Placed, news: list[int], replaced: set[int], question: ParsedQuestion
) -> bool:
    said = [index for index in news if placed[index] is not None]
    share, last = len(said) / len(news), len(phrase.terms) - 1
    if phrase.any_item and not replaced and any(set(item) <= set(said) for item in phrase.items):
        return True
    if len(phrase.items) > 1:
        return not replaced and all(
            2 * sum(index in said for index in item) >= sum(index in news for index in item)
            for item in phrase.items
        )
    if phrase.facts and question.asks_for_fact and (not replaced or len(news) > 2 * _LONG):
        return True
    if len(news) >= _LONG * (1 + phrase.by_character) and not phrase.is_name:
        return _keeps_statement(phrase, news, said, replaced, question)
    if phrase.by_character:
        # A Chinese name may lose its outer region or its last character, but not its core.
        is_core = share > 0.6 or (placed[last] is not None and share >= 0.5 and len(said) > 2)
        return not replaced and is_core
    return _is_short_form(phrase, placed, said, share, replaced)


def _is_short_form(
    phrase: Phrase, placed: Placed, said: list[int], share: float, replaced: set[int]
) -> bool:
    last = len(phrase.terms) - 1
    kept = {phrase.terms[index] for index in said}
    if None in placed and kept <= _KIND_WORDS and not (len(kept) > 1 and kept == phrase.names):
        return False
    if replaced:
        # "A virtual reality world" for "a virtual reality simulator": one thing, by another noun.
        is_noun = replaced == {last} and not phrase.is_name and not phrase.facts
        is_whole = placed.count(None) == 1 and (len(said) > 1 or phrase.terms[last] in _KIND_WORDS)
        return is_noun and is_whole
    head = range(min(phrase.between, default=last + 1))
    keeps_head = all(placed[index] is not None for index in head) and not set(head).isdisjoint(said)
    keeps_names = bool(phrase.names) and phrase.names <= kept
    return share >= 0.5 or keeps_head or keeps_names or last in said


def _keeps_statement(
    phrase: Phrase, news: list[int], said: list[int], replaced: set[int], question: ParsedQuestion
) -> bool:
    """A statement's key facts are its numbers, its names, and the words that it ends on."""
    names = {index for index in news if phrase.terms[index] in phrase.names}
    if not replaced.isdisjoint(names):
        return False
    if names and question.asks_for_name and names.issubset(said):
        return True
    share = len(said) / len(news)
    ending = news[-4:] if phrase.by_character else news[-2:]
    # Word for word but for its ending, it is a near miss and no paraphrase.
    if replaced and replaced.issubset(ending) and set(news).issubset(said + ending):
        return False
    return share >= (0.7 if replaced else 0.55 if phrase.by_character else 0.5)


def _contradicts(
    phrase: Phrase, placed: Placed, answer: ParsedAnswer, question: ParsedQuestion
) -> bool:
    found = [at for at in placed if at is not None]
    for term, at in zip(phrase.terms, placed, strict=True):
        opposite = OPPOSITE.get(term) if at is None and isinstance(term, str) else None
        others = answer.places(opposite) if opposite and opposite not in phrase.words else []
        if any(abs(one - other) <= 3 for other in others for one in found):
            return True
    if NOT in phrase.words:
        said = [
            at
            for term, at in zip(phrase.terms, placed, strict=True)
            if at is not None and term != NOT
        ]
        return all(DENIALS.isdisjoint(answer.terms[max(0, at - 3) : at + 1]) for at in said)
    if question.negative:
        return False
    starts = {placed[item[0]] for item in phrase.items} | {min(found), max(found)}
    return any(at is not None and is_denied(answer.terms, at, at, question.asked) for at in starts)


def _counts_another(phrase: Phrase, answer: ParsedAnswer, facts: Places) -> bool:
    """Whether a word beside an expected number stands beside another one: "season 5 episode 7"."""
    for one, other in pairwise(phrase.terms if phrase.facts else ()):
        for word, fact, step in ((one, other, 1), (other, one, -1)):
            if isinstance(word, str) and isinstance(fact, Quantity):
                beside = [
                    at + step for at in answer.places(word) if 0 <= at + step < len(answer.terms)
                ]
                rivals = [at for at in beside if isinstance(answer.terms[at], Quantity)]
                if rivals and not any(at in facts[fact] for at in rivals):
                    return True
    return False
