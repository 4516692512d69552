"""Opens a connection for each conversation, between the session's own HTTP calls."""

import asyncio
from functools import partial
from typing import Any
from uuid import uuid4

from msgspec.structs import replace
from multidict import CIMultiDictProxy
from yarl import URL

from bench.store.reply import Reply, now
from bench.targets.errors import RequestError
from bench.targets.kept import without_secrets
from bench.targets.parse.framing import Chunk
from bench.targets.parse.keep import Keep
from bench.targets.parse.reader import parse_event
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import RequestBuilder, parsed_body
from bench.targets.target import Question, Sessions
from bench.targets.websocket.connection import WebSocketConnection
from bench.targets.websocket.dialer import Dialer, NotConnected


class WebSocketSessions:
    def __init__(
        self, origin: URL, builder: RequestBuilder, spec: ReplySpec, calls: Sessions | None
    ) -> None:
        self._builder, self._spec, self._calls = builder, spec, calls
        self._dialer = Dialer(origin, builder.target)
        step = builder.target.session and builder.target.session.open
        self._greeting = step if step and not step.url else None
        self._connections: dict[str, WebSocketConnection] = {}

    def connection(self, question: Question) -> WebSocketConnection:
        assert question.session
        return self._connections[question.session.id]

    async def open(self, question: Question) -> Reply | None:
        assert question.session
        sent = now()
        if self._calls and (failure := await self._calls.open(question)):
            return failure
        fault: RequestError | None
        status, opened = None, False
        try:
            fault = await self._connect(question)
            opened = fault is None
        except NotConnected as error:
            fault, status = error.fault, error.status
        except KeyError as error:
            fault = ("generator", f"this question has no field {error}")
        finally:
            if not opened:
                await self.close(question)
        if fault is None:
            return None
        detail = without_secrets(self._spec.redact(fault[1]), question.session.kept)
        return Reply(sent=sent, end=now(), error=fault[0], detail=detail, status=status)

    async def close(self, question: Question) -> str | None:
        assert question.session
        if connection := self._connections.pop(question.session.id, None):
            await connection.close()
        return await self._calls.close(question) if self._calls else None

    async def close_all(self) -> None:
        await asyncio.gather(*(each.close() for each in self._connections.values()))
        await self._dialer.close()

    async def _connect(self, question: Question) -> RequestError | None:
        assert question.session
        spec, kept = self._spec, question.session.kept
        values = self._builder.values(question, str(uuid4()))
        step = self._greeting
        body = parsed_body(step and step.body, "target.session.open.body")
        request = replace(self._builder.template_for(question), body=body).render(values)
        connection = WebSocketConnection(
            self._dialer,
            spec.target.timeout,
            ends_at_close=spec.reads_events and "done" not in spec.events,
            unasked=partial(_keep_from_frame, spec.keep, kept),
        )
        await connection.connect(request)
        self._connections[question.session.id] = connection
        if not (step and step.keep):
            await connection.write(request.body)
            return None
        greeting = _Greeting(Keep(step), kept)
        _, fault = await connection.send(request, greeting)
        return greeting.lacking() if fault and greeting.last else fault


class _Greeting:
    """Reads the server's first frames, until they have given all that is to be kept."""

    def __init__(self, keep: Keep, kept: dict[str, Any]) -> None:
        self._keep, self._kept = keep, kept
        self.last: Any = None

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        """Only frames are read."""

    def feed(self, chunks: list[Chunk]) -> bool:
        for _stamp, frame in chunks:
            self.last = _keep_from_frame(self._keep, self._kept, frame)
        return self.lacking() is None

    def lacking(self) -> RequestError | None:
        return self._keep.lacking(self._kept, self.last)


def _keep_from_frame(keep: Keep, kept: dict[str, Any], frame: bytes) -> Any:
    """Returns the frame's JSON."""
    try:
        event = parse_event("message", frame)
    except RecursionError:
        return None
    keep.from_event(event, kept)
    return event["data"]
