"""One request and its response on aiohttp's connector, pool and parser.

ClientSession is left out. It would rebuild each request, wake a task for each chunk, and retry a
dropped GET in silence. This is the only file that touches aiohttp's internals.
"""

import asyncio
import errno
import math
import os
import ssl
import zlib
from functools import partial
from itertools import cycle
from typing import Any, Protocol, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, HttpResponseParser
from multidict import CIMultiDictProxy
from yarl import URL

from bench.records.reply import now
from bench.targets.faults import Fault

MAX_REPLY = 32 << 20  # bytes, after decompression
MAX_HEADER = 64 << 10  # bytes in one header
KEEP_ALIVE = 4.0  # seconds; uvicorn, Node and llama.cpp close an idle connection at 5
FIRST_CONNECT = 5.0  # seconds to wait for a host that has never answered
LINGER = 0.25  # seconds that a body may stay open after its stream's end mark
WATCH = 0.1  # seconds, at most, to see whether a server hangs up after its streams
_EARLY = 0.002  # uvloop's timers can fire a millisecond too soon

# How a chunk that holds a whole event ends, and how no chunked body does.
_MID_STREAM = (b"\n\n\r\n", b"}\n\r\n")
_BATCHES = cycle(range(12, 20))  # varied, so that streams in step do not all parse at once

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS)
_TOO_LARGE: Fault = ("too_large", f"the reply is over {MAX_REPLY >> 20} MiB")

Outcome = tuple[float, Fault | None]  # when the response ended, and what cut it off


class Receiver(Protocol):
    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None: ...

    def feed(self, stamp: float, data: bytes) -> bool:
        """Takes part of the body. Returns True once it expects no more."""


class Wire:
    """Connections to one origin, as many as are asked for."""

    def __init__(self, url: URL, tls: ssl.SSLContext | bool, proxy: URL | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._place = f"{url.host_subcomponent}:{url.port}"
        self._route = aiohttp.ClientRequest(
            "GET", url.origin(), loop=self._loop, ssl=tls, proxy=proxy
        )
        self._connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE)
        self._behind: set[_Connection] = set()
        self._connector._factory = cast(Any, partial(_Connection, self._loop, self._behind))
        self._sweep = self._loop.call_later(LINGER, self._catch_up_the_quiet)
        self._reached = False
        self._limits: dict[float, aiohttp.ClientTimeout] = {}
        self._holds_open: bool | None = None  # whether bodies outlive their end marks
        self._hangs_up: bool | None = None  # whether connections close after a stream
        self._watched: dict[Connection, asyncio.TimerHandle] = {}

    async def close(self) -> None:
        self._sweep.cancel()
        for lease in list(self._watched):
            self._end_watch(lease)
        await self._connector.close(abort_ssl=True)

    async def exchange(self, message: bytes, receiver: Receiver, timeout: float) -> Outcome:
        start = now()
        patience = timeout if self._reached else min(timeout, FIRST_CONNECT)
        if (limit := self._limits.get(patience)) is None:
            limit = aiohttp.ClientTimeout(connect=patience + _EARLY, ceil_threshold=math.inf)
            self._limits[patience] = limit
        try:
            lease = await self._connector.connect(self._route, [], limit)
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            return now(), self._no_connection(error, patience)
        self._reached = True
        connection = cast(_Connection, lease.protocol)
        deadline = self._loop.call_later(
            start + timeout + _EARLY - now(), connection.time_out, timeout
        )
        after_stream = connection.chunked and start - connection.ended < LINGER
        try:
            # Waiting out every stream of a service that never closes them would slow its users.
            outcome = await connection.send(message, receiver, 0 if self._holds_open else LINGER)
        except BaseException:
            connection.abandon()
            lease.release()
            raise
        finally:
            deadline.cancel()
        end, fault = outcome
        if fault is None and connection.linger_timer and self._holds_open is None:
            self._holds_open = connection.lingered
        if fault and fault[0] == "stale_connection" and after_stream:
            self._hangs_up = True
        if connection.chunked and connection.kept_alive and self._hangs_up is not False:
            self._retire_or_watch(lease, min(end - start + _EARLY, WATCH))
        else:
            lease.release()
        return outcome

    def _retire_or_watch(self, lease: Connection, seconds: float) -> None:
        """llama.cpp closes a connection just after each stream, without saying that it will.

        A request sent on it would fail through no fault of the service. So the first streams'
        connections are set aside for a moment, to see what this server does with them.
        """
        if self._hangs_up:
            lease.close()
        else:
            self._watched[lease] = self._loop.call_later(seconds, self._end_watch, lease)

    def _end_watch(self, lease: Connection) -> None:
        self._watched.pop(lease).cancel()
        self._hangs_up = self._hangs_up or lease.closed
        if self._hangs_up:
            lease.close()
        else:
            lease.release()

    def _catch_up_the_quiet(self) -> None:
        """A stream that has gone quiet may have its end mark among the reads that wait."""
        since = now() - LINGER
        for connection in [each for each in self._behind if each.backlog[-1][0] < since]:
            connection.catch_up()
        self._sweep = self._loop.call_later(LINGER, self._catch_up_the_quiet)

    def _no_connection(self, error: Exception, patience: float) -> Fault:
        cause = getattr(error, "os_error", error)
        code = getattr(cause, "errno", None) or 0
        if isinstance(error, TimeoutError):
            why = f"no connection to {self._place} within {patience:g} s"
            return ("timeout", why) if self._reached else ("connect", why)
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            why = f"{error.certificate_error}. For a private authority, set target.tls.ca"
        elif isinstance(error, aiohttp.ClientHttpProxyError):
            why = f"the proxy answered {error.status} {error.message}"
        elif isinstance(cause, ssl.SSLError) or code not in errno.errorcode:
            why = str(cause) or type(cause).__name__
        elif code in _OUT_OF_RESOURCES:
            return "generator", f"this machine cannot open a connection: {os.strerror(code)}"
        else:
            why = os.strerror(code)
        via = " through its proxy" if self._route.proxy else ""
        return "connect", f"cannot connect to {self._place}{via}: {why}"


class _Connection(ResponseHandler):
    """Stamps each read in the loop's own callback; a task wakes only at the end.

    A stream's reads are parsed a few at a time, which costs far less than one by one because the
    processor's caches stay warm, yet never holds up other streams' stamps for long.
    Until its first request it is aiohttp's own handler, which is what a proxy tunnel needs.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, behind: set["_Connection"]) -> None:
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

    def _end(self, stamp: float, fault: Fault | None) -> None:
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
