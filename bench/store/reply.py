"""What a service said to one question, and when."""

from time import perf_counter
from typing import Literal

from msgspec import Struct

from bench.scenario.prices import Prices

# Every stamp comes from this clock. An event loop's own may step by a whole millisecond.
now = perf_counter

ErrorKind = Literal[
    "connect",  # no connection: refused, unknown host, TLS, proxy
    "disconnected",  # the connection closed before the reply's headers
    "stale_connection",  # the same, on a kept-alive connection that the server had closed
    "timeout",
    "rate_limited",  # HTTP 429
    "http_status",  # any other status outside 2xx
    "service_error",  # an error inside a 200, or an exception in a Python target
    "truncated",  # the reply stopped before its end mark
    "no_answer",  # nothing where the answer's selector points
    "not_kept",  # nothing where a selector of the session's `keep` points
    "malformed",  # not the HTTP, JSON or framing that it claims to be
    "too_large",  # past a limit of size or nesting
    "generator",  # we ran out of file descriptors or ports
    "not_sent",  # an open loop had reached its limit of requests in flight
]

# These never reached the service, so they are never counted as its errors.
OUR_FAULTS: frozenset[ErrorKind] = frozenset({"generator", "not_sent"})


class ToolCall(Struct, frozen=True, omit_defaults=True, gc=False):
    """A tool that the service called, or asked its client to call."""

    name: str
    arguments: str = ""  # as the service wrote them, which is usually JSON
    after_ms: float = 0.0  # from when the request was sent


class Reply(Struct, kw_only=True, omit_defaults=True, gc=False):
    """None always means that the service did not say, never zero or no."""

    sent: float = 0.0
    first_text: float | None = None  # reasoning and tool calls count; `end` without streaming
    first_answer: float | None = None
    end: float = 0.0
    gaps_us: tuple[int, ...] = ()  # between one text event and the next
    buffered: bool = False  # a stream of several text events that came in one piece

    answer: str = ""  # without reasoning; partial after an error
    refused: bool | None = None  # the service's own flag
    cut_short: bool = False  # stopped by the token limit
    masked: bool = False  # hiding a secret changed what the answer and its passages may share
    unknown_stop: str | None = None  # a stop reason that the target's table lacks
    tool_calls: tuple[ToolCall, ...] | None = None
    contexts: tuple[str, ...] | None = None
    context_ids: tuple[str, ...] | None = None
    context_scores: tuple[float, ...] | None = None  # higher is nearer, so distances are negated
    confidence: float | None = None
    mean_logprob: float | None = None

    error: ErrorKind | None = None
    detail: str | None = None  # the cause, in the server's own words where it gave any
    status: int | None = None  # the HTTP status, when it is outside 2xx

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None  # the part of `input_tokens` read from a prompt cache
    reasoning_tokens: int | None = None  # the part of `output_tokens` spent on reasoning
    first_tokens: int | None = 1  # output tokens made by the time of the first text event
    cache_hit: bool | None = None
    cache_layers: dict[str, bool] | None = None
    stage_ms: dict[str, float] | None = None
    trace_id: str | None = None

    @property
    def ends_in_call(self) -> bool:
        """Whether it asks for a tool, as its item expects, and so has no answer yet."""
        return bool(self.tool_calls) and not (
            self.answer or self.error or self.refused or self.cut_short
        )

    def calls_exactly(self, tools: tuple[str, ...]) -> bool | None:
        """In any order, and any number of times. None when the target shows no calls."""
        if self.error:
            return False
        if self.tool_calls is None:
            return None
        return {call.name for call in self.tool_calls} == set(tools)

    @property
    def tpot_ms(self) -> float | None:
        """Time per output token after the first text event, by the service's own count."""
        if (
            self.buffered
            or not self.gaps_us
            or self.output_tokens is None
            or self.first_tokens is None
        ):
            return None
        elapsed_ms, untimed = sum(self.gaps_us) / 1000, self.first_tokens
        if self.reasoning_tokens:  # it may be hidden or summarised, so only the answer is timed
            if self.first_answer is None or self.first_text is None:
                return None
            elapsed_ms -= (self.first_answer - self.first_text) * 1000
            untimed = max(untimed, self.reasoning_tokens + 1)
            if elapsed_ms < 0.001 * len(self.gaps_us):  # the answer came in one event
                return None
        timed = self.output_tokens - untimed
        return elapsed_ms / timed if timed > 0 else None

    def cost(self, prices: Prices) -> float | None:
        """The price of its tokens. None when a count that has a price is missing."""
        if prices.input_per_million and self.input_tokens is None:
            return None
        if prices.output_per_million and self.output_tokens is None:
            return None
        prompt = self.input_tokens or 0
        return prices.cost(prompt, self.output_tokens or 0, min(self.cached_tokens or 0, prompt))
