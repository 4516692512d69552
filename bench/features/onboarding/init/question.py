"""Finds where a sample request holds its question, and puts `{{query}}` there."""

import re
from typing import Any
from urllib.parse import quote

from bench.features.onboarding.init.curl import SampleRequest
from bench.features.onboarding.init.parts import (
    Template,
    map_literals,
    replaced,
    spell,
    unescaped,
    variables,
)
from bench.features.onboarding.probe.body import Route, leaves, selector
from bench.scenario.secrets import is_secret_name
from bench.text.nested import map_texts
from bench.text.scripts import HAN

QUERY = "{{query}}"
_QUOTED_QUERY = spell([QUERY])  # as it arrives from a curl command

_NAMES = [  # likeliest first
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(user_?)?(question|query)(_?text)?|q|问题|提问",
        r"(user_?|chat_?)?(message|msg|prompt|input|utterance)s?(_?(text|value))?|ask",
        r"text|content|search|内容",
    )
]
_HISTORY = re.compile(r"(chat_?|conversation_?)?history", re.IGNORECASE)
_NOT_ASKED = re.compile(r"system.*|instructions?|template|.*history", re.IGNORECASE)
_GRAPHQL = re.compile(r"\s*((query|mutation|subscription)\b[^{?]*)?\{")


def question_rank(name: str) -> int:
    """Higher is likelier; 0 for a name that says nothing."""
    return next((len(_NAMES) - at for at, form in enumerate(_NAMES) if form.fullmatch(name)), 0)


def drop_history(body: Any) -> bool:
    """Removes a sample's earlier turns from its body, and returns whether there were any."""
    dropped = False
    for key, value in body.items() if isinstance(body, dict) else ():
        if not isinstance(value, list):
            dropped |= drop_history(value)
            continue
        roles = [turn.get("role") if isinstance(turn, dict) else None for turn in value]
        if _HISTORY.fullmatch(key) and (roles[-1:] != ["user"] or len(body) > 1):
            kept = []
        elif "user" in roles:
            last = len(roles) - 1 - roles[::-1].index("user")
            instructions = [at for at, role in enumerate(roles) if role in ("system", "developer")]
            kept = [value[at] for at in sorted([*instructions, last])]
        else:
            continue
        dropped |= len(kept) < len(value)
        body[key] = kept
    return dropped


def place_question(sample: SampleRequest, typed: str | None) -> tuple[str | None, list[str]]:
    """Returns the question that was there, and the places that now hold `{{query}}`."""
    asked = None
    texts = _texts(sample)
    if not any(QUERY in text for _, text in texts):
        if any(_QUOTED_QUERY in text for _, text in texts):
            typed = QUERY
        asked = spell([typed]) if typed else _likeliest(sample, texts)
        if asked is None:
            return None, []
        within = bool(typed) and all(text != asked for _, text in texts)
        sample.body = map_texts(lambda text: _replaced(text, asked, within), sample.body)
        sample.query = [(name, _replaced(text, asked, within)) for name, text in sample.query]
        steps = sample.path.split("/")
        if typed and quote(typed) in steps:
            sample.path = "/".join(QUERY if step == quote(typed) else step for step in steps)
    places = [selector(route) for route, text in _texts(sample) if QUERY in text]
    return None if asked in (None, _QUOTED_QUERY) else unescaped(str(asked)), places


def _texts(sample: SampleRequest) -> list[tuple[Route, str]]:
    whole = {"body": sample.body, "url": dict(sample.query), "path": sample.path}
    return [(route, each) for route, each in leaves(whole) if isinstance(each, str)]


def _likeliest(sample: SampleRequest, texts: list[tuple[Route, str]]) -> str | None:
    """The text that is most like a question, or None if there is a tie."""
    ranked = []
    for route, text in texts:
        names = [step for step in route[1:] if isinstance(step, str)]
        if route == ("path",) or not text.strip() or _GRAPHQL.match(text) or variables(text):
            continue
        if any(_NOT_ASKED.fullmatch(name) or is_secret_name(name) for name in names):
            continue
        role = _role(sample.body, route[1:]) if route[0] == "body" else None
        rank = question_rank(names[-1]) if names else 1
        asks = text.rstrip().endswith(("?", "？"))
        prose = bool(re.search(rf"\w\s+\w|[{HAN}]{{2}}", text))
        if role in (None, "user") and (rank or asks or prose):
            ranked.append(((role == "user" and rank > 0, asks, rank), text))
    top = max((rank for rank, _ in ranked), default=None)
    best = {text for rank, text in ranked if rank == top}
    return best.pop() if len(best) == 1 else None


def _role(value: Any, route: Route) -> Any:
    for step in route:
        if isinstance(value, dict) and "role" in value and len(route) > 1:
            return value["role"]
        value = value[step]
    return None


def _replaced(value: str, asked: str, within: bool) -> str:
    # Never inside JSON that travels as text, where a question's quotes would break it.
    if within and not re.match(r'\s*[\[{]\s*["\[]', value):
        words = unescaped(asked)
        return map_literals(lambda text: replaced(text, words, Template("query")), value)
    return QUERY if value == asked else value
