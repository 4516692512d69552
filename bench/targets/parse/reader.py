"""One HTTP response, as stamped bytes, to one Reply. There are no sockets here."""

import codecs
import re
from typing import Any

from multidict import CIMultiDictProxy

from bench.store.reply import Reply
from bench.targets.errors import RequestError, error_message, status_kind
from bench.targets.parse.builder import MAX_TRACE_ID, ReplyBuilder
from bench.targets.parse.event_template import EventTemplate, template_of
from bench.targets.parse.framing import Chunk, Decoder, NdjsonDecoder, SseDecoder
from bench.targets.parse.signals import server_timing
from bench.targets.parse.spec import ReplySpec
from bench.targets.values import parse_json, valid_text

TOO_DEEP = "the reply's JSON is nested too deeply"

_REQUEST_ID_HEADERS = ("x-request-id", "request-id", "x-correlation-id", "x-amzn-requestid")
_NDJSON_TYPE = re.compile(r"nd-?json|json-?l|stream\+json")
_SSE_START = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|):")
_CHARSET = re.compile(r'charset="?([\w-]+)')


class ReplyReader:
    TEMPLATE_TRIES = 5  # misses in a row, before taking it that every event differs

    def __init__(
        self, spec: ReplySpec, stream: bool, sent: float, expects_tools: bool = False
    ) -> None:
        self._spec = spec
        self._stream = stream
        self._builder = ReplyBuilder(spec, sent, expects_tools)
        self.kept = self._builder.kept
        self._status = 0
        self._type = ""
        self._advice = ""
        self._decoder: Decoder | None = None
        self._template: EventTemplate | None = None
        self._chunk_template: EventTemplate | None = None  # the same, with its framing
        self._tries_left = self.TEMPLATE_TRIES
        self._chunks: list[Chunk] = []

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self._status, self._type = status, headers.get("Content-Type", "").lower()
        for layer, name in self._spec.header_signals:
            for value in headers.getall(name, ()):
                self._builder.take_signal(layer, value)
        for name in _REQUEST_ID_HEADERS:
            if name in headers:
                self._builder.reply.trace_id = valid_text(headers[name][:MAX_TRACE_ID])
                break
        if "Server-Timing" in headers:
            self._builder.take_stages(server_timing(headers.getall("Server-Timing")), 1.0)
        if not 200 <= status < 300:
            for name in ("Location", "retry-after-ms", "Retry-After"):
                if name in headers:
                    self._advice += f" ({name}: {headers[name]})"
        elif self._spec.reads_events:
            if "event-stream" in self._type:
                self._decoder = SseDecoder()
            elif _NDJSON_TYPE.search(self._type):
                self._decoder = NdjsonDecoder()

    def feed(self, chunks: list[Chunk]) -> bool:
        """Returns whether the stream has said that it is over."""
        builder, decoder = self._builder, self._decoder
        if decoder is None:
            self._chunks += chunks
            return False
        stamps: list[float] = []  # of a run of chunks that fit the template
        texts: list[str] = []
        usual = self._chunk_template if decoder.between_events else None
        try:
            for stamp, data in chunks:
                if usual and (text := usual.text_of(data)):
                    stamps.append(stamp)
                    texts.append(text)
                    continue
                if texts:
                    builder.take_texts(stamps, texts)
                    stamps, texts = [], []
                self._take_chunk(stamp, data, decoder)
                usual = self._chunk_template if decoder.between_events else None
            if texts:
                builder.take_texts(stamps, texts)
        except RecursionError:
            builder.fail("too_large", TOO_DEEP)
        return builder.marked_end is not None or builder.fault is not None

    def _take_chunk(self, stamp: float, data: bytes, decoder: Decoder) -> None:
        began_between = decoder.between_events
        events = decoder.feed(data)
        for name, payload in events:
            template = self._template
            if template and name == template.name and (text := template.text_of(payload)):
                self._builder.stamp, self._tries_left = stamp, self.TEMPLATE_TRIES
                self._builder.take_text(text)
                fits: EventTemplate | None = template
            else:
                event, fits = parse_event(name, payload), None
                self._take_event(stamp, event)
                if self._tries_left:
                    self._tries_left -= 1
                    fits = template_of(self._spec, event, payload)
                    self._template = fits or template
            if fits and len(events) == 1 and began_between and decoder.between_events:
                self._chunk_template = fits.framed(payload, data)

    def finish(self, end: float, fault: RequestError | None) -> Reply:
        """`fault` is what kept the body from ending cleanly, if anything did."""
        builder = self._builder
        try:
            if 200 <= self._status < 300:
                self._read_body(end, fault)
            elif self._status:
                self._read_error()
            if fault:
                builder.fail(*fault)
            return builder.finish(end, self._stream)
        except RecursionError:
            builder.fail("too_large", TOO_DEEP)
            return builder.finish(end, self._stream)

    def _read_error(self) -> None:
        builder, blocked = self._builder, self._spec.blocked
        body = b"".join(data for _, data in self._chunks)
        if blocked and 400 <= self._status < 500 and blocked(parse_event("", body)["data"]):
            builder.reply.refused = True
            return
        builder.reply.status = self._status
        words = error_message(body)
        builder.fail(
            status_kind(self._status),
            f"HTTP {self._status}{self._advice}" + (f": {words}" if words else ""),
        )

    def _read_body(self, end: float, fault: RequestError | None) -> None:
        if self._decoder is None and not (fault and fault[0] == "too_large"):
            self._read_unlabelled(end, fault)
        if self._decoder is not None and not fault:
            self._end_stream(end, self._decoder)

    def _read_unlabelled(self, end: float, fault: RequestError | None) -> None:
        """A whole reply, or a stream that its Content-Type did not announce."""
        spec, builder = self._spec, self._builder
        body = b"".join([data for _, data in self._chunks])
        if "event-stream" in self._type or _SSE_START.match(body):
            if spec.reads_events:
                return self._replay(SseDecoder())
            if "event-stream" in self._type or body.startswith(b"data:"):
                return builder.fail("malformed", "a stream came; describe it in target.events")
        if spec.plain_text and not spec.reads_events:
            return self._read_text(end, body, cut=fault is not None)
        try:
            charset = self._charset()
            document = parse_json(body if charset == "utf-8" else body.decode(charset).encode())
        except ValueError:
            if spec.reads_events and body.partition(b"\n")[0].rstrip().endswith(b"}"):
                return self._replay(NdjsonDecoder())
            return None if fault else self._fail_unparsed(body)
        if spec.plain_text:  # only events are described, and this stream has one line
            return self._replay(NdjsonDecoder())
        self._builder.take_document(end, document)
        builder.reply.buffered = self._stream
        return None

    def _fail_unparsed(self, body: bytes) -> None:
        text = body.strip()
        if not text:
            self._builder.fail("no_answer", "the reply has no body")
        elif text[:1] == b"{" and text[-1:] != b"}":
            self._builder.fail("truncated", "the reply's JSON stops partway")
        else:
            self._builder.fail("malformed", f"the reply is not JSON: {error_message(body)}")

    def _read_text(self, end: float, body: bytes, cut: bool) -> None:
        if "json" in self._type or body.lstrip()[:2] == b'{"':
            try:
                document = parse_json(body)
            except ValueError:
                return None if cut else self._fail_unparsed(body)
            self._builder.take_document(end, document)
            if type(document) in (dict, list):
                return self._builder.fail(
                    "no_answer", f"set target.reply.answer to read this JSON: {body.decode()}"
                )
            return self._builder.take_text(document)
        if "html" in self._type and body.lstrip()[:5].lower() in (b"<!doc", b"<html"):
            return self._builder.fail("no_answer", f"a web page came: {error_message(body)}")
        charset = self._charset().replace("utf-8", "utf-8-sig")
        decoder = codecs.getincrementaldecoder(charset)("replace")
        for stamp, data in self._chunks:
            self._builder.stamp = stamp
            self._builder.take_text(decoder.decode(data))
        return None

    def _charset(self) -> str:
        declared = "charset" in self._type and _CHARSET.search(self._type)
        # Services that say GB2312 or GBK send all of GB18030.
        return "gb18030" if declared and declared[1].startswith("gb") else "utf-8"

    def _replay(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.feed(self._chunks)

    def _end_stream(self, end: float, decoder: Decoder) -> None:
        builder, done = self._builder, self._spec.events.get("done")
        for name, payload in decoder.leftover():
            event = parse_event(name, payload)
            whole = isinstance(decoder, NdjsonDecoder) and event["data"] is not None
            if whole or (done and done(event)):
                self._take_event(end, event)
            elif builder.marked_end is None:
                builder.fail("truncated", "the stream stopped in the middle of an event")
        # Some servers close the stream after its stop reason, and send no end mark.
        if done and builder.marked_end is None and builder.stop is None:
            builder.fail("truncated", "the stream stopped before its end mark")

    def _take_event(self, stamp: float, event: dict[str, Any]) -> None:
        builder = self._builder
        builder.take_event(stamp, event)
        if event["data"] is None and builder.marked_end is None:
            text = self._spec.events.get("text")
            meant_as_json = event["raw"][:1] == "{" or isinstance(self._decoder, NdjsonDecoder)
            if meant_as_json and not (text and text(event)):  # it may have held text
                builder.fail("malformed", f"an event is not JSON: {event['raw']}")


def parse_event(name: str, payload: bytes) -> dict[str, Any]:
    """An event as selectors see it."""
    try:
        data = None if payload == b"[DONE]" else parse_json(payload)  # spares two exceptions
    except ValueError:
        data = None
    return {"event": name, "data": data, "raw": payload.decode(errors="replace")}
