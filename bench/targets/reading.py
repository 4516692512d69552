"""One HTTP response, as stamped bytes, to one Reply. There are no sockets here."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from multidict import CIMultiDictProxy

from bench.records.reply import Reply
from bench.targets.dialect import Dialect
from bench.targets.draft import Draft
from bench.targets.faults import Fault, server_words
from bench.targets.framing import NdjsonDecoder, SseDecoder
from bench.targets.mould import Mould, cast_from
from bench.targets.signals import server_timing
from bench.targets.values import parse_json

TOO_DEEP = "the reply's JSON is nested too deeply"

_NDJSON_TYPE = re.compile(r"nd-?json|json-?l|stream\+json")
_SSE_START = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|):")
_CHARSET = re.compile(r'charset="?([\w-]+)')


class ReplyReader:
    CASTINGS = 5  # tries in a row at a mould, before taking it that every event differs

    def __init__(self, dialect: Dialect, stream: bool, sent: float) -> None:
        self._dialect = dialect
        self._stream = stream
        self._draft = Draft(dialect, sent)
        self._status = 0
        self._type = ""
        self._advice = ""
        self._decoder: SseDecoder | NdjsonDecoder | None = None
        self._mould: Mould | None = None
        self._castings = self.CASTINGS
        self._chunks: list[tuple[float, bytes]] = []

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self._status, self._type = status, headers.get("Content-Type", "").lower()
        for layer, name in self._dialect.header_signals:
            for value in headers.getall(name, ()):
                self._draft.take_signal(layer, value)
        if "Server-Timing" in headers:
            self._draft.take_stages(server_timing(headers.getall("Server-Timing")), 1.0)
        if not 200 <= status < 300:
            for name in ("Location", "retry-after-ms", "Retry-After"):
                if name in headers:
                    self._advice += f" ({name}: {headers[name]})"
        elif self._dialect.reads_events:
            if "event-stream" in self._type:
                self._decoder = SseDecoder()
            elif _NDJSON_TYPE.search(self._type):
                self._decoder = NdjsonDecoder()

    def feed(self, stamp: float, data: bytes) -> bool:
        """Returns whether the stream has said that it is over."""
        if self._decoder is None:
            self._chunks.append((stamp, data))
            return False
        try:
            for name, payload in self._decoder.feed(data):
                if self._mould and (text := self._mould.text_of(name, payload)) is not None:
                    self._draft.stamp, self._castings = stamp, self.CASTINGS
                    self._draft.take_text(text)
                    continue
                self._take_event(stamp, event := _event(name, payload))
                if self._castings:
                    self._castings -= 1
                    self._mould = cast_from(self._dialect, event, payload) or self._mould
        except RecursionError:
            self._draft.fail("too_large", TOO_DEEP)
        return self._draft.marked_end is not None or self._draft.fault is not None

    def finish(self, end: float, fault: Fault | None) -> Reply:
        """`fault` is what kept the body from ending cleanly, if anything did."""
        draft = self._draft
        try:
            if 200 <= self._status < 300:
                self._read_body(end, fault)
            elif self._status:
                draft.reply.status = self._status
                words = server_words(b"".join(data for _, data in self._chunks))
                draft.fail(
                    "rate_limited" if self._status == 429 else "http_status",
                    f"HTTP {self._status}{self._advice}" + (f": {words}" if words else ""),
                )
            if fault:
                draft.fail(*fault)
            return draft.finish(end, self._stream)
        except RecursionError:
            draft.fail("too_large", TOO_DEEP)
            return draft.finish(end, self._stream)

    def _read_body(self, end: float, fault: Fault | None) -> None:
        if self._decoder is None and not (fault and fault[0] == "too_large"):
            self._read_unlabelled(end, fault)
        if self._decoder is not None and not fault:
            self._end_stream(end, self._decoder)

    def _read_unlabelled(self, end: float, fault: Fault | None) -> None:
        """A whole reply, or a stream that its Content-Type did not announce."""
        dialect, draft = self._dialect, self._draft
        body = b"".join([data for _, data in self._chunks])
        if "event-stream" in self._type or _SSE_START.match(body):
            if dialect.reads_events:
                return self._replay(SseDecoder())
            if "event-stream" in self._type or body.startswith(b"data:"):
                return draft.fail("malformed", "a stream came; describe it in target.events")
        if dialect.plain_text and not dialect.reads_events:
            return self._read_text(end, body, cut=fault is not None)
        try:
            document = parse_json(body if self._charset() == "utf-8" else self._as_utf8(body))
        except ValueError:
            if dialect.reads_events and body.partition(b"\n")[0].rstrip().endswith(b"}"):
                return self._replay(NdjsonDecoder())
            return None if fault else self._fail_unparsed(body)
        if dialect.plain_text:  # only events are described, and this stream has one line
            return self._replay(NdjsonDecoder())
        self._take_document(end, document)
        draft.reply.buffered = self._stream
        return None

    def _fail_unparsed(self, body: bytes) -> None:
        text = body.strip()
        if not text:
            self._draft.fail("no_answer", "the reply has no body")
        elif text[:1] == b"{" and text[-1:] != b"}":
            self._draft.fail("truncated", "the reply's JSON stops partway")
        else:
            self._draft.fail("malformed", f"the reply is not JSON: {server_words(body)}")

    def _read_text(self, end: float, body: bytes, cut: bool) -> None:
        if "json" in self._type or body.lstrip()[:2] == b'{"':
            try:
                document = parse_json(body)
            except ValueError:
                return None if cut else self._fail_unparsed(body)
            self._take_document(end, document)
            if type(document) in (dict, list):
                return self._draft.fail(
                    "no_answer", f"set target.reply.answer to read this JSON: {body.decode()}"
                )
            return self._draft.take_text(document)
        if "html" in self._type and body.lstrip()[:5].lower() in (b"<!doc", b"<html"):
            return self._draft.fail("no_answer", f"a web page came: {server_words(body)}")
        for stamp, text in self._texts():
            self._draft.stamp = stamp
            self._draft.take_text(text)
        return None

    def _texts(self) -> Iterator[tuple[float, str]]:
        charset = self._charset().replace("utf-8", "utf-8-sig")
        decoder = codecs.getincrementaldecoder(charset)("replace")
        return ((stamp, decoder.decode(data)) for stamp, data in self._chunks)

    def _charset(self) -> str:
        declared = "charset" in self._type and _CHARSET.search(self._type)
        # Services that say GB2312 or GBK send all of GB18030.
        return "gb18030" if declared and declared[1].startswith("gb") else "utf-8"

    def _as_utf8(self, body: bytes) -> bytes:
        return body.decode(self._charset()).encode()

    def _replay(self, decoder: SseDecoder | NdjsonDecoder) -> None:
        self._decoder = decoder
        for stamp, data in self._chunks:
            for name, payload in decoder.feed(data):
                self._take_event(stamp, _event(name, payload))

    def _end_stream(self, end: float, decoder: SseDecoder | NdjsonDecoder) -> None:
        draft, done = self._draft, self._dialect.events.get("done")
        for name, payload in decoder.leftover():
            event = _event(name, payload)
            whole = isinstance(decoder, NdjsonDecoder) and event["data"] is not None
            if whole or (done and done(event)):
                self._take_event(end, event)
            elif draft.marked_end is None:
                draft.fail("truncated", "the stream stopped in the middle of an event")
        if done and draft.marked_end is None:
            draft.fail("truncated", "the stream stopped before its end mark")

    def _take_document(self, stamp: float, document: Any) -> None:
        self._draft.take_document(stamp, document)

    def _take_event(self, stamp: float, event: dict[str, Any]) -> None:
        draft = self._draft
        draft.take_event(stamp, event)
        if event["data"] is None and draft.marked_end is None and self._is_garbled(event):
            draft.fail("malformed", f"an event is not JSON: {event['raw']}")

    def _is_garbled(self, event: dict[str, Any]) -> bool:
        """Whether it may have held text that no selector could read."""
        text = self._dialect.events.get("text")
        meant_as_json = event["raw"][:1] == "{" or isinstance(self._decoder, NdjsonDecoder)
        return meant_as_json and not (text and text(event))


def _event(name: str, payload: bytes) -> dict[str, Any]:
    try:
        data = None if payload == b"[DONE]" else parse_json(payload)  # spares two exceptions
    except ValueError:
        data = None
    return {"event": name, "data": data, "raw": payload.decode(errors="replace")}
