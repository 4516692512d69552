"""Keeps secrets out of what a service sent back, however it spelt them."""

import html
import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote, quote_plus

import msgspec

from bench.scenario.secrets import MASK, Secrets, is_secret_name
from bench.scenario.types import Section
from bench.text.nested import map_texts

_SHORTEST = 5  # masking "1" or "true" would only garble a message
_NO_ORDINARY_WORD = 16
_PIECE, _SHORTEST_PIECE = 6, 4  # characters of a secret that give it away
_PAIR = re.compile(r'(?<![\w-])(?P<name>[\w-]+)(?:=|":)(?P<value>"(?:[^"\\]|\\.)*"|[^&\s,"{}\[]+)')


class Mask:
    """Called on a message, it hides all that may be secret. `answer` hides less, `pieces` more."""

    def __init__(self, secrets: Secrets) -> None:
        self._known = secrets.certain | secrets.possible
        self._in_messages = _spellings(each for each in self._known if len(each) >= _SHORTEST)
        self._in_answers = _spellings(filter(_is_unusual, secrets.certain))

    @classmethod
    def of(cls, **sections: Section | None) -> Self:
        """For code that has its own settings, and not the scenario file."""
        secrets = Secrets()
        secrets.note_sent((), msgspec.to_builtins(sections))
        words = (word for each in secrets.certain | secrets.possible for word in each.split())
        secrets.certain |= {word for word in words if len(word) >= _NO_ORDINARY_WORD}
        return cls(secrets)

    def __call__(self, text: str) -> str:
        text = _without(self._in_messages, text)
        if text.endswith("…"):  # cut short before it came here, perhaps in mid-secret
            for secret in self._in_messages:
                if secret[:_SHORTEST_PIECE] in text[-len(secret) - 1 :]:
                    for size in range(len(secret), _SHORTEST_PIECE - 1, -1):
                        if text.endswith(secret[:size] + "…"):
                            return f"{text[: -size - 1]}{MASK}…"
        return text

    def answer(self, text: str) -> str:
        """Only what is surely secret, since masking an ordinary word would change a score."""
        return _without(self._in_answers, text)

    def pieces(self, text: str) -> str:
        """Also each word that holds a piece of a secret, as providers shorten keys in errors."""

        def hide(word: re.Match[str]) -> str:
            return MASK if any(piece in word[0] for piece in self._pieces) else word[0]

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

    @cached_property
    def _signs(self) -> list[bytes]:
        whole = [msgspec.json.encode(secret)[1:-1] for secret in self._in_messages]
        return [*whole, '…"'.encode()] if whole else []

    @cached_property
    def _pieces(self) -> set[str]:
        return {
            word[start : start + _PIECE]
            for secret in self._known
            for word in secret.split()
            for start in range(max(len(word) - _PIECE, 0) + 1)
            if len(word) >= _SHORTEST_PIECE
        }


def _is_unusual(secret: str) -> bool:
    return len(secret) >= 11 or (len(secret) >= 6 and not secret.isalpha())


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Longest first, so that no secret leaves a tail of another behind."""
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
    return sorted(found, key=lambda spelling: (-len(spelling), spelling))


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text
