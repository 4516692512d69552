"""The values that a conversation keeps from the service's replies, such as its id."""

from collections.abc import Mapping
from typing import Any

from bench.scenario.secrets import MASK, is_secret_name
from bench.scenario.target import TargetSettings
from bench.store.reply import Reply, now
from bench.targets.errors import RequestError
from bench.targets.parse.keep import Keep
from bench.targets.service import with_defaults
from bench.targets.target import Question

_SHORTEST_SECRET = 8  # hiding the id 1 would only garble a message


class TurnKeeper:
    """Carries what each reply gave into the conversation's next request."""

    def __init__(self, given: TargetSettings) -> None:
        self._keep = Keep(with_defaults(given).session)
        # A kind's own `keep` is needed only once there is a follow-up.
        self._always_needed = bool(given.session and given.session.keep)

    def after(self, question: Question, reply: Reply, found: dict[str, Any]) -> None:
        """Fails a reply that leaves the conversation without a value that it needs."""
        kept = question.session.kept if question.session else {}
        kept.update(found)
        needed = self._always_needed or question.history
        if reply.detail:
            reply.detail = without_secrets(reply.detail, kept)
        elif needed and (fault := self._keep.lacking(kept)):
            (reply.error, reply.detail), reply.refused = fault, None


def secrets_in(kept: Mapping[str, Any]) -> list[str]:
    return [
        value
        for name, value in kept.items()
        if type(value) is str and len(value) >= _SHORTEST_SECRET and is_secret_name(name)
    ]


def without_secrets(text: str, kept: Mapping[str, Any]) -> str:
    for secret in secrets_in(kept):
        text = text.replace(secret, MASK)
    return text


def failed_open(sent: float, fault: RequestError, status: int | None = None) -> Reply:
    """The reply of a first turn that was never asked."""
    kind, detail = fault
    if kind != "not_kept":
        detail = f"target.session.open: {detail}"
    return Reply(sent=sent, end=now(), error=kind, detail=detail, status=status)
