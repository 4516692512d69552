"""A shortcut for the usual stream, whose events differ from each other only in their text.

Once one event has been read in full, the next needs only its one string decoded.
"""

from typing import Any

import msgspec
from msgspec import Struct

from bench.targets.parse.spec import ReplySpec
from bench.targets.values import parse_json

_decode_string = msgspec.json.Decoder(str).decode


class EventTemplate(Struct, frozen=True, gc=False):
    name: str
    before: bytes  # up to and with the string's opening quote
    after: bytes  # from its closing quote

    def text_of(self, data: bytes) -> str | None:
        """None when the data is not the template's own around a single JSON string."""
        if data.startswith(self.before) and data.endswith(self.after):
            try:
                return _decode_string(data[len(self.before) - 1 : len(data) - len(self.after) + 1])
            except (msgspec.DecodeError, ValueError):
                pass
        return None

    def framed(self, payload: bytes, chunk: bytes) -> "EventTemplate | None":
        """The template for whole chunks, from one that holds this payload and no other event."""
        head, found, tail = chunk.partition(payload)
        if not found or payload in tail:
            return None
        return EventTemplate(self.name, head + self.before, self.after + tail)


def template_of(spec: ReplySpec, event: dict[str, Any], payload: bytes) -> EventTemplate | None:
    """A template of this event, if it gives text and nothing else whatever its text may be."""
    select = spec.events.get("text")
    if not (select and spec.text_string and type(text := select(event)) is str):
        return None
    for name, other in spec.selectors_for_event(event):
        if name != "text" and (name not in spec.ignoring_text or other(event)):
            return None
    if not (found := spec.text_string.search(payload)):
        return None
    # The key may come twice, so check that changing this string is what changes the text.
    before, after = payload[: found.start(1)], payload[found.end(1) :]
    try:
        changed = parse_json(before + found[1] + b"!" + after)
    except ValueError:
        return None
    if select({"data": changed}) != f"{text}!":
        return None
    return EventTemplate(event["event"], before, after)
