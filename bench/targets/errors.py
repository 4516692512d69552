"""Why a request failed, in words that are safe to keep and to print."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from bench.scenario.mask import Mask
from bench.scenario.target import Call, TargetSettings
from bench.store.reply import ErrorKind
from bench.targets.values import parse_json

RequestError = tuple[ErrorKind, str]

MAX_DETAIL = 400  # characters
_LOOKED_AT = 8000  # far past the above, so that a secret is masked before it can be cut in two

_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(?<=\S)\?[^\s\"'=?]{1,100}=[^\s\"']*")


def status_kind(status: int) -> ErrorKind:
    """For a status outside 2xx."""
    return "rate_limited" if status == 429 else "http_status"


def error_message(value: Any) -> str:
    """The message inside an error, whichever of the usual shapes it has."""
    if type(value) is bytes:
        try:
            return error_message(parse_json(value))
        except (ValueError, RecursionError):
            return value[:_LOOKED_AT].decode(errors="replace")
    if type(value) is dict:
        for key in ("message", "error", "detail", "msg", "status"):
            inner = value.get(key)
            if inner and type(inner) in (str, dict):
                words, code = error_message(inner), value.get("code")
                return f"{words} ({code})" if code and type(code) is str else words
    return value if type(value) is str else json.dumps(value, ensure_ascii=False)


def _safe_line(mask: Mask, text: str) -> str:
    """One printable line of bounded length. Servers quote the request, credentials included."""
    text = " ".join(_QUERY.sub("", _USERINFO.sub("", mask(text[:_LOOKED_AT]))).split())
    if len(text) > MAX_DETAIL:
        text = text[: MAX_DETAIL - 1] + "…"
    return "".join(char if char.isprintable() else "\ufffd" for char in text)


def redactor(target: TargetSettings, call: Call | None = None) -> Callable[[str], str]:
    return partial(_safe_line, Mask.of(target=target, call=call))
