"""An answer read once, so that many phrases can be looked for in it."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from msgspec.structs import replace

from bench.scoring.rules.facts import Quantity, agrees
from bench.scoring.rules.phrases import STOP_WORDS, Phrase
from bench.scoring.rules.terms import FILLERS, PAUSE, STOP, Term, read_words, reword, with_facts
from bench.text.numerals import in_digits

# Places tried for one phrase. It keeps the work linear when an answer repeats itself.
MOST_PLACES = 50


_CAPITALS = re.compile(r"[A-Z][a-z]+(?: (?:of |for |and |the )?[A-Z][a-z]+){1,6}")


class ParsedAnswer:
    def __init__(self, text: str, folded: str, phrases: Sequence[Phrase]) -> None:
        """Reads numbers and dates only if a phrase has some, since they take most of the time."""
        self.text, self.folded = text, folded
        has_facts = any(phrase.facts or phrase.is_long for phrase in phrases)
        plain = in_digits(reword(folded)) if has_facts else reword(folded)
        self.terms, self.facts = with_facts(plain) if has_facts else (read_words(plain), [])
        self.words = set(self.terms)
        self._places: dict[Term, list[int]] = {}

    @cached_property
    def _unspaced(self) -> str:
        return self.folded.replace(" ", "").replace("-", "").replace("'", "")

    def may_be_name(self, word: str) -> bool:
        return word[:4].capitalize() in self.text or self.text[1:].islower() or self.text.isupper()

    def abbreviates(self, phrase: Phrase) -> bool:
        """Whether one of the answer and the phrase has the other's initials."""
        if len(phrase.initials) > 2 or phrase.initials in ("US", "UK", "UN", "EU", "HR"):
            text = self.text.replace(".", "").replace("USA", "US")
            return phrase.initials in text and bool(re.search(rf"\b{phrase.initials}\b", text))
        if len(phrase.terms) == 1 and len(phrase.text) > 1 and phrase.text.isupper():
            names = _CAPITALS.findall(self.text)
            return any(
                "".join(filter(str.isupper, name.removeprefix("The "))) == phrase.text
                for name in names
            )
        return False

    def places(self, word: Term) -> list[int]:
        if word not in self._places:
            found = self._places[word] = []
            if word in self.words:
                for _ in range(min(self.terms.count(word), MOST_PLACES)):
                    found.append(self.terms.index(word, found[-1] + 1 if found else 0))
        return self._places[word]

    def spans(self, phrase: Phrase, facts: Mapping[Term, list[int]]) -> list[tuple[int, int]]:
        """Where the phrase stands in its own order, fillers and commas aside."""
        if not phrase.words <= self.words:
            return [] if phrase.by_character else self._spans_respaced(phrase.letters)
        head, *tail = phrase.terms
        spans = []
        for first in facts[head][:MOST_PLACES] if head in facts else self.places(head):
            if self.terms[first + 1 : first + 1 + len(tail)] == tail and not phrase.facts:
                spans.append((first, first + len(tail)))
                continue
            at = first
            for term in tail:
                at = self._next(at, term, facts)
                if not at:
                    break
            else:
                spans.append((first, at))
        return spans

    def _next(self, at: int, wanted: Term, facts: Mapping[Term, list[int]]) -> int:
        for index, term in enumerate(self.terms[at + 1 : at + 5], at + 1):
            if term == wanted if isinstance(wanted, str) else index in facts[wanted]:
                return index
            if term not in STOP_WORDS or term == STOP:
                break
        return 0

    def _spans_respaced(self, letters: str) -> list[tuple[int, int]]:
        if len(letters) < 4 or letters not in self._unspaced:
            return []
        words = [term if isinstance(term, str) else term.text for term in self.terms]
        if (start := "".join(words).find(letters)) < 0:
            return []
        edges = list(accumulate(map(len, words), initial=0))
        first, end = bisect_left(edges, start), bisect_left(edges, start + len(letters))
        is_whole = edges[first] == start and edges[end] == start + len(letters)
        return [(first, end - 1)] if is_whole else []

    def both_ends(self, wanted: Quantity) -> list[int]:
        """Where a range is given as two values, as in "began in 1990 and ended in 1995"."""
        low, high = replace(wanted, high=wanted.low), replace(wanted, low=wanted.high)
        high = replace(high, number=f"{high.low / high.size:f}")
        for (at, one), (_, other) in zip(self.facts, self.facts[1:], strict=False):
            if agrees(low, one) and agrees(high, other):
                return [at]
        return []

    def neighbours(self, first: int, last: int) -> tuple[Term | None, Term | None]:
        """The nearest term on each side, within the clause and past fillers."""
        before = (
            term for term in reversed(self.terms[max(0, first - 4) : first]) if term not in FILLERS
        )
        after = (term for term in self.terms[last + 1 : last + 5] if term not in FILLERS)
        one, other = next(before, STOP), next(after, STOP)
        return (None if one in (PAUSE, STOP) else one, None if other in (PAUSE, STOP) else other)

    def sentence_before(self, at: int) -> list[Term]:
        terms = self.terms[max(0, at - 40) : at]
        while STOP in terms:
            terms = terms[terms.index(STOP) + 1 :]
        return terms
