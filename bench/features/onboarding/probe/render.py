"""How a probe is printed. Its secrets are already masked."""

from collections.abc import Iterator

from msgspec import Struct

from bench.store.reply import Reply
from bench.store.score import Score
from bench.text.escape import escape_controls, one_line, shorten

WIDTH = 100
FIRST_EVENTS, LAST_EVENTS = 8, 4
MAX_TEXT = 1500  # characters of a body or an answer
MAX_CONTEXTS = 5
MAX_SHAPE = 40


class Exchange(Struct, kw_only=True):
    streamed: bool
    reply: Reply
    request: list[str] = []  # its lines; none for a Python callable
    head: list[str] = []  # the status and the headers
    events: list[tuple[float, str]] = []  # each with its time
    body: str = ""  # when it was no stream of events
    score: Score | None = None
    shape: list[tuple[str, str]] = []  # selectors, each with what it finds
    paste: str = ""  # YAML for the `target` section
    followup: str | None = None  # its question, when it is a conversation's second turn
    open_ms: float | None = None
    kept: dict[str, str] = {}
    unclosed: str | None = None  # why the session could not be closed after it


class ProbeResult(Struct, kw_only=True):
    question: str
    exchanges: list[Exchange]
    notes: list[str]
    ready: bool  # whether a run would get answers


def render_probe(probe: ProbeResult) -> str:
    lines = [f"Question: {one_line(probe.question, MAX_TEXT)}"]
    for exchange in probe.exchanges:
        title = "Streamed" if exchange.streamed else "Not streamed"
        if exchange.followup is None:
            lines += ["", f"== {title} =="]
        else:
            lines += ["", f"== {title}, turn 2 ==", f"Question: {one_line(exchange.followup)}"]
        lines += _sent_and_received(exchange)
        lines += ["", *(f"{name:<11}{value}".rstrip() for name, value in _findings(exchange))]
        lines += _advice(exchange)
    verdict = "Ready for `goldbench run`." if probe.ready else "Not ready for a run yet."
    return escape_controls("\n".join([*lines, "", *probe.notes, verdict]))


def _sent_and_received(exchange: Exchange) -> Iterator[str]:
    yield from (f"> {one_line(line, MAX_TEXT)}".rstrip() for line in exchange.request)
    if exchange.head:
        yield ""
    yield from (f"< {one_line(line, WIDTH - 2)}" for line in exchange.head)
    if exchange.body:
        yield from ("<", f"< {one_line(exchange.body, MAX_TEXT)}")
    events = [
        f"{(stamp - exchange.reply.sent) * 1000:9,.1f} ms  {one_line(text, WIDTH - 14)}"
        for stamp, text in exchange.events
    ]
    if (hidden := len(events) - FIRST_EVENTS - LAST_EVENTS) > 1:
        events[FIRST_EVENTS:-LAST_EVENTS] = [f"{'':14}... {hidden:,} more events"]
    yield from events


def _findings(exchange: Exchange) -> Iterator[tuple[str, str]]:
    reply = exchange.reply
    if exchange.open_ms is not None:
        yield "session", f"opened in {exchange.open_ms:,.1f} ms"
    for name, value in exchange.kept.items():
        yield "kept", one_line(f"{name} = {value}", WIDTH - 11)
    if reply.error:
        yield "error", one_line(f"{reply.error}: {reply.detail}")
        return
    yield "answer", one_line(reply.answer, MAX_TEXT) or "none"
    if score := exchange.score:
        words = {True: ", right", False: ", wrong", None: ""}[score.correct]
        reason = f": {one_line(score.reason, 300)}" if words else ""
        yield "taken as", ("a refusal" if score.refused else "an answer") + words + reason
    yield from _contexts(reply)
    yield "cache hit", {True: "yes", False: "no", None: "not known"}[reply.cache_hit]
    if reply.confidence is not None:
        yield "confidence", f"{reply.confidence:.3g}"
    for call in reply.tool_calls or ():
        yield "tool call", one_line(f"{call.name} {call.arguments}", 300)
    counts = {
        "in": reply.input_tokens,
        "of them cached": reply.cached_tokens or None,
        "out": reply.output_tokens,
        "of them reasoning": reply.reasoning_tokens or None,
    }
    if tokens := [f"{count:,} {way}" for way, count in counts.items() if count is not None]:
        yield "tokens", ", ".join(tokens)
    moments = {"first text": reply.first_text if exchange.streamed else None, "end": reply.end}
    times = {name: (at - reply.sent) * 1000 for name, at in moments.items() if at is not None}
    yield "time", _milliseconds(times)
    if reply.stage_ms:
        yield "stages", _milliseconds(reply.stage_ms)
    if reply.buffered:
        yield "warning", "the stream came in one piece, so its first text is as late as its last"
    if reply.cut_short:
        yield "warning", "the token limit cut the answer short"
    if stop := reply.unknown_stop:
        yield "warning", f"the stop reason {stop!r} is not known; add it to target.stop_reasons"


def _milliseconds(times: dict[str, float]) -> str:
    return ", ".join(f"{one_line(name)} {value:,.1f} ms" for name, value in times.items())


def _contexts(reply: Reply) -> Iterator[tuple[str, str]]:
    texts, ids = reply.contexts or (), reply.context_ids or ()
    if reply.contexts is None and reply.context_ids is None:
        yield "contexts", "not read, so groundedness and retrieval are not measured"
        return
    count = max(len(texts), len(ids))
    yield "contexts", str(count)
    for place in range(min(count, MAX_CONTEXTS)):
        label = f"[{ids[place]}] " if place < len(ids) else ""
        text = texts[place] if place < len(texts) else ""
        yield "", one_line(label + text, WIDTH - 11)


def _advice(exchange: Exchange) -> Iterator[str]:
    if shape := [(one_line(path, 60), found) for path, found in exchange.shape[:MAX_SHAPE]]:
        yield from ("", f"The shape of the {'events' if exchange.events else 'reply'}:")
        width = max(len(path) for path, _ in shape)
        for path, found in shape:
            yield shorten(f"  {path:<{width}}  {one_line(found)}", WIDTH)
        if len(exchange.shape) > MAX_SHAPE:
            yield f"  ... {len(exchange.shape) - MAX_SHAPE:,} more"
    if exchange.paste:
        yield from ("", "These lines read this reply. Put them under `target:`", "", exchange.paste)
