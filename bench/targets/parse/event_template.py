"""A shortcut for the usual stream, whose events differ from each other only in their text.

Once one event has been read in full, the next needs only its one string decoded.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct

from bench.targets.parse.spec import ReplySpec
from bench.targets.values import parse_json

_decode_string = msgspec.json.Decoder(str).decode
_STRING = rb'"\s*:\s*("(?:[^"\\]|\\.)*")'


class EventTemplate(Struct, frozen=True, gc=False):
    name: str
    before: bytes
    after: bytes

    def text_of(self, name: str, payload: bytes) -> str | None:
        """None when the event is not the template's own around a single JSON string."""
        if name == self.name and payload.startswith(self.before) and payload.endswith(self.after):
            try:
                return _decode_string(payload[len(self.before) : -len(self.after)])
            except (msgspec.DecodeError, ValueError):
                pass
        return None


def template_of(spec: ReplySpec, event: dict[str, Any], payload: bytes) -> EventTemplate | None:
    """A template of this event, if it gives text and nothing else whatever its text may be."""
    selectors = dict(spec.selectors_for_event(event))
    select = selectors.pop("text", None)
    if not (select and spec.text_key and type(text := select(event)) is str):
        return None
    for name, other in selectors.items():
        if name not in spec.ignoring_text or other(event):
            return None
    if not (found := re.search(re.escape(f'"{spec.text_key}'.encode()) + _STRING, payload)):
        return None
    # The key may come twice, so check that changing this string is what changes the text.
    before, after = payload[: found.start(1)], payload[found.end(1) :]
    try:
        changed = parse_json(before + found[1][:-1] + b'!"' + after)
    except ValueError:
        return None
    if select({"data": changed}) != f"{text}!":
        return None
    return EventTemplate(event["event"], before, after)
