"""The `target` section: which service to ask, and how."""

import re
from typing import Any, Literal

from bench.scenario.auth import Auth
from bench.scenario.demo import DemoSettings
from bench.scenario.types import Count, ExistingPath, PositiveSeconds, Section

# Each has a file of its name in bench/targets/kinds.
Kind = Literal[
    "http",
    "websocket",
    "demo",
    "python",
    "openai",
    "azure",
    "vllm",
    "responses",
    "anthropic",
    "ollama",
    "lightrag",
    "dify",
    "ragflow",
    "langserve",
    "chroma",
    "qdrant",
    "pgvector",
]

# What a service's reason for stopping means.
Stop = Literal["complete", "cut_short", "refused", "tool_call", "failed"]

# Kinds whose `params` are our own, and so are checked like any other key.
PARAMS_TYPES: dict[Kind, type[Section]] = {"demo": DemoSettings}


class Call(Section):
    """An untimed HTTP request. A relative `url` is on the target's host."""

    url: str  #: Absolute, or a path on the target's host.
    method: str = "POST"  #: The HTTP method.
    headers: dict[str, str] = {}  #: Headers to send.
    body: Any = None  #: A mapping is sent as JSON.
    timeout: PositiveSeconds | None = None  #: Default: the target's.


class Hook(Section):
    """An HTTP call or a command; `{{dotted.key}}` stands for the configuration's setting."""

    url: str | None = None  #: An HTTP call: absolute, or a path on the target's host.
    method: str | None = None  #: Default: GET when it polls, else POST.
    headers: dict[str, str] = {}  #: Headers of the call.
    body: Any = None  #: The call's body. A mapping is sent as JSON.
    command: tuple[str, ...] = ()  #: A program and its arguments, run with no shell.
    timeout: PositiveSeconds = 300.0  #: For the whole step.
    background: bool = False  #: The command is a server, which runs until the teardown.
    poll: bool = False  #: Try again until it succeeds.
    until: str | None = None  #: Poll until this selector holds for the JSON reply.
    measure: dict[str, str] = {}  #: For each `setup.NAME`, a selector over the step's JSON output.
    once: bool = False  #: Skip it while its filled-in text is what it was in the trial before.


class SessionStep(Section):
    """An HTTP call or, for `kind: python`, a function. It is never part of a turn's time."""

    url: str | None = None  #: Absolute, or a path on the target's host.
    method: str = "POST"  #: The HTTP method.
    headers: dict[str, str] = {}  #: Headers to send, beside the target's own.
    body: Any = None  #: A mapping is sent as JSON, or given to the function as keywords.
    callable: str | None = None  #: For `kind: python`: the function, as `module:name`.


class OpenStep(SessionStep):
    keep: dict[str, str] = {}  #: For each template name, a selector over this step's reply.


class SessionSettings(Section):
    """For a service that keeps each conversation itself."""

    open: OpenStep | None = None  #: Comes before the first turn; timed as `session_open_ms`.
    #: For each template name, a selector over every turn's reply. It is null in the first turn.
    keep: dict[str, str] | None = None
    close: SessionStep | None = None  #: Comes after the last turn, however the conversation ended.

    @property
    def kept_names(self) -> list[str]:
        return [*(self.open.keep if self.open else ()), *(self.keep or ())]


class Overlay(Section):
    """What is added to a request to change how the service treats it."""

    headers: dict[str, str] = {}  #: Headers to add.
    params: dict[str, Any] = {}  #: Merged into the request body.


class Signal(Section):
    """Where a service says that a cache answered."""

    header: str | None = None  #: The name of a reply header.
    field: str | None = None  #: A selector over the reply, or over each event's data.
    event: str | None = None  #: A selector over each whole event of a stream.
    equals: Any = None  #: The value that means a hit. Default: the usual forms, such as HIT.
    present: bool = False  #: Any value is a hit, and none is a miss.


class CacheControl(Section):
    bypass: Overlay | None = None  #: What makes a request skip the cache.
    reset: Call | None = None  #: The request that empties the cache.
    hit: Signal | None = None  #: Where a reply says that it came from the cache.
    layers: dict[str, Signal] = {}  #: The same for each named layer of cache.


class ReplySelectors(Section):
    """JMESPath expressions. An empty one turns off the kind's own."""

    answer: str | None = None  #: The answer: text, a number, or a list of texts to join.
    reasoning: str | None = None  #: Thinking, which is timed and never scored.
    refusal: str | None = None  #: Text that comes in place of an answer.
    contexts: str | None = None  #: The retrieved passages, best first.
    context_ids: str | None = None  #: The passages' ids.
    context_scores: str | None = None  #: The passages' scores, where higher is nearer.
    context_distances: str | None = None  #: The same, where lower is nearer.
    confidence: str | None = None  #: The service's confidence in its answer.
    logprobs: str | None = None  #: The tokens' log-probabilities.
    error: str | None = None  #: Anything but null, false, 0 or empty fails the request.
    refused: str | None = None  #: The service's own flag for a refusal.
    cut_short: str | None = None  #: Its flag for reaching the token limit.
    stop_reason: str | None = None  #: Why it stopped; `stop_reasons` says what that means.
    blocked: str | None = None  #: True for the body of a 4xx that is a content filter's refusal.
    tool_calls: str | None = None  #: The tools called: names, or objects with a name and arguments.
    input_tokens: str | None = None  #: The prompt's token count, or a list to add up.
    output_tokens: str | None = None  #: The reply's token count, or a list to add up.
    cached_tokens: str | None = None  #: The prompt's tokens that came from a prompt cache.
    reasoning_tokens: str | None = None  #: The reply's tokens that went on reasoning.
    total_tokens: str | None = None  #: All tokens, which shows any that the other counts leave out.
    timings: str | None = None  #: An object of stage names and durations.
    trace_id: str | None = None  #: The id under which the service traced this request.


class EventSelectors(ReplySelectors):
    choice: str | None = None  #: Which of several choices the event is for. Only 0 is read.
    phase: str | None = None  #: After `commentary`, text is not the answer until the next phase.
    text: str | None = None  #: The next piece of the answer.
    interim: str | None = None  #: Answer text that any later `text` replaces.
    done: str | None = None  #: True for the end mark, or `eof` for a stream with none.
    cumulative: bool | None = None  #: Each `text` holds the whole answer so far.


class TableColumns(Section):
    id: str = "id"  #: The column that identifies a passage.
    vector: str = "embedding"  #: The column that is searched.
    text: str | None = None  #: The passage's text, if it is to be fetched too.


class Tls(Section):
    ca: ExistingPath | None = None  #: A PEM file of the authorities to trust.
    cert: ExistingPath | None = None  #: A PEM file with the client's certificate.
    key: ExistingPath | None = None  #: A PEM file with its private key.
    verify: bool = True  #: Check the server's certificate.


class Network(Section, kw_only=True):
    """How a service is reached: the same for a target, its hooks, a judge and a drafting model."""

    tls: Tls | None = None  #: Certificates for HTTPS.
    proxy: str | None = None  #: A URL, or `env` for the usual environment variables.
    auth: Auth | None = None  #: How to get a token that expires.


class TargetSettings(Network):
    kind: Kind  #: Which API the service speaks.
    url: str | None = None  #: The service's host, base address or route.
    path: str | None = None  #: The route, added to `url` unless it is there already.
    stream_path: str | None = None  #: In place of `path`, where streams have their own route.
    model: str | None = None  #: The model or deployment to ask.
    collection: str | None = None  #: The vector collection, or the table, to search.
    columns: TableColumns | None = None  #: For `kind: pgvector`: the table's columns.
    limit: Count | None = None  #: For `kind: pgvector`: how many neighbours to fetch. Default: 10.
    #: For `kind: pgvector`: the index's distance. Default: `ann.space`.
    space: Literal["l2", "cosine", "dot"] | None = None
    method: str | None = None  #: The HTTP method. Default: the kind's own.
    headers: dict[str, str] = {}  #: Sent with each request; credentials go here.
    params: dict[str, Any] = {}  #: Merged into the request body; null takes a key out.
    body: Any = None  #: Replaces the kind's request body. `{{query}}` is the question.
    vars: dict[str, Any] = {}  #: Values for templates and the matrix; sent nowhere.
    timeout: PositiveSeconds = 60.0  #: For the whole request, connecting included.
    traceparent: bool = False  #: Send a new W3C `traceparent` with each request.
    reply: ReplySelectors | None = None  #: Selectors for a whole JSON reply.
    events: EventSelectors | None = None  #: Selectors for each event of a stream.
    session: SessionSettings | None = None  #: How a conversation is opened, continued and closed.
    strip: str | None = None  #: A regular expression for what to cut from answers.
    stop_reasons: dict[str, Stop] = {}  #: What stop reasons mean, beyond the kind's own table.
    timings_unit: Literal["s", "ms", "us", "ns"] | None = None  #: Of `timings`. Default: ms.
    cache: CacheControl | None = None  #: How to bypass, reset and observe the service's cache.
    exact: Overlay | None = None  #: What turns a request into an exact search.
    corpus: ExistingPath | None = None  #: The documents that `kind: demo` answers from.
    callable: str | None = None  #: For `kind: python`: the function, as `module:name`.
    setup: tuple[Hook, ...] = ()  #: Steps before each trial.
    ready: Hook | str | None = None  #: Polled after `setup` until it succeeds. A URL will do.
    teardown: tuple[Hook, ...] = ()  #: Steps after each trial, even a failed one.

    @property
    def ready_hook(self) -> Hook | None:
        return Hook(url=self.ready) if isinstance(self.ready, str) else self.ready


def as_http(url: str) -> str:
    """A WebSocket's URL as that of its handshake. Any other stays as it is."""
    return re.sub(r"(?i)^ws(?=s?://)", "http", url)
