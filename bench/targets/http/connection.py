"""Reads responses off one connection. The only file that leans on aiohttp's internals."""

import asyncio
import zlib
from functools import partial
from itertools import cycle
from typing import Any, Protocol, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, HttpResponseParser
from multidict import CIMultiDictProxy

from bench.store.reply import now
from bench.targets.errors import RequestError

MAX_REPLY = 32 << 20  # bytes, after decompression
MAX_HEADER = 64 << 10  # bytes in one header

# How a chunk that holds a whole event ends, and how no chunked body does.
_MID_STREAM = (b"\n\n\r\n", b"}\n\r\n")
_BATCHES = cycle(range(12, 20))  # varied, so that streams in step do not all parse at once
_TOO_LARGE: RequestError = ("too_large", f"the reply is over {MAX_REPLY >> 20} MiB")

Outcome = tuple[float, RequestError | None]  # when the response ended, and what cut it off


class Receiver(Protocol):
    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None: ...

    def feed(self, stamp: float, data: bytes) -> bool:
        """Takes part of the body. Returns True once it expects no more."""


def install(connector: aiohttp.BaseConnector, behind: set["HttpConnection"]) -> None:
    """Gives each new connection a HttpConnection. `behind` will hold those with reads to parse."""
    connector._factory = cast(Any, partial(HttpConnection, asyncio.get_running_loop(), behind))


class HttpConnection(ResponseHandler):
    """Stamps each read in the loop's own callback; a task wakes only at the end.

    A stream's reads are parsed a few at a time, which costs far less than one by one because the
    processor's caches stay warm, yet never holds up other streams' stamps for long.
    Until its first request it is aiohttp's own handler, which is what a proxy tunnel needs.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, behind: set["HttpConnection"]) -> None:
        super().__init__(loop)
        self.backlog: list[tuple[float, bytes]] = []
        self._behind = behind
        self._batch = next(_BATCHES)
        self._may_wait = 0
        self.chunked = False  # whether the latest response was
        self.ended = 0.0
        self._uses = 0
        self._receiver: Receiver | None = None
        self._http: Any = None
        self._body: Any = None

    def send(self, message: bytes, receiver: Receiver, linger: float) -> "asyncio.Future[Outcome]":
        if self._http is None:
            self._http = HttpResponseParser(
                self,
                self._loop,
                MAX_REPLY,
                max_field_size=MAX_HEADER,
                read_until_eof=True,
                auto_decompress=False,
            )
        self._uses += 1
        self._receiver, self._linger = receiver, linger
        self._room, self._heard, self._inflater = MAX_REPLY, False, cast(Any, None)
        self.linger_timer: asyncio.TimerHandle | None = None
        self.lingered = self.chunked = False
        outcome = self._outcome = cast("asyncio.Future[Outcome]", self._loop.create_future())
        if self._tail:  # the server spoke first, as one that is turning clients away does
            self._should_close = True
            self.data_received(self._tail)
        if self.transport is not None and not self.transport.is_closing():
            self.transport.write(message)
        else:
            self._lost(None)
        return outcome

    def data_received(self, data: bytes) -> None:
        stamp = now()
        if self._may_wait and data.endswith(_MID_STREAM):
            self._may_wait -= 1
            self.backlog.append((stamp, data))
            self._behind.add(self)
        elif self._receiver is not None:
            if self.backlog:
                self.catch_up()
            self._parse(stamp, data)
            streaming = self.chunked and self._receiver and self._inflater is None
            self._may_wait = self._batch if streaming and self._linger else 0
        elif self._uses:
            self.abort()  # nothing was asked, so this can only be a goodbye
        else:
            super().data_received(data)

    def catch_up(self) -> None:
        self._behind.discard(self)
        backlog, self.backlog = self.backlog, []
        for stamp, data in backlog:
            self._parse(stamp, data)

    def _parse(self, stamp: float, data: bytes) -> None:
        if (receiver := self._receiver) is None:
            return
        self._heard = True
        try:
            if heads := self._http.feed_data(data)[0]:
                self._begin(receiver, heads)
            if (body := self._body) is not None:
                if chunks := body._buffer:
                    data = chunks.pop() if len(chunks) == 1 else b"".join(chunks)
                    chunks.clear()
                    self._pass_on(receiver, stamp, data)
                if body.is_eof():
                    self._complete(stamp)
        except HttpProcessingError as error:
            self._end(stamp, ("malformed", f"not valid HTTP: {error.message}"))
        except zlib.error as error:
            self._end(stamp, ("malformed", f"cannot decompress the reply: {error}"))

    def _begin(self, receiver: Receiver, heads: list[Any]) -> None:
        for head, body in heads:
            if self._body is not None:  # a second response to one request
                self._should_close = True
            elif head.code >= 200 or head.code == 101:
                self._should_close |= head.should_close or head.code == 101
                self._body = body if body is not aiohttp.EMPTY_PAYLOAD else _NO_BODY
                self.chunked = head.chunked
                receiver.begin(head.code, head.headers)
                if head.compression in ("gzip", "deflate"):
                    self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
                elif head.compression:
                    raise zlib.error(f"it is {head.compression}; accept only gzip or deflate")

    def _pass_on(self, receiver: Receiver, stamp: float, data: bytes) -> None:
        if self._inflater is not None:
            data = self._inflate(data)
        self._room -= len(data)
        if self._room < 0:
            self._end(stamp, _TOO_LARGE)
        elif receiver.feed(stamp, data) and not self.linger_timer and not self._body.is_eof():
            self.linger_timer = self._loop.call_later(self._linger, self._hang_up)

    def _inflate(self, data: bytes) -> bytes:
        plain = bytearray()
        while data and len(plain) <= self._room:
            if self._inflater.eof:  # some servers compress each event on its own
                self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            plain += self._inflater.decompress(data, self._room + 1 - len(plain))
            data = self._inflater.unused_data
        return bytes(plain)

    def _complete(self, stamp: float) -> None:
        cut = self._inflater is not None and not self._inflater.eof and self._room < MAX_REPLY
        self._end(stamp, ("truncated", "the compressed reply stops partway") if cut else None)

    def _hang_up(self) -> None:
        self.lingered = self._should_close = True
        self._end(now(), None)
        self.abort()

    def time_out(self, timeout: float) -> None:
        self.catch_up()
        if self.linger_timer:  # its end mark came in time
            return self._hang_up()
        stage = "the reply did not end" if self._heard else "no reply"
        return self._end(now(), ("timeout", f"{stage} within {timeout:g} s"))

    def abandon(self) -> None:
        self._end(now(), ("disconnected", "the request was cancelled"))

    def connection_lost(self, exc: BaseException | None) -> None:
        self._lost(exc)
        self._http = None  # it points back here, and the collector is off under load
        super().connection_lost(exc)

    def _lost(self, error: BaseException | None) -> None:
        self.catch_up()
        if self._receiver is None:
            return None
        stamp, how = now(), f" ({error})" if error else ""
        self._should_close = True
        if self._body is not None:
            try:
                self._http.feed_eof()
            except HttpProcessingError:
                pass
            else:
                if error is None:  # this body had no length, so the close is its end
                    return self._complete(stamp)
            return self._end(stamp, ("truncated", f"the connection closed mid-reply{how}"))
        if self._uses > 1 and not self._heard:
            return self._end(stamp, ("stale_connection", f"a kept-alive connection closed{how}"))
        return self._end(stamp, ("disconnected", f"the connection closed with no reply{how}"))

    def _end(self, stamp: float, fault: RequestError | None) -> None:
        if self._receiver is None:
            return
        self._receiver = self._body = None
        self._may_wait, self.ended = 0, stamp
        self.kept_alive = not (fault or self._should_close)
        if self.linger_timer:
            self.linger_timer.cancel()
        if fault:
            self._should_close = True
            self.abort()
        if not self._outcome.done():
            self._outcome.set_result((stamp, fault))

    # Each chunk is taken as it comes, so there is never a backlog to pause for.

    def pause_reading(self) -> None:
        pass

    def resume_reading(self, resume_parser: bool = True) -> None:
        pass


class _NoBody:
    _buffer = ()

    def is_eof(self) -> bool:
        return True


_NO_BODY = _NoBody()
