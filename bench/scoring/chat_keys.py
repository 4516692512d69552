"""Keeps the credentials that go to a chat endpoint out of what it sends back."""

import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from bench.scenario.scoring import Endpoint
from bench.scenario.secrets import MASK, Keys, Secrets, scrub

PIECE = 6  # characters of a key that give a word away


class KeyMask:
    def __init__(self, endpoint: Endpoint) -> None:
        secrets, parts = Secrets(), urlsplit(endpoint.url)
        sent = {"url": endpoint.url, "headers": endpoint.headers, "params": endpoint.params}
        for keys, text in _texts((), sent):
            secrets.conceal(keys, text, text)
        known = [word for secret in secrets.certain | secrets.possible for word in secret.split()]
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            known.append(b64encode(login.encode()).decode())
        self._pieces = {
            word[start : start + PIECE]
            for word in known
            for start in range(max(len(word) - PIECE, 0) + 1)
            if len(word) >= 4
        }
        # Fewer, since a reply's ordinary words must stay as they are.
        whole = {*secrets.for_answers(), *(word for word in known if len(word) >= 16)}
        self._whole = sorted(whole, key=len, reverse=True)

    def out_of_reply(self, text: str) -> str:
        return scrub(text, self._whole)

    def out_of_error(self, text: str) -> str:
        """Hides each word that holds a piece of a key, as servers escape and shorten keys."""

        def hide(word: re.Match[str]) -> str:
            return MASK if any(piece in word[0] for piece in self._pieces) else word[0]

        return re.sub(r'[^\s"]+', hide, self.out_of_reply(text)[:2000])


def _texts(keys: Keys, value: Any) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts((*keys, str(key)), inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(keys, inner)
    elif isinstance(value, str):
        yield keys, value
