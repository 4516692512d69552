"""The `target` section: which service to ask, and how."""

from typing import Any, Literal

from bench.scenario.section import ExistingPath, PositiveSeconds, Section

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


class Hook(Section):
    """An HTTP call or a command; `{{dotted.key}}` stands for the configuration's setting."""

    url: str | None = None
    method: str = "POST"
    headers: dict[str, str] = {}
    body: Any = None
    command: tuple[str, ...] = ()
    timeout: PositiveSeconds = 300.0


class Overlay(Section):
    """What is added to a request to change how the service treats it."""

    headers: dict[str, str] = {}
    params: dict[str, Any] = {}


class Signal(Section):
    header: str | None = None
    field: str | None = None
    equals: Any = None


class CacheControl(Section):
    bypass: Overlay | None = None
    reset: Call | None = None
    hit: Signal | None = None
    layers: dict[str, Signal] = {}


class ReplySelectors(Section):
    answer: str | None = None
    contexts: str | None = None
    context_ids: str | None = None
    context_scores: str | None = None
    confidence: str | None = None
    error: str | None = None
    refused: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None


class EventSelectors(ReplySelectors):
    text: str | None = None
    done: str | None = None
    cumulative: bool | None = None


class TargetSettings(Section):
    kind: Kind
    url: str | None = None
    model: str | None = None
    method: str | None = None
    headers: dict[str, str] = {}
    params: dict[str, Any] = {}
    body: Any = None
    timeout: PositiveSeconds = 60.0
    reply: ReplySelectors | None = None
    events: EventSelectors | None = None
    cache: CacheControl | None = None
    exact: Overlay | None = None
    corpus: ExistingPath | None = None
    callable: str | None = None
    setup: tuple[Hook, ...] = ()
    teardown: tuple[Hook, ...] = ()
