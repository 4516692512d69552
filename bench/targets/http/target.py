"""Asks a service over HTTP, as its kind and the scenario describe."""

import os
from uuid import uuid4

from yarl import URL

from bench.scenario.schema import Configuration
from bench.store.reply import Reply, now
from bench.targets.http import checks
from bench.targets.http.calls import reset_cache
from bench.targets.http.network import proxy_for, tls_context
from bench.targets.http.pool import ConnectionPool
from bench.targets.parse.reader import ReplyReader
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import Request, RequestBuilder, merge_headers, split_url
from bench.targets.target import Question
from bench.targets.templates import fill_url

MAX_PREPARED = 64 << 20  # bytes of encoded requests that a worker keeps

# Encoded requests hold these, and each send swaps in new ones of the same length.
_UUID, _TRACE = str(uuid4()), f"{os.urandom(16).hex()}-{os.urandom(8).hex()}"
_UUID_BYTES, _TRACE_BYTES = _UUID.encode(), _TRACE.encode()

_Key = tuple[str, str | None, bool, bool, bool]


class HttpTarget:
    def __init__(self, configuration: Configuration) -> None:
        target = configuration.scenario.target
        self._configuration = configuration
        self._timeout, self._traced = target.timeout, target.traceparent
        self._builder = RequestBuilder(configuration.scenario)
        self.spec = ReplySpec(target)
        origin = URL(fill_url(split_url(target.url or "")[0], self._builder.settings))
        self._proxy = proxy_for(origin, target.proxy)
        self.pool = ConnectionPool(origin, tls_context(target.tls), self._proxy)
        self._prepared: dict[_Key, tuple[bytes, bool]] = {}
        self._room = MAX_PREPARED

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        checks.check_request(configuration.scenario)
        return checks.stream_modes(configuration)

    async def close(self) -> None:
        await self.pool.close()

    def prepare(self, question: Question) -> None:
        self._encoded(question)

    async def ask(self, question: Question) -> Reply:
        message, trace_id = self.message(question)
        if not message:
            moment = now()
            detail = "the request needs a field of a golden item, which this question lacks"
            return Reply(sent=moment, end=moment, error="generator", detail=detail)
        reader = ReplyReader(self.spec, question.stream, now())
        reply = reader.finish(*await self.pool.exchange(message, reader, self._timeout))
        reply.trace_id = trace_id
        return reply

    async def reset(self) -> None:
        await reset_cache(self._configuration)

    def request(self, question: Question) -> Request:
        request = self._builder.build(question, _UUID)
        if self._traced:
            headers = merge_headers(request.headers, {"traceparent": f"00-{_TRACE}-01"})
            return Request(request.method, request.url, headers, request.body)
        return request

    def message(self, question: Question) -> tuple[bytes, str | None]:
        """The bytes to send this once, and their trace id."""
        message, has_uuid = self._encoded(question)
        if has_uuid:
            message = message.replace(_UUID_BYTES, str(uuid4()).encode())
        if not self._traced:
            return message, None
        ids = os.urandom(24).hex()
        return message.replace(_TRACE_BYTES, f"{ids[:32]}-{ids[32:]}".encode(), 1), ids[:32]

    def _encoded(self, question: Question) -> tuple[bytes, bool]:
        item = question.item.id if question.item else None
        key = (question.text, item, question.stream, question.bypass, question.exact)
        if (found := self._prepared.get(key)) is not None:
            return found
        try:
            message = self.request(question).encode(self._proxy)
        except KeyError:
            return b"", False
        # The newest makes way: dropping the oldest would miss on every request of every pass.
        while self._prepared and self._room < len(message):
            self._room += len(self._prepared.popitem()[1][0])
        self._room -= len(message)
        found = self._prepared[key] = (message, _UUID_BYTES in message)
        return found
