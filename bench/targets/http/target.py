"""Asks a service over HTTP, as its kind and the scenario describe."""

import os
from collections.abc import Callable
from uuid import uuid4

from msgspec.structs import replace

from bench.scenario.schema import Configuration
from bench.store.reply import Reply, now
from bench.targets.http import checks
from bench.targets.http.calls import origin_of, reset_cache
from bench.targets.http.pool import ConnectionPool
from bench.targets.http.session import SessionCalls
from bench.targets.http.transport import Transport
from bench.targets.kept import TurnKeeper
from bench.targets.parse.frames import reader_of
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import Request, RequestBuilder, merge_headers
from bench.targets.target import Question, Sessions

MAX_PREPARED = 64 << 20  # bytes of requests that a worker keeps ready
_OVERHEAD = 1000  # roughly the bytes that a request takes beside its body and question


class HttpTarget:
    def __init__(self, configuration: Configuration) -> None:
        target = configuration.scenario.target
        self._configuration = configuration
        self._traced = target.traceparent
        self._builder = RequestBuilder(configuration.scenario, configuration.token)
        self._spec = ReplySpec(target)
        self._reader = reader_of(target.kind)
        self._origin = origin_of(target.url or "", self._builder.settings)
        pool = ConnectionPool(self._origin, target, target.timeout)
        self._pools = {self._origin: pool}
        self.transport_for: Callable[[Question], Transport] = lambda question: pool
        session = self._builder.target.session
        self._keeper = TurnKeeper(target) if session else None
        self.sessions: Sessions | None = None
        if session and (session.open or session.close):
            self.sessions = SessionCalls(self._builder, self._pools)
        self._prepared: dict[tuple[object, ...], Request] = {}
        self._room = MAX_PREPARED
        self._prepared_with = self._builder.token.value

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        checks.check_request(configuration.scenario)
        return checks.stream_modes(configuration)

    def prepare(self, question: Question) -> None:
        self._request(question)

    async def ask(self, question: Question) -> Reply:
        request, trace_id = self._request(question), None
        if request is None:
            moment = now()
            detail = "the request needs a field of a golden item, which this question lacks"
            return Reply(sent=moment, end=moment, error="generator", detail=detail)
        if self._traced:
            trace_id = os.urandom(16).hex()
            header = {"traceparent": f"00-{trace_id}-{os.urandom(8).hex()}-01"}
            request = replace(request, headers=merge_headers(request.headers, header))
        reader = self._reader(self._spec, question.stream, now(), question.expects_tools)
        reply = reader.finish(*await self.transport_for(question).send(request, reader))
        if self._keeper:
            self._keeper.after(question, reply, reader.kept)
        if trace_id:
            reply.trace_id = trace_id
        return reply

    async def reset(self) -> None:
        await reset_cache(self._configuration)

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    def _request(self, question: Question) -> Request | None:
        """None when the question's item lacks a field that the request names."""
        if self._prepared_with != self._builder.token.value:
            self._prepared_with, self._room = self._builder.token.value, MAX_PREPARED
            self._prepared.clear()
        item = question.item.id if question.item else None
        key = (question.text, item, question.stream, question.bypass, question.exact)
        # What a conversation has said or kept so far may be part of the request.
        unique = question.item and question.item.synthetic
        reusable = not (unique or question.history or (question.session and question.session.kept))
        if reusable and (request := self._prepared.get(key)):
            return request
        try:
            request = self._builder.build(question, str(uuid4()))
        except KeyError:
            return None
        size = len(request.body) + len(question.text) + _OVERHEAD
        if reusable and self._builder.template_for(question).repeatable and size <= self._room:
            self._prepared[key] = request
            self._room -= size
        return request
