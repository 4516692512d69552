"""What a service said to one question, and when."""

from time import perf_counter
from typing import Literal

from msgspec import Struct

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
    "malformed",  # not the HTTP, JSON or framing that it claims to be
    "too_large",  # past a limit of size or nesting
    "generator",  # we ran out of file descriptors or ports
    "not_sent",  # an open loop had reached its limit of requests in flight
]

# These never reached the service, so they are never counted as its errors.
OUR_FAULTS: frozenset[ErrorKind] = frozenset({"generator", "not_sent"})


class Reply(Struct, kw_only=True, omit_defaults=True, gc=False):
    """None always means that the service did not say, never zero or no."""

    sent: float = 0.0
    first_text: float | None = None  # reasoning included; equal to `end` without streaming
    first_answer: float | None = None
    end: float = 0.0
    gaps_us: tuple[int, ...] = ()  # between one text event and the next
    buffered: bool = False  # a stream of several text events that came in one piece

    answer: str = ""  # without reasoning; partial after an error
    refused: bool | None = None  # the service's own flag
    cut_short: bool = False  # stopped by the token limit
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
    cache_hit: bool | None = None
    cache_layers: dict[str, bool] | None = None
    stage_ms: dict[str, float] | None = None
    trace_id: str | None = None
