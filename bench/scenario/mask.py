"""Keeps secrets out of what a service sent back, however it spelt them."""

import html
import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Self
from urllib.parse import quote, quote_plus

import msgspec

from bench.scenario.secrets import MASK, Secrets, is_secret_name
from bench.scenario.types import Section
from bench.text.nested import map_texts

MAX_LEARNT = 64  # tokens; one that is older expired long ago
_SHORTEST = 5  # masking "1" or "true" would only garble a message
_NO_ORDINARY_WORD = 16
_PIECE, _SHORTEST_PIECE = 6, 4  # characters of a secret that give it away
_WORD = re.compile(r"[^\W_]+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-zA-Z0-9]{16})[\w+/=.-]+")
_PAIR = re.compile(r'(?<![\w-])(?P<name>[\w-]+)(?:=|":)(?P<value>"(?:[^"\\]|\\.)*"|[^&\s,"{}\[]+)')


class Mask:
    """Replaces secrets in text.

    Calling it hides all that may be secret, as suits a message. `answer` hides only what surely is,
    and `pieces` also hides parts of secrets.
    """

    def __init__(self, secrets: Secrets) -> None:
        certain, possible = secrets.certain, secrets.possible
        self._known = certain | possible
        self._own_in_messages = _spellings(each for each in self._known if len(each) >= _SHORTEST)
        self._own_in_answers = _spellings(
            [*filter(_is_unusual, certain), *filter(_RANDOM.fullmatch, possible)]
        )
        self._learnt: dict[str, set[str]] = {}  # each with its spellings, oldest first
        self._index()

    def learn(self, secret: str) -> None:
        """Also hides a token that was issued during the run.

        Every record is searched for each one, so only the latest `MAX_LEARNT` are kept.
        """
        self._learnt.pop(secret, None)
        self._learnt[secret] = _spellings([secret] if len(secret) >= _SHORTEST else [])
        if len(self._learnt) > MAX_LEARNT:
            del self._learnt[next(iter(self._learnt))]
        self._index()

    def _index(self) -> None:
        unusual = (spelt for secret, spelt in self._learnt.items() if _is_unusual(secret))
        self._in_messages = _longest_first(self._own_in_messages.union(*self._learnt.values()))
        self._in_answers = _longest_first(self._own_in_answers.union(*unusual))
        self._signs = [msgspec.json.encode(secret)[1:-1] for secret in self._in_messages]
        if self._signs:
            self._signs.append('…"'.encode())  # a text that was cut short

    @classmethod
    def of(cls, **sections: Section | None) -> Self:
        """For code that has its own settings, and not the scenario file."""
        secrets = Secrets()
        secrets.note_sent((), msgspec.to_builtins(sections))
        words = (word for each in secrets.certain | secrets.possible for word in each.split())
        secrets.certain |= {word for word in words if len(word) >= _NO_ORDINARY_WORD}
        return cls(secrets)

    def __call__(self, text: str) -> str:
        for secret in self._in_messages:
            text = text.replace(secret, MASK)
        if text.endswith("…"):  # cut short before it came here, perhaps in mid-secret
            for secret in self._in_messages:
                if secret[:_SHORTEST_PIECE] in text[-len(secret) - 1 :]:
                    for size in range(len(secret), _SHORTEST_PIECE - 1, -1):
                        if text.endswith(secret[:size] + "…"):
                            return f"{text[: -size - 1]}{MASK}…"
        return text

    def answer(self, text: str, expected: str = "") -> str:
        """Hides only what is surely secret, and spares those of its words that are in `expected`.

        `expected` is what the text will be scored against. That is stored in the open anyway, and
        hiding its words would make a right answer wrong.
        """
        for secret in self._in_answers:
            if secret in text:
                text = text.replace(secret, _stand_in(secret, expected))
        return text

    def shares_a_word(self, text: str) -> bool:
        """Whether a text has any word of a secret that `answer` hides."""
        text = text.casefold()  # searched whole, since Chinese puts no spaces round a word
        words = (word for one in self._in_answers for word in _WORD.findall(one.casefold()))
        return any(word in text for word in words if len(word) > 2)

    def pieces(self, text: str) -> str:
        """Also each word that holds a piece of a secret, as providers shorten keys in errors."""
        pieces = {
            word[start : start + _PIECE]
            for secret in (*self._known, *self._learnt)
            for word in secret.split()
            for start in range(max(len(word) - _PIECE, 0) + 1)
            if len(word) >= _SHORTEST_PIECE
        }

        def hide(word: re.Match[str]) -> str:
            return MASK if any(piece in word[0] for piece in pieces) else word[0]

        return re.sub(r'[^\s"]+', hide, self(text))

    def within(self, value: Any) -> Any:
        """Every text inside plain data, as a message."""
        return map_texts(self, value, keys=True)

    def header(self, name: str, value: str) -> str:
        return self(f"{name}: {MASK if is_secret_name(name) else value}")

    def sent(self, text: str) -> str:
        """A request's URL or body, where a name also gives away a secret too short to look for."""

        def hide(pair: re.Match[str]) -> str:
            secret = is_secret_name(pair["name"]) and pair["value"] not in ("true", "false")
            return pair[0].removesuffix(pair["value"]) + MASK if secret else pair[0]

        return _PAIR.sub(hide, self(text))

    def may_change(self, encoded: bytes) -> bool:
        """A quick look at JSON, so that most of it need not be decoded."""
        return any(sign in encoded for sign in self._signs)


def _is_unusual(secret: str) -> bool:
    return len(secret) >= 11 or (len(secret) >= 6 and not secret.isalpha())


def _spellings(secrets: Iterable[str]) -> set[str]:
    found = set()
    for secret in secrets:
        escaped = json.dumps(secret)[1:-1]
        found |= {
            secret,
            escaped,
            escaped.replace("/", "\\/"),
            json.dumps(secret, ensure_ascii=False)[1:-1],
            quote(secret),
            quote_plus(secret),
            quote_plus(secret, safe="/?:@!$'()*,"),
            html.escape(secret),
        }
    return found


def _longest_first(spellings: set[str]) -> list[str]:
    """So that no secret leaves a tail of another behind."""
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


def _stand_in(secret: str, expected: str) -> str:
    expected = unicodedata.normalize("NFKC", expected).casefold()
    whole_words = set(_WORD.findall(expected))

    def hide(word: re.Match[str]) -> str:
        plain = word[0].casefold()
        # One or two letters would be found inside almost any text.
        spared = plain in expected if len(plain) > 2 else plain in whole_words
        return word[0] if spared else MASK

    partly_hidden = _WORD.sub(hide, secret)
    return partly_hidden if _WORD.search(partly_hidden) else MASK
