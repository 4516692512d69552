"""One HTTP/1.1 connection: writes a request, and stamps and parses its response."""

import asyncio
import re
import sys
import zlib
from itertools import cycle
from typing import cast

import httptools
from multidict import CIMultiDict, CIMultiDictProxy

from bench.store.reply import now
from bench.targets.errors import RequestError
from bench.targets.http.transport import MAX_REPLY, TOO_LARGE, Outcome, Receiver
from bench.targets.parse.framing import Chunk

MAX_HEADERS = 256 << 10  # bytes in all of a response's headers
HTTP2_ONLY = "the server speaks only HTTP/2, and goldbench only HTTP/1.1. Allow that on the server"

# How a chunk that holds a whole event ends, and how no chunked body does.
_MID_STREAM = (b"\n\n\r\n", b"}\n\r\n")
_BATCHES = cycle(range(24, 40))  # varied, so that streams in step do not all parse at once
_HTTP2_FRAME = re.compile(rb"\0..[\4\7].\0{4}", re.DOTALL)  # SETTINGS or GOAWAY
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class HttpConnection(asyncio.Protocol):
    """Stamps each read in the loop's own callback, so a task wakes only at the response's end.

    A stream's reads are parsed a few at a time. That costs far less than one by one, because the
    processor's caches stay warm, yet never holds up other streams' stamps for long.
    """

    def __init__(self, timeout: float, streaming: set["HttpConnection"]) -> None:
        """It is a member of `streaming` while it may have a `backlog`."""
        self.backlog: list[Chunk] = []  # reads that are stamped, and not yet parsed
        self.closed_at: float | None = None
        # Of the latest response:
        self.ended = 0.0
        self.chunked = False
        self.unreceived = False  # the server had closed before the request reached it
        self.left_open: bool | None = None  # whether its body outlived its stream's end mark

        self._loop = asyncio.get_running_loop()
        self._timeout = timeout
        self._streaming = streaming
        self._batch = next(_BATCHES)
        self._may_defer = 0  # how many more reads may join the backlog
        self._requests = 0
        self._greeting = b""  # what the server said before it was asked anything
        self._receiver: Receiver | None = None
        self._deadline_timer: asyncio.TimerHandle | None = None
        self._linger_timer: asyncio.TimerHandle | None = None
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append

    def send(
        self, message: bytes, receiver: Receiver, start: float, linger: float
    ) -> "asyncio.Future[Outcome]":
        """The timeout runs from `start`. The body may stay open `linger` s after its end mark."""
        self._requests += 1
        self._sent_bytes = len(message)
        self._receiver, self._linger = receiver, linger
        self._deadline = start + self._timeout
        self._status = self._body_bytes = self._other_bytes = 0
        self._heard = self._begun = self._complete = self.chunked = False
        self._inflater: zlib._Decompress | None = None
        self.left_open = None
        self._outcome: asyncio.Future[Outcome] = self._loop.create_future()
        if self._greeting:  # as from a server that is turning clients away
            self.backlog.append((now(), self._greeting))
            self.parse_backlog()
            self.close()
        if self.is_open():
            self._transport.write(message)
            if self._deadline_timer is None:
                self._check_deadline()
        else:
            self._lost(None)
        return self._outcome

    def is_open(self) -> bool:
        return self.closed_at is None and not self._transport.is_closing()

    def close(self) -> None:
        self.closed_at = self.closed_at or now()
        self._transport.abort()

    def abandon(self) -> None:
        self._end(now(), ("disconnected", "the request was cancelled"))

    def parse_backlog(self) -> None:
        reads, self.backlog = self.backlog, []
        if not reads or (receiver := self._receiver) is None:
            return
        chunks, (stamp, fault) = self._parse(reads)
        try:
            if self._status and not self._begun:
                self._begin(receiver)
            if chunks:
                self._pass_on(receiver, chunks, stamp)
        except zlib.error as error:
            fault = ("malformed", f"cannot decompress the reply: {error}")
        if fault or self._complete:
            self._end(stamp, fault or self._cut_compression())

    # Called by the event loop.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._parser = httptools.HttpResponseParser(self)
        # Browsers and curl take these too.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )

    def data_received(self, data: bytes) -> None:
        stamp = now()
        if self._may_defer and data.endswith(_MID_STREAM):
            self._may_defer -= 1
            self.backlog.append((stamp, data))
        elif self._receiver is not None:
            self.backlog.append((stamp, data))
            self.parse_backlog()
            if self._receiver and self.chunked and self._linger and self._inflater is None:
                self._may_defer = self._batch
                self._streaming.add(self)
        elif self._requests:
            self.close()  # nothing was asked, so the server can only be saying that it closes
        else:
            self._greeting += data

    def eof_received(self) -> None:
        if self._receiver is not None and not self._heard:
            self.unreceived = _unacknowledged(self._transport) >= self._sent_bytes

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed_at = self.closed_at or now()
        self._lost(exc)
        if self._deadline_timer:
            self._deadline_timer.cancel()
        # It refers to this connection, and the garbage collector is off under load.
        self._parser = httptools.HttpResponseParser(None)

    # Called by the parser, as is `on_body`. They only take notes: it would hide their exceptions.

    def on_message_begin(self) -> None:
        if self._complete:
            raise ValueError("a second response to one request")
        self._fields: list[tuple[str, str]] = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self._fields.append((name.decode("latin-1"), value.decode("utf-8", "replace").rstrip()))

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status >= 200 or status == 101:  # the others are interim
            self._status, self._headers = status, CIMultiDictProxy(CIMultiDict(self._fields))
            self._keep_alive = status != 101 and self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self._complete = self._status != 0

    def _parse(self, reads: list[Chunk]) -> tuple[list[Chunk], Outcome]:
        """What the reads hold of the body, and the stamp and any fault of the last one parsed."""
        chunks: list[Chunk] = []
        fault: RequestError | None = None
        pieces, feed = self._pieces, self._parser.feed_data
        for stamp, data in reads:
            try:
                feed(data)
            except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
                self._keep_alive = False
                if not self._complete:
                    fault = ("malformed", self._not_http(error, data))
            self._heard = True
            if pieces:
                chunks.append((stamp, b"".join(pieces)))
                pieces.clear()
                self._other_bytes = 0
            else:
                self._other_bytes += len(data)
                if self._other_bytes > MAX_HEADERS:
                    fault = ("malformed", f"the headers are over {MAX_HEADERS >> 10} KiB")
            if fault or self._complete:
                break
        return chunks, (stamp, fault)

    def _not_http(self, error: Exception, data: bytes) -> str:
        if not self._heard and _HTTP2_FRAME.match(data):
            return HTTP2_ONLY
        return f"not valid HTTP ({error}): {data[:40]!r}"

    def _begin(self, receiver: Receiver) -> None:
        headers, self._begun = self._headers, True
        self.chunked = "chunked" in headers.get("Transfer-Encoding", "").lower()
        receiver.begin(self._status, headers)
        encoding = headers.get("Content-Encoding", "").lower()
        if encoding in ("gzip", "deflate"):
            self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        elif encoding in ("br", "zstd"):
            raise zlib.error(f"it is {encoding}; accept only gzip or deflate")

    def _pass_on(self, receiver: Receiver, chunks: list[Chunk], end: float) -> None:
        if self._inflater is not None:  # its reads come one at a time
            chunks = [(stamp, self._inflate(data, self._inflater)) for stamp, data in chunks]
        for _, data in chunks:
            self._body_bytes += len(data)
        if self._body_bytes > MAX_REPLY:
            self._end(end, TOO_LARGE)
        elif receiver.feed(chunks) and not self._complete and not self._linger_timer:
            self.left_open = False
            self._linger_timer = self._loop.call_later(self._linger, self._stop_lingering)

    def _inflate(self, data: bytes, inflater: "zlib._Decompress") -> bytes:
        """Stops one byte past the limit on a reply's size."""
        plain, room = bytearray(), MAX_REPLY - self._body_bytes
        while data and len(plain) <= room:
            if inflater.eof:  # some servers compress each event on its own
                inflater = self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            plain += inflater.decompress(data, room + 1 - len(plain))
            data = inflater.unused_data
        return bytes(plain)

    def _cut_compression(self) -> RequestError | None:
        if self._inflater is not None and self._body_bytes and not self._inflater.eof:
            return "truncated", "the compressed reply stops partway"
        return None

    def _stop_lingering(self) -> None:
        self.left_open, self._keep_alive = True, False
        self._end(now(), None)

    def _check_deadline(self) -> None:
        """One timer serves request after request, as a timer for each is slow to make."""
        self._deadline_timer = None
        if self._receiver is None:
            return
        if (left := self._deadline - now()) > 0:
            self._deadline_timer = self._loop.call_later(left + 0.001, self._check_deadline)
            return
        self.parse_backlog()
        if self._linger_timer:  # its end mark came in time
            self._stop_lingering()
        else:
            stage = "the reply did not end" if self._heard else "no reply"
            self._end(now(), ("timeout", f"{stage} within {self._timeout:g} s"))

    def _lost(self, error: Exception | None) -> None:
        self.parse_backlog()
        if self._receiver is None:
            return
        how = f" ({error})" if error else ""
        fault: RequestError | None
        if self._status and not (error or self.chunked or "Content-Length" in self._headers):
            fault = self._cut_compression()  # a body with no length ends at the close
        elif self._status:
            fault = ("truncated", f"the connection closed mid-reply{how}")
        elif self._requests > 1 and not self._heard:
            fault = ("stale_connection", f"a kept-alive connection closed{how}")
        else:
            fault = ("disconnected", f"the connection closed with no reply{how}")
        self._end(now(), fault)

    def _end(self, stamp: float, fault: RequestError | None) -> None:
        if self._receiver is None:
            return
        self._receiver = None
        self._may_defer, self.ended = 0, stamp
        self._streaming.discard(self)
        if self._linger_timer:
            self._linger_timer.cancel()
            self._linger_timer = None
        if fault or not self._keep_alive:
            self.close()
        if not self._outcome.done():
            self._outcome.set_result((stamp, fault))


def _unacknowledged(transport: asyncio.Transport) -> int:
    """Bytes that were written and that the other end's TCP has not acknowledged, where known.

    Its close acknowledges all that it had received by then, so these it never saw.
    """
    if sys.platform != "linux":
        return 0
    import fcntl
    import termios

    try:
        count = fcntl.ioctl(transport.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
    except (AttributeError, OSError, ValueError):  # the socket has gone already
        return 0
    return int.from_bytes(count, sys.byteorder)
