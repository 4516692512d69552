"""Everything about a target that can be found wrong without sending it anything."""

import inspect
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.errors import BadSetting, suggest
from bench.golden.item import Item
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.target import CacheControl, Call, Hook, TargetSettings
from bench.targets.http.network import http_url, proxy_for, tls_context
from bench.targets.kinds import SERVICES
from bench.targets.parse.selectors import compile_selector
from bench.targets.parse.spec import ReplySpec
from bench.targets.python import is_a, load_callable
from bench.targets.request import CONTROL, RequestBuilder, parsed_body, split_url
from bench.targets.target import Capabilities
from bench.targets.templates import SHORT_NAMES, fill_text, fill_url, item_values, names_in

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HTTP_ONLY = ("url", "path", "stream_path", "model", "method", "headers", "body", "events")
_ONLY_FOR = {"callable": ("python",), "corpus": ("demo",), "collection": ("chroma", "qdrant")}


def check_target(configuration: Configuration, items: Sequence[Item]) -> Capabilities:
    """Raises BadSetting, or says what the target can honour."""
    scenario = configuration.scenario
    _check_keys(scenario.target)
    spec, builder = ReplySpec(scenario.target), RequestBuilder(scenario)
    _check_templates(scenario, builder, items)
    if scenario.target.kind == "python":
        streamed, unstreamed = _check_callable(configuration, builder), True
    else:
        _check_request(scenario, builder)
        streamed, unstreamed = _stream_capabilities(configuration, spec, builder)
    if not (streamed if scenario.stream else unstreamed):
        raise BadSetting("stream", _cannot_stream(scenario, spec))
    for key, step in _steps(scenario):
        _check_step(configuration, key, step, builder.settings)

    target = spec.target
    cache = target.cache or CacheControl()
    return Capabilities(
        streamed=streamed,
        unstreamed=unstreamed,
        bypass=cache.bypass is not None,
        reset=cache.reset is not None,
        hit_signal=_may_signal_hits(scenario, cache),
        exact=target.exact is not None,
        retrieval_only=spec.retrieval_only,
        restarts=target.kind == "demo" and not target.url,
    )


def _may_signal_hits(scenario: Scenario, cache: CacheControl) -> bool:
    return bool(cache.hit and (cache.hit.header or cache.hit.field or scenario.stream))


def _check_keys(target: TargetSettings) -> None:
    kind = target.kind
    stray = [key for key, kinds in _ONLY_FOR.items() if kind not in kinds]
    stray += [*_HTTP_ONLY, "traceparent"] if kind == "python" else []
    stray += ["model"] if kind in ("demo", "chroma", "qdrant", "lightrag", "dify") else []
    for key in stray:
        if getattr(target, key):
            raise BadSetting(f"target.{key}", f"does not apply to kind: {kind}. Remove it.")
    if kind == "demo" and target.url and (target.params or target.corpus):
        raise BadSetting(
            "target.url",
            "names a demo that is already running, which `params` and `corpus` cannot change. "
            "Remove them, or remove the url to have one started.",
        )
    if not target.url and kind not in ("demo", "python"):
        raise BadSetting("target.url", f"kind: {kind} needs the service's address.")
    for key, overlay in (
        ("exact", target.exact),
        ("cache.bypass", target.cache and target.cache.bypass),
    ):
        if not overlay:
            continue
        if not overlay.params and (kind == "python" or not overlay.headers):
            wanted = "`params`" if kind == "python" else "`headers` or `params`"
            raise BadSetting(f"target.{key}", f"would change nothing. Give it {wanted}.")
        _check_headers(f"target.{key}.headers", overlay.headers)
    _check_headers("target.headers", target.headers)
    tls_context(target.tls)


def _check_headers(key: str, headers: dict[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise BadSetting(key, f"{name!r} is not a legal header name.")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise BadSetting(f"{key}.{name}", "is worked out for each request. Remove it.")
        if CONTROL.search(value):
            raise BadSetting(
                f"{key}.{name}",
                "holds a line break or a control character. If it comes from a file or a "
                "variable, look for a newline at its end.",
            )


def _check_method(key: str, method: str | None) -> None:
    if method and method.upper() not in _METHODS:
        raise BadSetting(key, f"must be one of {', '.join(_METHODS)}.")


def _check_templates(scenario: Scenario, builder: RequestBuilder, items: Sequence[Item]) -> None:
    templates = [builder.template(stream, True, True) for stream in (False, True)]
    names = templates[0].names() | templates[1].names()
    fields = names - {"query", "stream", "uuid", *builder.settings}
    for name in sorted(fields.intersection(SHORT_NAMES)):
        if not any(name in item.extra for item in items):
            raise BadSetting(f"target.{name}", f"is needed for kind: {scenario.target.kind}.")
    if scenario.target.kind != "python" and not fields and "query" not in names:
        raise BadSetting(
            "target.body", 'never sends the question. Add it, as in {question: "{{query}}"}.'
        )
    if not fields:
        return
    asked = list(items)
    if scenario.cache.probe:
        asked += [near for item in items for near in item.near_misses]
    for item in asked:
        if lacking := fields - item_values(item).keys():
            raise _lacking_field(scenario.target, min(lacking), item, asked, builder.settings)
    if scenario.load.warmup_queries:
        raise BadSetting(
            "load.warmup_queries",
            f"are bare texts, but the request needs each item's `{min(fields)}`. "
            "Remove them to warm up on the golden set.",
        )


def _lacking_field(
    target: TargetSettings, name: str, item: Item, items: list[Item], settings: Iterable[str]
) -> BadSetting:
    places = ("url", "path", "stream_path", "headers", "body", "params")
    key = next((f"target.{at}" for at in places if name in names_in(getattr(target, at))), "target")
    known = {field for each in items for field in item_values(each)}
    if name == "vector":
        problem = f"item '{item.id}' has no vector. Give it a `vector`, or set golden.vectors."
    elif name in known:
        problem = f"uses {{{{{name}}}}}, but item '{item.id}' has no such field."
    else:
        choices = settings if "." in name else ["query", "stream", "uuid", *sorted(known)]
        problem = f"nothing is called {{{{{name}}}}}. {suggest(name, choices)}"
    return BadSetting(key, problem)


def _check_request(scenario: Scenario, builder: RequestBuilder) -> None:
    target, template = scenario.target, builder.template(scenario.stream)
    _check_method("target.method", target.method)
    if target.url:
        origin = split_url(target.url)[0]
        if set(names_in(origin)) - builder.settings.keys():
            raise BadSetting("target.url", "its host must be the same for every question.")
        proxy_for(http_url(fill_url(origin, builder.settings), "target.url"), target.proxy)
    body = template.body if isinstance(template.body, dict) else {}
    for name in SERVICES[target.kind].needs:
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


def _stream_capabilities(
    configuration: Configuration, spec: ReplySpec, builder: RequestBuilder
) -> tuple[bool, bool]:
    scenario, events = configuration.scenario, spec.target.events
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
    streamed = spec.reads_events or spec.plain_text
    unstreamed = not (spec.reads_events and spec.plain_text)
    plain, streaming = builder.template(False), builder.template(True)
    if spec.reads_events and unstreamed and plain == streaming and "stream" not in plain.names():
        if "stream" in configuration.settings:
            raise BadSetting(
                "stream",
                "cannot be swept, as the request is the same either way. "
                'Put "{{stream}}" in the body, or give target.stream_path.',
            )
        return scenario.stream, not scenario.stream
    return streamed, unstreamed


def _cannot_stream(scenario: Scenario, spec: ReplySpec) -> str:
    if scenario.target.kind == "python":
        return "the callable returns its answer whole. Make it a generator, or set stream: false."
    if spec.retrieval_only:
        return "a target that only retrieves has nothing to stream. Set stream: false."
    if scenario.stream:
        return "the target describes no stream. Add target.events, or set stream: false."
    return "the target describes only a stream. Set stream: true, or add target.reply."


def _check_callable(configuration: Configuration, builder: RequestBuilder) -> bool:
    """Returns whether it can stream."""
    function = load_callable(configuration)
    plain = builder.template(False)
    try:
        for template in (plain, builder.template(False, True, True)):
            inspect.signature(function).bind("question", **(template.body or {}))
    except TypeError as error:
        raise BadSetting(
            "target.callable",
            f"is called with the question, then `params` as keywords, and cannot be: {error}.",
        ) from None
    except ValueError:
        pass  # a function written in C may have no signature to check
    yields = is_a(inspect.isgeneratorfunction, function) or is_a(
        inspect.isasyncgenfunction, function
    )
    return yields or "stream" in plain.names()


def _steps(scenario: Scenario) -> Iterator[tuple[str, Call | Hook]]:
    target = scenario.target
    yield from ((f"target.setup.{n}", hook) for n, hook in enumerate(target.setup))
    yield from ((f"target.teardown.{n}", hook) for n, hook in enumerate(target.teardown))
    if target.ready_hook:
        yield "target.ready", target.ready_hook
    if target.cache and target.cache.reset:
        yield "target.cache.reset", target.cache.reset
    if scenario.cache.update:
        yield "cache.update.call", scenario.cache.update.call


def _check_step(
    configuration: Configuration, key: str, step: Call | Hook, settings: dict[str, Any]
) -> None:
    target = configuration.scenario.target
    values = settings | {"uuid": "0"}
    if target.kind == "chroma" and target.collection and step.url:
        values["collection_id"] = "0"
    command = step.command if isinstance(step, Hook) else ()
    for name in names_in([step.url, step.headers, step.body, command]):
        if name not in values:
            raise BadSetting(key, f"no setting is called {{{{{name}}}}}. {suggest(name, values)}")
    if isinstance(step, Hook):
        _check_hook(configuration, key, step, values)
    if step.url:
        _check_method(f"{key}.method", step.method)
        _check_headers(f"{key}.headers", step.headers)
        parsed_body(step.body, f"{key}.body")
        if (origin := split_url(step.url)[0]) or target.kind == "python":
            http_url(fill_url(origin, values), f"{key}.url")


def _check_hook(configuration: Configuration, key: str, hook: Hook, values: dict[str, Any]) -> None:
    if bool(hook.url) == bool(hook.command):
        raise BadSetting(key, "give either `url` or `command`.")
    if hook.background and not (hook.command and key.startswith("target.setup") and not hook.poll):
        raise BadSetting(f"{key}.background", "is only for a setup command that does not poll.")
    if hook.until:
        compile_selector(hook.until, f"{key}.until")
    if not hook.command:
        return
    if hook.until or hook.body is not None or hook.headers or hook.method:
        raise BadSetting(key, "`method`, `headers`, `body` and `until` need `url`, not `command`.")
    program = fill_text(hook.command[0], values)
    if not shutil.which(program) and not shutil.which(Path(configuration.folder, program)):
        raise BadSetting(
            f"{key}.command",
            f"cannot run {program.split(' ')[0]!r}. A command is a list of arguments with no "
            "shell, as in [docker, restart, db], and is run from the scenario's folder.",
        )
