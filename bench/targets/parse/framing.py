"""Server-sent events and NDJSON: bytes in, however they were cut, and events out."""

import re
from codecs import BOM_UTF8

Chunk = tuple[float, bytes]  # when a part of a body arrived, and that part
Event = tuple[str, bytes]  # its name and its data

_LF, _CR = b"\n\r"
# Nearly every read of a live stream is exactly this.
_WHOLE_EVENT = re.compile(rb"data: (.*)\n\n").fullmatch


class _Lines:
    """Splits bytes, not text: U+2028 is legal inside JSON, and a read may cut a character."""

    __slots__ = ("_after_cr", "_first", "_partial")

    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_cr = False
        self._first = True

    def _split(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        lines = data.splitlines()
        if self._after_cr and data[0] == _LF:
            del lines[0]  # the second half of a CRLF
        self._after_cr = data[-1] == _CR
        unfinished = b"" if data[-1] == _LF or self._after_cr else lines.pop()
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        if lines and self._first:
            self._first = False
            lines[0] = lines[0].removeprefix(BOM_UTF8)
        if unfinished:
            self._partial += unfinished
        return lines


class SseDecoder(_Lines):
    """Unlike a browser, gives named events that have no data: LangServe ends with one."""

    __slots__ = ("_data", "_name", "between_events")

    def __init__(self) -> None:
        super().__init__()
        self.between_events = False
        self._name = ""
        self._data: list[bytes] = []

    def feed(self, data: bytes) -> list[Event]:
        if self.between_events and _CR not in data and (alone := _WHOLE_EVENT(data)):
            return [("message", alone[1])]
        events = []
        for line in self._split(data):
            if line:
                field, _, value = line.partition(b":")
                if field == b"data":
                    self._data.append(value.removeprefix(b" "))
                elif field == b"event":
                    self._name = value.removeprefix(b" ").decode(errors="replace")
            elif self._data or self._name:
                events.append((self._name or "message", b"\n".join(self._data)))
                self._name, self._data = "", []
        self.between_events = not (
            self._data or self._name or self._partial or self._after_cr or self._first
        )
        return events

    def leftover(self) -> list[Event]:
        """The event that was still open when the body ended, if any."""
        return self.feed(b"\r\r")


class FrameDecoder:
    """A WebSocket has done the framing already."""

    between_events = True

    def feed(self, data: bytes) -> list[Event]:
        return [("message", data)]

    def leftover(self) -> list[Event]:
        return []


class NdjsonDecoder(_Lines):
    __slots__ = ()

    @property
    def between_events(self) -> bool:
        return not (self._partial or self._after_cr or self._first)

    def feed(self, data: bytes) -> list[Event]:
        return [("message", line) for line in self._split(data) if line and not line.isspace()]

    def leftover(self) -> list[Event]:
        """A last line that had no line end, if any."""
        return self.feed(b"\r")


Decoder = SseDecoder | NdjsonDecoder | FrameDecoder
