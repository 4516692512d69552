"""A WebSocket's frames to one Reply."""

from multidict import CIMultiDictProxy

from bench.scenario.target import Kind
from bench.store.reply import Reply
from bench.targets.errors import RequestError
from bench.targets.parse.framing import Chunk, FrameDecoder
from bench.targets.parse.reader import TOO_DEEP, ReplyReader, parse_event
from bench.targets.service import service_of


class FrameReader(ReplyReader):
    """Each frame is an event. Without `events`, the reply is the first frame that holds one."""

    _latest = b""

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        spec = self._spec
        if spec.reads_events and (self._stream or spec.plain_text):
            self._decoder, self._stream = FrameDecoder(), True

    def feed(self, chunks: list[Chunk]) -> bool:
        [(stamp, data)] = chunks  # frames come one at a time
        self._latest = data
        if self._decoder is not None:
            return super().feed(chunks)
        if self._spec.plain_text:
            self._chunks += chunks
            self._status = 200
            return True
        try:
            document = parse_event("message", data)["data"]
            self._builder.take_document(stamp, document)
        except RecursionError:
            self._builder.fail("too_large", TOO_DEEP)
            return True
        reply = self._spec.reply
        wanted = reply.get("answer") or reply["context_ids"]
        found = wanted(document)
        ended = self._builder.fault or self._builder.reply.refused
        return bool(ended) or (found is not None and found is not False)

    def finish(self, end: float, fault: RequestError | None) -> Reply:
        if fault and fault[0] == "timeout" and self._latest:  # a selector may have missed its end
            frame = self._latest.decode(errors="replace")
            fault = ("timeout", f"{fault[1]}; the last frame was {frame}")
        return super().finish(end, fault)


def reader_of(kind: Kind) -> type[ReplyReader]:
    return FrameReader if service_of(kind).framed else ReplyReader
