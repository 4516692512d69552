"""What can be found wrong with an HTTP target's request and selectors before any is sent."""

from bench.errors import BadSetting
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.target import as_http
from bench.targets.http.network import http_url, proxy_for
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import RequestBuilder, split_url
from bench.targets.service import service_of
from bench.targets.templates import fill_url, names_in

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def check_method(key: str, method: str | None) -> None:
    if method and method.upper() not in _METHODS:
        raise BadSetting(key, f"must be one of {', '.join(_METHODS)}.")


def check_request(scenario: Scenario) -> None:
    builder = RequestBuilder(scenario)
    target, template = scenario.target, builder.template(scenario.stream)
    check_method("target.method", target.method)
    if target.url:
        origin = split_url(target.url)[0]
        if set(names_in(origin)) - builder.settings.keys():
            raise BadSetting("target.url", "its host must be the same for every question.")
        origin = fill_url(origin, builder.settings)
        if as_http(origin) != origin and not service_of(target.kind).framed:
            raise BadSetting("target.kind", "must be websocket for a ws:// or wss:// URL.")
        proxy_for(http_url(as_http(origin), "target.url"), target.proxy, "target")
    body = template.body if isinstance(template.body, dict) else {}
    for name in service_of(target.kind).needs:
        if not body.get(name):
            key = "target.model" if name == "model" else f"target.params.{name}"
            raise BadSetting(key, f"is needed for kind: {target.kind}.")
    if "/openai/deployments/" in template.url and "api-version=" not in template.url:
        raise BadSetting("target.url", "Azure needs a version. End it with ?api-version=VERSION.")
    if body.get("stream") is (not scenario.stream):
        raise BadSetting(
            "stream",
            'the request\'s own `stream` says the opposite. Write stream: "{{stream}}" there.',
        )


def stream_modes(configuration: Configuration) -> set[bool]:
    """The values of `stream` for which the target has both a request and selectors."""
    scenario = configuration.scenario
    spec = ReplySpec(scenario.target)
    check_selectors(scenario, spec)
    if spec.retrieval_only and not spec.reads_events:
        only, why = False, "a target that only retrieves has nothing to stream. Set stream: false."
    elif not (spec.reads_events or spec.plain_text):
        only, why = (
            False,
            "the target describes no stream. Add target.events, or set stream: false.",
        )
    elif spec.reads_events and spec.plain_text:
        only, why = (
            True,
            "the target describes only a stream. Set stream: true, or add target.reply.",
        )
    elif spec.reads_events and not RequestBuilder(scenario).varies_with_stream():
        if "stream" in configuration.settings:
            raise BadSetting(
                "stream",
                "cannot be swept, as the request is the same either way. "
                'Put "{{stream}}" in the body, or give target.stream_path.',
            )
        return {scenario.stream}
    else:
        return {False, True}
    if scenario.stream != only:
        raise BadSetting("stream", why)
    return {only}


def check_selectors(scenario: Scenario, spec: ReplySpec) -> None:
    events = spec.target.events
    if scenario.target.events and not spec.reads_events:
        raise BadSetting("target.events.text", "is needed: where is each piece of the answer?")
    if spec.reads_events and not (events and events.done):
        raise BadSetting(
            "target.events.done",
            "is needed, to tell a whole stream from a cut one. Select the end mark, as in "
            "\"raw == '[DONE]'\", or write eof if there is none.",
        )
    if spec.plain_text and spec.reply.keys() - {"error"} and not spec.reads_events:
        raise BadSetting("target.reply.answer", "is needed: where is the answer in the reply?")
