"""An exchange in full, for showing to a person. It may hold secrets, and is never saved."""

import asyncio
from typing import Any
from uuid import uuid4

from msgspec import Struct, field
from msgspec.structs import replace
from multidict import CIMultiDictProxy

from bench.scenario.schema import Configuration
from bench.store.reply import Reply, now
from bench.targets.connect import connect
from bench.targets.http.target import HttpTarget
from bench.targets.http.transport import Outcome, Receiver, Transport
from bench.targets.parse.framing import Chunk
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import Request
from bench.targets.service import service_of
from bench.targets.target import Question, Session, Target

QUIET = 3.0  # seconds without a frame that end a WebSocket's reply when no selector can


class Transcript(Struct, kw_only=True):
    """Its times are on the same clock as `reply.sent`. A callable's has no request or bytes."""

    request: Request | None = None
    status: int | None = None
    headers: list[tuple[str, str]] = []
    chunks: list[Chunk] = []  # the body as it was read, or the frames
    framed: bool = False
    went_quiet: bool = False  # the frames stopped, and nothing had marked their end
    reply: Reply = field(default_factory=Reply)
    open_ms: float | None = None  # of the session, before this turn
    kept: dict[str, Any] = {}  # by the end of this turn
    unclosed: str | None = None  # why the session could not be closed afterwards
    followup: "Transcript | None" = None


async def transcribe(
    configuration: Configuration, question: Question, followup: Question | None = None
) -> Transcript:
    """Asks along the same path as the load does. `followup` is asked if the first turn succeeds."""
    async with connect(configuration) as target:
        sessions, began = target.sessions, now()
        if sessions or followup:
            question = replace(question, session=Session(str(uuid4())))
        if sessions and (failure := await sessions.open(question)):
            return Transcript(reply=failure)
        open_ms = (now() - began) * 1000 if sessions else None
        try:
            last = first = await _turn(configuration, target, question)
            if followup and not first.reply.error:
                followup = followup.following(question, first.reply.answer)
                last = first.followup = await _turn(configuration, target, followup)
        finally:
            unclosed = await sessions.close(question) if sessions else None
    first.open_ms, last.unclosed = open_ms, unclosed
    return first


async def _turn(configuration: Configuration, target: Target, question: Question) -> Transcript:
    settings = configuration.scenario.target
    transcript = Transcript(framed=service_of(settings.kind).framed)
    if isinstance(target, HttpTarget):
        spec, usual = ReplySpec(settings), target.transport_for
        has_end = "done" in spec.events if spec.reads_events else not spec.plain_text
        recording = _Listening if transcript.framed and not has_end else _Recording
        target.transport_for = lambda _: recording(usual(question), transcript)
        transcript.reply = await target.ask(question)
        target.transport_for = usual
    else:
        transcript.reply = await target.ask(question)
    transcript.kept = dict(question.session.kept) if question.session else {}
    return transcript


class _Recording:
    """Stands between a transport and its receiver, and notes all that passes."""

    def __init__(self, transport: Transport, transcript: Transcript) -> None:
        self._transport, self._transcript = transport, transcript

    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        self._transcript.request, self._receiver = request, receiver
        return await self._transport.send(request, self)

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self._transcript.status, self._transcript.headers = status, list(headers.items())
        self._receiver.begin(status, headers)

    def feed(self, chunks: list[Chunk]) -> bool:
        self._transcript.chunks += chunks
        return self._receiver.feed(chunks)


class _Listening(_Recording):
    """Notes frames until they stop, for a WebSocket whose end mark is still to be found."""

    _ended = _left_unread = False

    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        try:
            async with asyncio.timeout(None) as self._quiet:
                end, fault = await super().send(request, receiver)
        except TimeoutError:
            self._transcript.went_quiet = True
            end, fault = now(), ("truncated", "the frames stopped with no end mark")
        if self._left_unread:
            return end, ("malformed", "several frames came; describe them in target.events")
        return (self._transcript.chunks[-1][0], None) if self._ended else (end, fault)

    def feed(self, chunks: list[Chunk]) -> bool:
        if not self._quiet.expired():
            self._quiet.reschedule(asyncio.get_running_loop().time() + QUIET)
        if self._ended:
            self._left_unread = True
            self._transcript.chunks += chunks
        else:
            self._ended = super().feed(chunks)
        return False
