"""Builds a Reply from the values that the selectors find, and the times at which they came."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from bench.scenario.target import Stop
from bench.store.reply import ErrorKind, Reply
from bench.targets.errors import RequestError, error_message
from bench.targets.parse.answer import AnswerText
from bench.targets.parse.content import ToolCalls, typed_parts
from bench.targets.parse.signals import is_hit
from bench.targets.parse.spec import Layer, ReplySpec
from bench.targets.parse.usage import settle_usage
from bench.targets.values import (
    as_count,
    as_flag,
    as_ids,
    as_number,
    as_numbers,
    as_text,
    as_texts,
    valid_text,
)
from bench.text.thinking import answer_start

MAX_PARTIAL = 10_000  # characters of a failed reply's text that are kept
MAX_STAGES = 32
MAX_NAME = 64  # characters of a stage's name or of a stop reason
MAX_TRACE_ID = 200  # characters
ONE_PIECE = 0.001  # seconds; a stream whose text all came within this was not really streamed


class ReplyBuilder:
    def __init__(self, spec: ReplySpec, sent: float, expects_tools: bool = False) -> None:
        self.spec = spec
        self._expects_tools = expects_tools  # so the reply may end in a tool call
        self.reply = Reply(sent=sent)
        self.fault: RequestError | None = None
        self.marked_end: float | None = None  # when the end mark or a fault came
        self.stop: Stop | None = None  # what the last stop reason meant
        self.stamp = sent  # of what is being taken
        self.source: Any = None  # the body or event that is being taken
        self.kept: dict[str, Any] = {}  # what the session's `keep` found
        self._stamps: list[float] = []  # of every piece of text, reasoning included
        self._answer = AnswerText(spec.cumulative)
        self._interim = False
        self._commentary = False  # the text that comes now is not the answer
        self._reasoned = False
        self._hid_reasoning = False
        self._total_tokens: int | None = None
        self._calls: ToolCalls | None = None
        self._call_began = False  # in the event that is being taken
        self._logprobs: list[float] = []
        self._hits: dict[Layer, bool] = {}

    def take_document(self, stamp: float, document: Any, answer_is_whole: bool = True) -> None:
        """A parsed reply, or one of the dicts that a Python generator yields."""
        self.stamp, self.source = stamp, document
        for name, select in self.spec.selectors_for_reply(document):
            if (value := select(document)) is not None:
                HANDLERS[name if answer_is_whole or name != "answer" else "text"](self, value)
        for layer, select in self.spec.reply_signals:
            self.take_signal(layer, select(document))
        if self.spec.keep.selectors:
            self.spec.keep.from_document(document, self.kept)

    def take_event(self, stamp: float, event: dict[str, Any]) -> None:
        self.stamp = stamp
        self.source = event["raw"] if event["data"] is None else event["data"]
        if self.spec.keep.selectors:
            self.spec.keep.from_event(event, self.kept)
        if event["event"] == "error":
            self._take_error(True)
        started, self._call_began = bool(self._stamps), False
        for name, select in self.spec.selectors_for_event(event):
            value = select(event)
            if value is not None and (value is not False or name == "refused"):
                if name != "choice":
                    HANDLERS[name](self, value)
                elif value:
                    self.reply.first_tokens = None  # the count is of all the choices
                    return
        for layer, select in self.spec.event_signals:
            self.take_signal(layer, select(event))
        if not started and self._stamps and self.reply.output_tokens and self.reply.first_tokens:
            self.reply.first_tokens = self.reply.output_tokens  # a running count
        # An end mark with no stop reason only sums up the tools that were used.
        if self._call_began and (self.marked_end is None or self.stop):
            self._answer.ends_preamble = True

    def take_text(self, value: Any) -> None:
        text = value if type(value) is str else as_text(value)
        if text is None:
            self._take_parts(value)
        if not text or self.fault:
            return
        if self._commentary:
            self._take_reasoning(text)
        elif self._interim:  # an agent's last message repeats what it has already streamed
            self._answer.whole = (self._answer.whole or "") + text
        elif self._answer.add(text, self.stamp):
            self._stamps.append(self.stamp)

    def take_texts(self, stamps: list[float], texts: list[str]) -> None:
        """As `take_text` for each, and none is empty."""
        if self.fault or self._commentary or self._interim or self.spec.cumulative:
            for stamp, text in zip(stamps, texts, strict=True):
                self.stamp = stamp
                self.take_text(text)
        else:
            self.stamp = stamps[-1]
            self._stamps += stamps
            self._answer.extend(texts, stamps)

    def take_signal(self, layer: Layer, value: Any) -> None:
        if value is not None and (hit := is_hit(self.spec.signals[layer], value)) is not None:
            self._hits[layer] = hit or self._hits.get(layer, False)

    def take_stages(self, stages: dict[str, Any], ms_per_unit: float) -> None:
        kept = self.reply.stage_ms or {}
        for name, value in stages.items():
            duration = as_number(value)
            if duration is not None and duration >= 0 and len(kept) < MAX_STAGES:
                kept[valid_text(name[:MAX_NAME])] = duration * ms_per_unit
        self.reply.stage_ms = kept or None

    def fail(self, kind: ErrorKind, detail: str) -> None:
        """The first fault is the cause; what follows it is only its effect."""
        self.fault = self.fault or (kind, detail)

    def finish(self, end: float, streamed: bool) -> Reply:
        reply, stamps = self.reply, self._stamps
        reply.end = max(self.marked_end, *stamps[-1:], reply.sent) if self.marked_end else end
        self._settle_tool_calls(streamed)
        first_answer = self._settle_answer()
        self._settle_contexts()
        self._settle_signals()
        settle_usage(reply, self._total_tokens)
        if self._hid_reasoning and not reply.reasoning_tokens:
            reply.first_tokens = None
        if self._logprobs:
            reply.mean_logprob = sum(self._logprobs) / len(self._logprobs)
        if not self.fault and (missing := self._missing()):
            self.fail("no_answer", missing)
        if self.fault:
            reply.error, reply.detail = self.fault[0], self.spec.redact(self.fault[1])
            reply.refused, reply.answer = None, reply.answer[:MAX_PARTIAL]
        if streamed and stamps:
            reply.first_text, reply.first_answer = stamps[0], first_answer
            reply.gaps_us = tuple([round((b - a) * 1e6) for a, b in pairwise(stamps)])
            reply.buffered = reply.buffered or (
                len(stamps) > 1 and stamps[-1] - stamps[0] < ONE_PIECE
            )
        elif not streamed and not self.fault:
            reply.first_text = reply.end
            if first_answer is not None or self.spec.retrieval_only:
                reply.first_answer = reply.end
        return reply

    def _settle_tool_calls(self, streamed: bool) -> None:
        selectors = self.spec.events if streamed and self.spec.reads_events else self.spec.reply
        if self._calls:
            self.reply.tool_calls = self._calls.whole()
        elif "tool_calls" in selectors:
            self.reply.tool_calls = ()
        self._answer.drop_preamble()

    def _settle_answer(self) -> float | None:
        """Sets the answer, and returns when its first character came."""
        reply, spec = self.reply, self.spec
        text = self._answer.text()
        if start := answer_start(text):
            self._reasoned = True
            text = text[start:].lstrip()
        if spec.strip:
            text = spec.strip.sub("", text).strip()
        if not text or text.isspace():
            return None
        reply.answer = valid_text(text)
        if spec.refusal_text and spec.refusal_text.search(text):
            reply.refused = True
        stamp = self._answer.first_stamp()
        return self.stamp if stamp is None else stamp

    def _settle_contexts(self) -> None:
        reply = self.reply
        # Something was retrieved, so an empty list only means that this side of it is not shown.
        if reply.context_ids and not reply.contexts:
            reply.contexts = None
        if reply.contexts and not reply.context_ids:
            reply.context_ids = None
        if (scores := reply.context_scores) is not None:
            if len(scores) != len(reply.context_ids or reply.contexts or scores):
                reply.context_scores = None
            elif self.spec.best_first and scores and scores[0] < scores[-1]:
                reply.context_scores = tuple(-score for score in scores)

    def _settle_signals(self) -> None:
        if not self.fault:
            for layer, signal in self.spec.signals.items():
                if signal.present:
                    self._hits.setdefault(layer, False)
        if self._hits:
            self.reply.cache_hit = self._hits.get(None)
            layers = {layer: hit for layer, hit in self._hits.items() if layer is not None}
            self.reply.cache_layers = layers or None

    def _missing(self) -> str | None:
        """What keeps this from being an answer, if anything does."""
        reply = self.reply
        if self.spec.retrieval_only:
            if reply.context_ids is not None:
                return None
            wanted = "ids where `context_ids` points"
        elif reply.answer or reply.refused or reply.cut_short:  # hidden reasoning may use it all
            return None
        elif reply.tool_calls or self.stop == "tool_call":
            if self._expects_tools and reply.tool_calls:
                return None
            names = ", ".join(dict.fromkeys(call.name for call in reply.tool_calls or ()))
            return (
                f"the reply ends in a tool call ({names or 'unnamed'}), with no answer. "
                "If that is right, give the item expected_tools"
            )
        elif self._reasoned:
            return "the reply holds reasoning but no answer"
        else:
            wanted = "answer text"
        shown = self.source if type(self.source) is str else error_message([self.source])[1:-1]
        return f"no {wanted} in the reply" + (f": {shown}" if self.source else "")

    def _take_answer(self, value: Any) -> None:
        answer, text = self._answer, as_text(value)
        if text is None and not answer.pieces:
            self._take_parts(value)
        elif text:
            if not answer.pieces:
                self.take_text(text)
            elif self.spec.only_whole_answers and not text.startswith(answer.whole or ""):
                self.fail("malformed", "the answer comes in pieces; select them with events.text")
            answer.whole = text

    def _take_interim(self, value: Any) -> None:
        if as_text(value):
            self._interim, self._answer.whole = False, None
            self.take_text(value)
            self._interim = True

    def _take_parts(self, value: Any) -> None:
        for role, part in typed_parts(value):
            self._calls = self._calls or ToolCalls()  # a call would have been among the parts
            HANDLERS[role](self, part)
            self._answer.ends_preamble |= role == "tool_calls"

    def _take_reasoning(self, value: Any) -> None:
        """`true` stands for reasoning whose text is hidden."""
        if value is True:
            self._hid_reasoning = not self._reasoned
        elif value:
            self._reasoned = True
            self._stamps.append(self.stamp)

    def _take_phase(self, value: Any) -> None:
        self._commentary = value == "commentary"

    def _take_tool_calls(self, value: Any) -> None:
        if value and not self.fault:
            self._calls = self._calls or ToolCalls()
            if self._calls.add(value, (self.stamp - self.reply.sent) * 1000):
                self._call_began = True
                self._answer.mark_call()
            self._stamps.append(self.stamp)

    def _take_stop_reason(self, value: Any) -> None:
        reason = (as_text(value) or "").strip().lower()
        if reason in ("", "null", "none"):
            return
        self.stop = self.spec.stop_reasons.get(reason)
        if self.stop is None:
            self.reply.unknown_stop = self.spec.redact(reason)[:MAX_NAME]
        elif self.stop == "cut_short":
            self.reply.cut_short = True
        elif self.stop == "refused":
            self.reply.refused = True
        elif self.stop == "tool_call":
            self._answer.mark_call()
            self._answer.whole, self._answer.ends_preamble = None, True
        elif self.stop == "failed":
            self.fail("service_error", f"the server broke off its reply, for the reason '{reason}'")
            self._take_done(True)

    def _take_total_tokens(self, value: Any) -> None:
        self._total_tokens = as_count(value)

    def _take_refusal(self, value: Any) -> None:
        if as_text(value):
            self.reply.refused = True
            self.take_text(value)

    def _take_refused(self, value: Any) -> None:
        self.reply.refused = self.reply.refused or as_flag(value)

    def _take_cut_short(self, value: Any) -> None:
        if value and as_flag(value):
            self.reply.cut_short = True

    def _take_error(self, value: Any) -> None:
        if value and as_flag(value):
            # A flag or a code explains nothing, so the words are looked for beside it.
            words = error_message(value if type(value) in (str, dict, list) else self.source)
            self.fail("service_error", words or "an error event")
            self._take_done(True)

    def _take_done(self, value: Any) -> None:
        if value and self.marked_end is None:
            self.marked_end = self.stamp

    def _take_logprobs(self, value: Any) -> None:
        self._logprobs += as_numbers(value) or ()

    def _take_timings(self, value: Any) -> None:
        if type(value) is dict:
            self.take_stages(value, self.spec.ms_per_unit)


Handler = Callable[[ReplyBuilder, Any], None]


def _latest(field: str, convert: Callable[[Any], Any]) -> Handler:
    def take(builder: ReplyBuilder, value: Any) -> None:
        if (converted := convert(value)) is not None:
            setattr(builder.reply, field, converted)

    return take


def _listed(field: str, convert: Callable[[Any], tuple[Any, ...] | None]) -> Handler:
    """A list replaces the one before, unless it is empty. Single values add up to a list."""

    def take(builder: ReplyBuilder, value: Any) -> None:
        if (members := convert(value)) is not None:
            before = getattr(builder.reply, field) or ()
            after = (members or before) if type(value) is list else before + members
            setattr(builder.reply, field, after)

    return take


def _as_trace_id(value: Any) -> str | None:
    return valid_text((as_text(value) or "")[:MAX_TRACE_ID]) or None


def _negated(value: Any) -> tuple[float, ...] | None:
    distances = as_numbers(value)
    return distances and tuple([-distance for distance in distances])


HANDLERS: dict[str, Handler] = {
    "text": ReplyBuilder.take_text,
    "answer": ReplyBuilder._take_answer,
    "interim": ReplyBuilder._take_interim,
    "reasoning": ReplyBuilder._take_reasoning,
    "phase": ReplyBuilder._take_phase,
    "tool_calls": ReplyBuilder._take_tool_calls,
    "stop_reason": ReplyBuilder._take_stop_reason,
    "refusal": ReplyBuilder._take_refusal,
    "refused": ReplyBuilder._take_refused,
    "cut_short": ReplyBuilder._take_cut_short,
    "error": ReplyBuilder._take_error,
    "done": ReplyBuilder._take_done,
    "logprobs": ReplyBuilder._take_logprobs,
    "timings": ReplyBuilder._take_timings,
    "contexts": _listed("contexts", as_texts),
    "context_ids": _listed("context_ids", as_ids),
    "context_scores": _listed("context_scores", as_numbers),
    "context_distances": _listed("context_scores", _negated),
    "confidence": _latest("confidence", as_number),
    "trace_id": _latest("trace_id", _as_trace_id),
    "input_tokens": _latest("input_tokens", as_count),
    "output_tokens": _latest("output_tokens", as_count),
    "cached_tokens": _latest("cached_tokens", as_count),
    "reasoning_tokens": _latest("reasoning_tokens", as_count),
    "total_tokens": ReplyBuilder._take_total_tokens,
}
