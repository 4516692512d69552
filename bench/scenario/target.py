"""The `target` section: which service to ask, and how."""

from typing import Any, Literal

from bench.scenario.types import ExistingPath, PositiveSeconds, Section

Kind = Literal[
    "http",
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
]


class Call(Section):
    """An untimed HTTP request. A relative `url` is on the target's host."""

    url: str
    method: str = "POST"
    headers: dict[str, str] = {}
    body: Any = None
    timeout: PositiveSeconds | None = None  # default: the target's


class Hook(Section):
    """An HTTP call or a command; `{{dotted.key}}` stands for the configuration's setting."""

    url: str | None = None
    method: str | None = None  # default: GET when it polls, else POST
    headers: dict[str, str] = {}
    body: Any = None
    command: tuple[str, ...] = ()
    timeout: PositiveSeconds = 300.0
    background: bool = False  # the command is a server, which runs until the teardown
    poll: bool = False  # try again until it succeeds
    until: str | None = None  # poll until this selector holds for the JSON reply


class Overlay(Section):
    """What is added to a request to change how the service treats it."""

    headers: dict[str, str] = {}
    params: dict[str, Any] = {}


class Signal(Section):
    """Where a service says that a cache answered."""

    header: str | None = None
    field: str | None = None  # a selector over the reply, or over each event's data
    event: str | None = None  # a selector over each event, where a stream says it otherwise
    equals: Any = None
    present: bool = False  # any value is a hit, and none is a miss


class CacheControl(Section):
    bypass: Overlay | None = None
    reset: Call | None = None
    hit: Signal | None = None
    layers: dict[str, Signal] = {}


class ReplySelectors(Section):
    """JMESPath expressions. An empty one turns off the kind's own."""

    answer: str | None = None
    reasoning: str | None = None
    refusal: str | None = None  # text that comes in place of an answer
    contexts: str | None = None
    context_ids: str | None = None
    context_scores: str | None = None
    context_distances: str | None = None  # as scores, where lower is nearer
    confidence: str | None = None
    logprobs: str | None = None
    error: str | None = None
    refused: str | None = None
    cut_short: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None
    timings: str | None = None  # an object of stage names and durations


class EventSelectors(ReplySelectors):
    text: str | None = None
    interim: str | None = None  # answer text that any later `text` replaces
    done: str | None = None
    cumulative: bool | None = None


class Tls(Section):
    ca: ExistingPath | None = None
    cert: ExistingPath | None = None
    key: ExistingPath | None = None
    verify: bool = True


class TargetSettings(Section):
    kind: Kind
    url: str | None = None
    path: str | None = None  # added to `url`, unless it is there already
    stream_path: str | None = None  # in place of `path`, where streams have their own route
    model: str | None = None
    collection: str | None = None
    method: str | None = None
    headers: dict[str, str] = {}
    params: dict[str, Any] = {}
    body: Any = None
    vars: dict[str, Any] = {}  # sent nowhere; for a matrix to sweep and templates to use
    timeout: PositiveSeconds = 60.0
    tls: Tls | None = None
    proxy: str | None = None  # a URL, or `env` for the usual environment variables
    traceparent: bool = False
    reply: ReplySelectors | None = None
    events: EventSelectors | None = None
    strip: str | None = None  # a regular expression for what to cut from answers
    timings_unit: Literal["s", "ms", "us", "ns"] | None = None  # default: ms
    cache: CacheControl | None = None
    exact: Overlay | None = None
    corpus: ExistingPath | None = None
    callable: str | None = None
    setup: tuple[Hook, ...] = ()
    ready: Hook | str | None = None  # a bare URL is polled with GET
    teardown: tuple[Hook, ...] = ()

    @property
    def ready_hook(self) -> Hook | None:
        return Hook(url=self.ready) if isinstance(self.ready, str) else self.ready
