"""What a reply holds, found with no selector, and what given selectors would read from it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from multidict import CIMultiDict, CIMultiDictProxy

from bench.scenario.target import TargetSettings
from bench.store.reply import Reply
from bench.targets.parse.frames import reader_of
from bench.targets.parse.framing import Decoder, FrameDecoder, NdjsonDecoder, SseDecoder
from bench.targets.parse.spec import ReplySpec
from bench.targets.transcript import Transcript
from bench.targets.values import parse_json

MAX_DEPTH = 24

Route = tuple[str | int, ...]
Event = dict[str, Any]  # as selectors see it: {event, data, raw}


@dataclass(frozen=True)
class Body:
    text: str = ""
    document: Any = None  # when it is one JSON value
    events: list[Event] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)  # one for each event
    stays_open: bool = False  # a WebSocket, whose close cannot mark the reply's end


def look_at(transcript: Transcript) -> Body:
    whole = b"".join(data for _, data in transcript.chunks)
    label = CIMultiDict(transcript.headers).get("Content-Type", "").lower()
    text = whole.decode("gb18030" if re.search('charset="?gb', label) else "utf-8", "replace")
    decoder: Decoder
    if transcript.framed and len(transcript.chunks) > 1:
        decoder = FrameDecoder()
    elif "event-stream" in label or re.match(r"\ufeff?\s*(data|event):", text):
        decoder = SseDecoder()
    elif (document := _parsed(text.encode())) is not None and not re.search("nd-?json", label):
        return Body(text, document)
    elif isinstance(_parsed(whole.lstrip().partition(b"\n")[0]), dict):
        decoder = NdjsonDecoder()
    else:
        return Body(text)
    found = [(stamp, each) for stamp, data in transcript.chunks for each in decoder.feed(data)]
    found += [(transcript.chunks[-1][0], each) for each in decoder.leftover()]
    events = [
        {"event": name, "data": _parsed(payload), "raw": payload.decode(errors="replace")}
        for _, (name, payload) in found
    ]
    return Body(text, None, events, [stamp for stamp, _ in found], transcript.went_quiet)


def _parsed(data: bytes) -> Any:
    try:
        value = parse_json(data)
    except (ValueError, RecursionError):
        return None
    return None if any(len(route) >= MAX_DEPTH for route, _ in leaves(value)) else value


def reread(transcript: Transcript, target: TargetSettings, stream: bool) -> Reply:
    """What other selectors make of the same bytes, so that trying them costs no request."""
    reader = reader_of(target.kind)(ReplySpec(target), stream, transcript.reply.sent)
    reader.begin(transcript.status or 0, CIMultiDictProxy(CIMultiDict(transcript.headers)))
    for chunk in transcript.chunks:
        if reader.feed([chunk]) and transcript.framed:
            break
    return reader.finish(transcript.reply.end, None)


def leaves(value: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    if value and isinstance(value, dict | list) and len(route) < MAX_DEPTH:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*route, step))
    else:
        yield route, value


def selector(route: Route, *, every: bool = False) -> str:
    """JMESPath. `every` takes all members of each list on the way."""
    steps = [
        f"[{'' if every else step}]"
        if isinstance(step, int)
        else "." + (step if re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII) else to_json(step))
        for step in route
    ]
    return "".join(steps).removeprefix(".") or "@"


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def values_by_selector(body: Body) -> dict[str, list[Any]]:
    parts = [
        {"raw": event["raw"]} if event["data"] is None else {"data": event["data"]}
        for event in body.events
    ]
    found: dict[str, list[Any]] = {}
    for part in parts or ([] if body.document is None else [body.document]):
        for route, value in leaves(part):
            found.setdefault(selector(route, every=True), []).append(value)
    return found
