"""Everything about a target that can be found wrong without sending it anything."""

import re
import shutil
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from bench.errors import BadSetting, suggest
from bench.golden.item import Item
from bench.scenario.auth import Login
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.target import CacheControl, Call, Hook, SessionStep, TargetSettings
from bench.targets import processes
from bench.targets.connect import client_of, speaks_http
from bench.targets.hooks import check_measures
from bench.targets.http.calls import call_values
from bench.targets.http.checks import check_method
from bench.targets.http.network import http_url, tls_context
from bench.targets.monitor import check_series
from bench.targets.parse.selectors import compile_selector
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import CONTROL, QUESTION_NAMES, RequestBuilder, parsed_body, split_url
from bench.targets.service import places_token, service_of
from bench.targets.session_checks import check_session, names_in_steps, session_steps
from bench.targets.target import Capabilities
from bench.targets.templates import SHORT_NAMES, fill_text, fill_url, item_values, names_in

_OWN_KEYS = ("callable", "corpus", "collection", "columns", "limit", "space")  # of some kinds
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def check_target(configuration: Configuration, items: Sequence[Item]) -> Capabilities:
    """Raises BadSetting, or says what the target can honour."""
    scenario = configuration.scenario
    _check_keys(scenario.target)
    spec, builder = ReplySpec(scenario.target), RequestBuilder(scenario)
    check_auth(scenario.target, call_values(configuration), configuration.folder, "target")
    check_session(scenario.target, builder)
    _check_templates(scenario, builder, items)
    modes = client_of(configuration).stream_modes(configuration)
    for key, step in _steps(scenario):
        _check_step(configuration, key, step, builder.settings)
    for key, call in session_steps(builder.target.session):
        if call.url:
            _check_call(key, call, scenario.target, builder.settings)
    if scenario.monitor:
        check_series(scenario.monitor.series)

    target = spec.target
    cache = target.cache or CacheControl()
    return Capabilities(
        streamed=True in modes,
        unstreamed=False in modes,
        bypass=cache.bypass is not None,
        reset=cache.reset is not None,
        hit_signal=_may_signal_hits(scenario, cache),
        exact=target.exact is not None,
        retrieval_only=spec.retrieval_only,
        restarts=not target.url and service_of(target.kind).start is not None,
    )


def ignores_conversation(scenario: Scenario) -> bool:
    """Whether a follow-up's request surely has nothing to tie it to the turns before it."""
    builder = RequestBuilder(scenario)
    if service_of(scenario.target.kind).client:
        return False
    names = builder.template(scenario.stream, followup=True).names()
    return names <= {"query", "stream", "uuid", "id", "query_type", *builder.settings}


def _may_signal_hits(scenario: Scenario, cache: CacheControl) -> bool:
    return bool(cache.hit and (cache.hit.header or cache.hit.field or scenario.stream))


def _check_keys(target: TargetSettings) -> None:
    kind, service = target.kind, service_of(target.kind)
    for key in (*_OWN_KEYS, *service.unused_keys):
        if getattr(target, key) and key not in service.own_keys:
            raise BadSetting(f"target.{key}", f"does not apply to kind: {kind}. Remove it.")
    if service.start and target.url and (target.params or target.corpus):
        raise BadSetting(
            "target.url",
            f"names a {kind} that is already running, which `params` and `corpus` cannot change. "
            "Remove them, or remove the url to have one started.",
        )
    if not (target.url or service.start or service.in_process):
        raise BadSetting("target.url", f"kind: {kind} needs the service's address.")
    takes_headers = "headers" not in service.unused_keys
    for key, overlay in (
        ("exact", target.exact),
        ("cache.bypass", target.cache and target.cache.bypass),
    ):
        if not overlay:
            continue
        if not overlay.params and not (takes_headers and overlay.headers):
            wanted = "`headers` or `params`" if takes_headers else "`params`"
            raise BadSetting(f"target.{key}", f"would change nothing. Give it {wanted}.")
        _check_headers(f"target.{key}.headers", overlay.headers)
    _check_headers("target.headers", target.headers)
    if target.tls:
        tls_context(target.tls, "target")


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


def _check_templates(scenario: Scenario, builder: RequestBuilder, items: Sequence[Item]) -> None:
    templates = [builder.template(stream, True, True) for stream in (False, True)]
    names = templates[0].names() | templates[1].names()
    fields = names - builder.known_names
    for name in sorted(fields.intersection(SHORT_NAMES)):
        if not any(name in item.extra for item in items):
            raise BadSetting(f"target.{name}", f"is needed for kind: {scenario.target.kind}.")
    takes_body = "body" not in service_of(scenario.target.kind).unused_keys
    own_fields = any(names & item.extra.keys() for item in items)
    if takes_body and not (fields or own_fields or names & {"query", "messages"}):
        raise BadSetting(
            "target.body", 'never sends the question. Add it, as in {question: "{{query}}"}.'
        )
    fields |= names_in_steps(builder.target.session) - builder.known_names
    if not fields:
        return
    asked = list(items)
    if scenario.cache.probe:
        asked += [near for item in items for near in item.near_misses]
    for item in asked:
        if lacking := fields - item_values(item).keys():
            raise _lacking_field(scenario.target, min(lacking), item, asked, builder)
    if scenario.isolation:
        raise BadSetting(
            "isolation",
            f"its canaries are no golden items, but the request needs each item's `{min(fields)}`. "
            "Name the conversation by {{session}}, or remove `isolation`.",
        )
    if scenario.load.warmup_queries:
        raise BadSetting(
            "load.warmup_queries",
            f"are bare texts, but the request needs each item's `{min(fields)}`. "
            "Remove them to warm up on the golden set.",
        )


def _lacking_field(
    target: TargetSettings, name: str, item: Item, items: list[Item], builder: RequestBuilder
) -> BadSetting:
    places = ("url", "path", "stream_path", "headers", "body", "params")
    key = next((f"target.{at}" for at in places if name in names_in(getattr(target, at))), "target")
    if key == "target" and name in names_in_steps(target.session):
        key = "target.session"
    known = {field for each in items for field in item_values(each)}
    if name == "vector":
        problem = f"item '{item.id}' has no vector. Give it a `vector`, or set golden.vectors."
    elif name in known:
        problem = f"uses {{{{{name}}}}}, but item '{item.id}' has no such field."
    else:
        choices = [*QUESTION_NAMES, *builder.kept_names, *sorted(known)]
        choices = list(builder.settings) if "." in name else choices
        problem = f"nothing is called {{{{{name}}}}}. {suggest(name, choices)}"
    return BadSetting(key, problem)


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
    if monitor := scenario.monitor:
        yield from (("monitor", Call(url, "GET", monitor.headers)) for url in monitor.url)


def _check_step(
    configuration: Configuration, key: str, step: Call | Hook, settings: dict[str, Any]
) -> None:
    target = configuration.scenario.target
    values = settings | {"uuid": "0"}
    service = service_of(target.kind)
    if service.collection_id and target.collection and step.url:
        values["collection_id"] = "0"
    command = step.command if isinstance(step, Hook) else ()
    _check_names(key, [step.url, step.headers, step.body, command], values)
    if isinstance(step, Hook):
        _check_hook(configuration, key, step, values)
    if step.url:
        _check_call(key, step, target, values)


def _check_names(key: str, template: Any, values: dict[str, Any]) -> None:
    for name in names_in(template):
        if name not in values:
            raise BadSetting(key, f"no setting is called {{{{{name}}}}}. {suggest(name, values)}")


def _check_call(
    key: str,
    call: Call | Hook | Login | SessionStep,
    target: TargetSettings,
    values: dict[str, Any],
) -> None:
    check_method(f"{key}.method", call.method)
    _check_headers(f"{key}.headers", call.headers)
    parsed_body(call.body, f"{key}.body")
    _check_call_url(f"{key}.url", call.url or "", target, values)


def _check_call_url(key: str, url: str, target: TargetSettings, values: dict[str, Any]) -> None:
    origin = split_url(url)[0]
    if origin or not speaks_http(target.kind):
        http_url(fill_url(origin, values), key)


def _check_hook(configuration: Configuration, key: str, hook: Hook, values: dict[str, Any]) -> None:
    if bool(hook.url) == bool(hook.command):
        raise BadSetting(key, "give either `url` or `command`.")
    if hook.background and not (hook.command and key.startswith("target.setup") and not hook.poll):
        raise BadSetting(f"{key}.background", "is only for a setup command that does not poll.")
    check_measures(key, hook)
    if hook.until:
        compile_selector(hook.until, f"{key}.until")
    if not hook.command:
        return
    if hook.until or hook.body is not None or hook.headers or hook.method:
        raise BadSetting(key, "`method`, `headers`, `body` and `until` need `url`, not `command`.")
    _check_program(f"{key}.command", fill_text(hook.command[0], values), configuration.folder)


def _check_program(key: str, program: str, folder: str) -> None:
    if not shutil.which(processes.find(program, folder)):
        raise BadSetting(
            key,
            f"cannot run {program.split(' ')[0]!r}. A command is a list of arguments with no "
            "shell, as in [docker, restart, db], and is run from the scenario's folder.",
        )


def check_auth(service: TargetSettings, values: dict[str, Any], folder: str, section: str) -> None:
    if (auth := service.auth) is None:
        return
    key = f"{section}.auth"
    if sum(map(bool, (auth.oauth2, auth.login, auth.command))) != 1:
        raise BadSetting(key, "give one of `oauth2`, `login` and `command`.")
    if "authorization" in map(str.lower, service.headers) and not places_token(service):
        raise BadSetting(
            f"{section}.headers",
            "has an Authorization header, which `auth` would replace. Remove it, or write "
            "{{token}} where the token goes.",
        )
    _check_names(key, msgspec.to_builtins(auth), values)
    if auth.command:
        _check_program(f"{key}.command", fill_text(auth.command[0], values), folder)
    if auth.oauth2:
        _check_call_url(f"{key}.oauth2.token_url", auth.oauth2.token_url, service, values)
    if login := auth.login:
        _check_call(f"{key}.login", login, service, values)
        compile_selector(login.token, f"{key}.login.token")
        compile_selector(login.expires_in or "expires_in", f"{key}.login.expires_in")
