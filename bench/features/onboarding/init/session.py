"""Notices a conversation's id in a sample request, and drafts the `session` block for it."""

import re
from typing import Any, NamedTuple

from bench.features.onboarding.init.guess import TargetGuess
from bench.features.onboarding.probe.body import Body, leaves, selector
from bench.scenario.write import yaml_lines
from bench.targets.service import service_of

_WORDS = "conversation|conv|session|thread|chat|dialog(?:ue)?"
_ID_NAME = re.compile(rf"(?:x-)?(?:{_WORDS})[-_]?(?:uu)?id|会话_?id|session|thread", re.IGNORECASE)
# An id has a digit, or became a variable for looking like a key. `v1` is a version.
_ID_IN_PATH = re.compile(rf"(.*/(?:{_WORDS})s?)/(?!v\d+(?:/|$))([^/]*[\d$][^/]*)", re.IGNORECASE)
_NAME = "conversation_id"
_TEMPLATE = "{{" + _NAME + "}}"


class SessionOffer(NamedTuple):
    advice: str  # for the terminal
    lines: str  # for the scenario, as comments


def offer_session(guess: TargetGuess) -> SessionOffer | None:
    """It is never put into effect: the routes that open and close a conversation are guesses."""
    if not service_of(guess.target["kind"]).generic:
        return None
    if found := _ID_IN_PATH.match(guess.sample.path):
        session: dict[str, Any] = {
            "open": {"method": "POST", "url": found[1], "keep": {_NAME: "id"}},
            "close": {"method": "DELETE", "url": f"{found[1]}/{_TEMPLATE}"},
        }
        return _offer("the URL's path", session, "check the two routes")
    sample = guess.sample
    places = {"the body": sample.body, "the URL": dict(sample.query), "the headers": sample.headers}
    for place, fields in places.items():
        for route, value in leaves(fields):
            name = str(route[-1]) if route else ""
            if _ID_NAME.fullmatch(name) and "{{" not in str(value):
                session = {"keep": {_NAME: _selector_in(guess.replied, name)}}
                return _offer(f"`{name}` in {place}", session, "check the selector")
    return None


def _offer(place: str, session: dict[str, Any], to_check: str) -> SessionOffer:
    advice = (
        f"A conversation's id is in {place}. While it is fixed, follow-ups and users are mixed "
        "up. The scenario has a `session` block for it, to check and uncomment."
    )
    lines = [
        f"  # For a conversation of each user's own, write {_TEMPLATE} for the id in",
        f"  # {place}, uncomment this, and {to_check}.",
        "  # If the client makes up the id, write {{session}} there instead, with no block.",
        yaml_lines({"session": session}, "  # "),
    ]
    return SessionOffer(advice, "\n".join(lines))


def _selector_in(reply: Body | None, name: str) -> str:
    """Where the trial reply gave an id back, or else the name that the request has for it."""
    documents = [reply.document, *(event["data"] for event in reply.events)] if reply else []
    for route, value in (leaf for document in documents for leaf in leaves(document)):
        if value and route and _ID_NAME.fullmatch(str(route[-1])):
            return selector(route)
    return selector((name,))
