"""What a report's pictures and lists show, beyond `summary.json`."""

from msgspec import Struct

from bench.golden.conversations import History
from bench.store.score import Cause
from bench.store.summary import Summary


class Second(Struct, kw_only=True):
    """One second of counted load. Requests belong to the second in which they started."""

    second: int
    requests: int
    replies: int  # without error, by the second in which they ended
    errors: int
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    latency_p99_ms: float | None
    ttft_p95_ms: float | None
    accuracy: float | None
    cache_hit_rate: float | None = None
    server: dict[str, float | None] = {}  # by the series of `monitor`


class Failure(Struct, kw_only=True):
    """The wrong replies to one question that share their text and their reason."""

    id: str
    query: str
    query_type: str | None
    expected: tuple[str, ...] | None
    cause: Cause
    refused: bool = False
    error: str | None = None  # as in ErrorCount.kind
    answer: str | None = None  # None for the replies left over, whose texts and reasons differ
    reason: str = ""
    contexts: tuple[str, ...] = ()  # of the first such reply
    unsupported: tuple[str, ...] = ()
    history: History = ()
    count: int = 0


class SlowRequest(Struct, kw_only=True):
    latency_ms: float
    query: str
    start: float  # seconds since the run began
    id: str | None = None  # the question's
    trace_id: str | None = None
    error: str | None = None


class Details(Struct, kw_only=True):
    timeline: list[Second] = []
    # For latency_ms and ttft_ms: (percentile from 0 to 100, milliseconds), denser in the tail.
    percentiles: dict[str, list[tuple[float, float]]] = {}
    failures: list[Failure] = []
    slowest: list[SlowRequest] = []


class Results(Struct):
    summary: Summary
    details: list[Details]  # one for each configuration, in the same order
