"""What a reply says about itself: whether a cache answered, and where the time went."""

import re
from collections.abc import Iterable
from typing import Any

from bench.scenario.target import Signal
from bench.targets.values import as_number

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|[,;=]|[^\s",;=]+')
_HIT = re.compile(r"(?<![a-z])hit(?![a-z])|^(true|yes|1)$")
_MISS = re.compile(r"miss|pass|refresh|disabled|dynamic|expired|^(false|no|0)$")


def read_members(header: str) -> list[tuple[str, dict[str, str]]]:
    """Reads `a;x=1, b;y="p, q"`, the shape of both Server-Timing and Cache-Status."""
    members: list[list[list[str]]] = [[[]]]
    for token in _TOKEN.findall(header):
        if token == ",":
            members.append([[]])
        elif token == ";":
            members[-1].append([])
        elif token != "=":
            members[-1][-1].append(token.strip('"'))
    return [
        # Reversed, so that the first of a repeated parameter wins.
        (name[0], {words[0].lower(): "".join(words[1:2]) for words in reversed(rest) if words})
        for name, *rest in members
        if name
    ]


def server_timing(headers: Iterable[str]) -> dict[str, float]:
    """Milliseconds for each stage. A stage that is named twice ran twice."""
    stages: dict[str, float] = {}
    for header in headers:
        for name, parameters in read_members(header):
            if (duration := as_number(parameters.get("dur"))) is not None and duration >= 0:
                stages[name] = stages.get(name, 0.0) + duration
    return stages


def is_hit(signal: Signal, value: Any) -> bool | None:
    """What one value of a header or a field says. None when it says neither."""
    if signal.present:
        return value is not False
    if isinstance(value, list | dict):
        return None
    text = str(value).strip().lower()
    if signal.equals is not None:
        wanted = str(signal.equals).lower()
        return text == wanted or wanted in map(str.strip, text.split(","))
    header = (signal.header or "").lower()
    if header == "cache-status":
        return any(found.get("hit") in ("", "?1") for _, found in read_members(text))
    if header == "age":  # some caches send 0 on a miss, and a hit may be under a second old
        return True if as_number(text) else None
    return True if _HIT.search(text) else False if _MISS.search(text) else None
