"""Why a request failed, in words that are safe to keep and to print."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec

from bench.records.reply import ErrorKind
from bench.targets.values import parse_json

Fault = tuple[ErrorKind, str]

MAX_DETAIL = 400  # characters
_LOOKED_AT = 8000  # far past the above, so that a secret is masked before it can be cut in two
_SHORTEST_SECRET = 6  # masking "1" or "true" would only garble the message

_SECRET_NAME = re.compile(r"auth|key|token|secret|passw|cookie|credential|session|sig", re.I)
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(?<=\S)\?[^\s\"'=?]{1,100}=[^\s\"']*")


def server_words(value: Any) -> str:
    """The message inside an error, whichever of the usual shapes it has."""
    if type(value) is bytes:
        try:
            return server_words(parse_json(value))
        except (ValueError, RecursionError):
            return value[:_LOOKED_AT].decode(errors="replace")
    if type(value) is dict:
        for key in ("message", "error", "detail", "msg", "status"):
            inner = value.get(key)
            if inner and type(inner) in (str, dict):
                words, code = server_words(inner), value.get("code")
                return f"{words} ({code})" if code and type(code) is str else words
    return value if type(value) is str else json.dumps(value, ensure_ascii=False)


class Redactor:
    """Servers quote the request in their errors, credentials included."""

    def __init__(self, *settings: msgspec.Struct) -> None:
        found = set(_secrets(msgspec.to_builtins(settings), named=False))
        self._secrets = sorted(
            (secret for secret in found if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True
        )

    def __call__(self, text: str) -> str:
        """One printable line of bounded length, with no credential, URL query or userinfo."""
        text = text[:_LOOKED_AT]
        for secret in self._secrets:
            text = text.replace(secret, "***")
        text = " ".join(_QUERY.sub("", _USERINFO.sub("", text)).split())
        if len(text) > MAX_DETAIL:
            text = text[: MAX_DETAIL - 1] + "…"
        return "".join(char if char.isprintable() else "\ufffd" for char in text)


def _secrets(value: Any, named: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _secrets(inner, named or bool(_SECRET_NAME.search(str(key))))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets(inner, named)
    elif isinstance(value, str):
        if named:
            yield value
            yield from re.findall(r"(?:^\w+ |=)([^\s;]+)", value)  # after "Bearer", or in a cookie
        in_url = re.findall(r"://[^/:\s]*:([^/\s]*)@", value)
        pairs = re.findall(r"[?&]([^=&\s]+)=([^&\s]+)", value)
        for secret in in_url + [secret for name, secret in pairs if _SECRET_NAME.search(name)]:
            yield from (secret, unquote(secret))
