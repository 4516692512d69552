"""From a sample request to a scenario's `target` section."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench.errors import BadInput
from bench.features.onboarding.init.curl import SampleRequest, encoded
from bench.features.onboarding.init.parts import ESCAPES, escape
from bench.scenario.secrets import ENV_REFERENCE
from bench.scenario.target import Kind
from bench.scenario.write import Bare
from bench.targets.request import endpoint
from bench.targets.service import service_of
from bench.text.nested import map_texts

TargetSection = dict[str, Any]

_STREAM_FLAGS = ("stream", "streaming")
_SET_BY_KIND = ("stream", "stream_options", "response_mode")
_CONVERSATION = ("conversation_id", "parent_message_id", "session_id", "previous_response_id")
_LIGHTRAG_MODES = ("naive", "local", "global", "hybrid", "mix", "bypass")


def recognise(sample: SampleRequest, model: str | None) -> Kind:
    path, port = sample.path.rstrip("/"), sample.origin.rpartition(":")[2]
    body = sample.body if isinstance(sample.body, dict) else {}

    def has(*keys: str) -> bool:
        """A bare URL has no body that could speak against its route."""
        return all(key in body for key in keys) or (sample.body is None and not sample.query)

    if sample.origin.startswith(("ws://", "wss://")):
        return "websocket"
    chat = path.endswith("/chat/completions")
    signs: dict[Kind, bool] = {
        "azure": "/openai/deployments/" in path,
        "ragflow": path.endswith("/api/v1/chat/completions") and "chat_id" in body,
        "anthropic": path.endswith("/v1/messages") or sample.origin.endswith("api.anthropic.com"),
        "responses": path.endswith("/v1/responses"),
        "dify": path.endswith("/chat-messages") or {"inputs", "response_mode"} <= body.keys(),
        "ollama": (port == "11434" and path in ("", "/api/chat"))
        or (path == "/api/chat" and {"model", "messages"} <= body.keys()),
        "lightrag": path.endswith(("/query", "/query/stream"))
        and body.get("mode") in _LIGHTRAG_MODES,
        "langserve": (path.endswith("/invoke") and has("input"))
        or (path.endswith("/stream") and "input" in body),
        "openai": chat
        or (path.endswith("/v1") and has("messages"))
        or {"model", "messages"} <= body.keys(),
    }
    if port == "9621" and path in ("", "/query", "/query/stream"):
        return "lightrag"
    usual: Kind = "openai" if model and sample.body is None else "http"
    return next((kind for kind, sign in signs.items() if sign), usual)


def asks_for_stream(sample: SampleRequest, kind: Kind) -> bool:
    body = sample.body if isinstance(sample.body, dict) else {}
    fields = dict(sample.query) | body
    accept = next((value for name, value in sample.headers.items() if name.lower() == "accept"), "")
    if flags := [fields[flag] for flag in _STREAM_FLAGS if flag in fields]:
        return flags[0] in (True, "true")
    return (
        fields.get("response_mode") == "streaming"
        or (service_of(kind).streams_by_default and bool(body))
        or sample.path.endswith("/stream")
        or "event-stream" in accept
    )


def describe(sample: SampleRequest, kind: Kind, model: str | None) -> TargetSection:
    target: TargetSection = {"kind": kind, "url": _url(sample)}
    service = service_of(kind)
    if model and not service.takes_model:
        raise BadInput(f"--model does not apply to kind: {kind}. Leave it out, or give --kind.")
    request = _own_request(sample) if service.generic else _known_request(sample, kind, model)
    target |= {key: request.pop(key) for key in ("model", "path", "method") if key in request}
    if service.framed:
        target.pop("method", None)
    network = {"headers": sample.headers, "proxy": sample.proxy, "tls": sample.tls}
    return target | {key: value for key, value in network.items() if value} | request


def _url(sample: SampleRequest) -> str:
    origin = sample.origin.replace("://", f"://{sample.user}@") if sample.user else sample.origin
    query = "&".join(f"{encoded(n)}={encoded(_switch(n, value))}" for n, value in sample.query)
    return origin + sample.path + (f"?{query}" if query else "")


def _switch(name: str, value: Any) -> Any:
    flag = name in _STREAM_FLAGS and (isinstance(value, bool) or value in ("true", "false"))
    return "{{stream}}" if flag else value


def _own_request(sample: SampleRequest) -> TargetSection:
    body = sample.body
    if isinstance(body, dict):
        body = {key: _switch(key, value) for key, value in body.items()}
    request: TargetSection = {} if body is None else {"body": body}
    if sample.method not in (None, "GET" if body is None else "POST"):
        request["method"] = sample.method
    return request


def _known_request(sample: SampleRequest, kind: Kind, model: str | None) -> TargetSection:
    defaults = service_of(kind).defaults
    body = sample.body if isinstance(sample.body, dict) else {}
    own = body.get("model") if service_of(kind).takes_model else None
    request: TargetSection = {"model": model or own} if model or own else {}
    left_out = {*_SET_BY_KIND, *_CONVERSATION, *request}
    params = {
        key: value
        for key, value in body.items()
        if key not in left_out and value is not None and value != defaults.body.get(key)
    }
    # The address in a sample is the route itself, even where the kind would add to it.
    url = sample.origin + sample.path
    placed = type(defaults)(kind, url, defaults.path, defaults.stream_path)
    if body and url.rstrip("/") not in (endpoint(placed, False), endpoint(placed, True)):
        request["path"] = ""
    return request | ({"params": params} if params else {})


def as_scenario(
    target: TargetSection, look_up: Callable[[str], str] | None = None
) -> TargetSection:
    """The section with the `vars` that its escapes need. `look_up` fills in its variables."""
    used = {name: text for name, text in ESCAPES.items() if escape(name) in repr(target)}
    if look_up:
        target = map_texts(partial(_filled, look_up=look_up), target, keys=True)
    return target | ({"vars": used} if used else {})


def _filled(value: str, look_up: Callable[[str], str]) -> str | int:
    text = ENV_REFERENCE.sub(lambda found: look_up(found["name"]), value)
    return int(text) if isinstance(value, Bare) and text.lstrip("-").isdecimal() else text
