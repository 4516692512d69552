"""From a question to an HTTP request."""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from bench.errors import BadSetting
from bench.scenario.auth import Token
from bench.scenario.schema import Scenario
from bench.scenario.target import Overlay, TargetSettings
from bench.targets.service import service_of, with_defaults
from bench.targets.target import Question
from bench.targets.templates import (
    PLACEHOLDER,
    SHORT_NAMES,
    Messages,
    as_field,
    fill,
    fill_text,
    fill_url,
    item_values,
    merge,
    names_in,
    scenario_values,
)

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_URL_PARTS = re.compile(r"([^/?#]*//[^/?#]*)?([^?#]*)([^#]*)")
# A compressing proxy can hold tokens back, so compression is not invited.
_HEADERS = {"User-Agent": "goldbench", "Accept": "*/*", "Accept-Encoding": "identity"}
QUESTION_NAMES = ("query", "stream", "uuid", "history", "messages", "session")
_EARLIER_TURNS = "conversation.history"  # `history`, under a name that no item's field overrides


class Request(Struct, frozen=True, dict=True):
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes

    @cached_property
    def header_lines(self) -> str:
        return "".join([f"{name}: {value}\r\n" for name, value in self.headers.items()])


class Template(Struct, frozen=True, dict=True):
    """A request whose `{{names}}` are still to be filled."""

    method: str
    url: str
    headers: dict[str, str]
    body: Any

    def names(self) -> set[str]:
        return set(names_in([self.url, self.headers, self.body]))

    @cached_property
    def repeatable(self) -> bool:
        """Whether the same question always gives the same request."""
        return not self.names() & {"uuid", "session"}

    @cached_property
    def _fixed_head(self) -> tuple[URL, dict[str, str]] | None:
        """Most templates vary only in their body, and a follow-up is built on the clock."""
        return None if any(names_in([self.url, self.headers])) else self._head({})

    def _head(self, values: Mapping[str, Any]) -> tuple[URL, dict[str, str]]:
        url = URL(fill_url(self.url, values))
        headers = merge_headers(
            {"Host": url.host_port_subcomponent or ""},
            _HEADERS,
            {"Authorization": basic_auth(url)} if url.user or url.password else {},
            # A question's line break must not start a header of its own.
            {
                name: CONTROL.sub(" ", fill_text(text, values))
                for name, text in self.headers.items()
            },
        )
        return url.with_user(None), headers

    def render(self, values: Mapping[str, Any]) -> Request:
        url, headers = self._fixed_head or self._head(values)
        body, content = fill(self.body, values), b""
        if self.method == "GET" and isinstance(body, dict):
            url = url.extend_query(_pairs(body))
        elif body is not None:
            stated = next((headers[name] for name in headers if name.lower() == "content-type"), "")
            content, usual = _encode_body(body, stated.lower())
            if not stated:
                headers = headers | {"Content-Type": usual}
        if content or self.method != "GET":
            headers = merge_headers(headers, {"Content-Length": str(len(content))})
        return Request(self.method, url, headers, content)


class RequestBuilder:
    def __init__(self, scenario: Scenario, token: Token | None = None) -> None:
        self.token = token or Token()
        self.target = with_defaults(scenario.target)
        self.settings = scenario_values(scenario)
        if scenario.golden.synthetic:
            limits = service_of(self.target.kind).length_params
            self.target = replace(self.target, params=_under(self.target.params, limits))
        # A spreadsheet's own `model` column must not send the question to another model.
        self._named = {k: self.settings[k] for k in SHORT_NAMES if k in self.settings}
        self.kept_names = self.target.session.kept_names if self.target.session else []
        self._named |= dict.fromkeys(self.kept_names)  # null, until the service gives them
        if scenario.target.auth:
            self.settings["token"] = ""  # a known name, whose value comes with each request
        self.known_names = {*QUESTION_NAMES, *self.settings, *self.kept_names}  # no item's fields
        self._turn_fields = service_of(self.target.kind).turn_fields
        self._templates: dict[tuple[bool, ...], Template] = {}

    def build(self, question: Question, uuid: str) -> Request:
        """Raises KeyError when the question's item lacks a field that the request names."""
        return self.template_for(question).render(self.values(question, uuid))

    def values(self, question: Question, uuid: str) -> dict[str, Any]:
        own = {"query": question.text, "stream": question.stream, "uuid": uuid}
        if self.target.auth:
            own["token"] = self.token.value
        session, history = question.session, Messages(question.history)
        conversation = {
            "session": session.id if session else uuid,
            "history": history,
            "messages": Messages([*history, {"role": "user", "content": question.text}]),
            _EARLIER_TURNS: Messages(turn | self._turn_fields for turn in history),
        }
        kept, fields = session.kept if session else {}, item_values(question.item)
        return {**self.settings, **conversation, **fields, **self._named, **kept, **own}

    def varies_with_stream(self) -> bool:
        plain = self.template(False)
        return plain != self.template(True) or "stream" in plain.names()

    def template_for(self, question: Question) -> Template:
        followup = bool(question.history)
        return self.template(question.stream, question.bypass, question.exact, followup)

    def template(
        self, stream: bool, bypass: bool = False, exact: bool = False, followup: bool = False
    ) -> Template:
        key = (stream, bypass, exact, followup)
        if key not in self._templates:
            self._templates[key] = _template(self.target, *key)
        return self._templates[key]


def _template(
    target: TargetSettings, stream: bool, bypass: bool, exact: bool, followup: bool
) -> Template:
    service = service_of(target.kind)
    layers = [
        Overlay(params={"model": target.model} if target.model and service.takes_model else {}),
        Overlay(params=service.defaults.params),
        Overlay(params=service.stream_params if stream else {}),
        Overlay(target.headers, {} if service.start else target.params),
        target.cache.bypass if bypass and target.cache else None,
        target.exact if exact else None,
    ]
    body, headers = parsed_body(target.body, "target.body"), dict[str, str]()
    for layer in filter(None, layers):
        if layer.params and not isinstance(body, dict | None):
            raise BadSetting("target.body", "must be a mapping for `params` to be merged into it.")
        body, headers = merge(body, layer.params), merge_headers(headers, layer.headers)
    key, placed = service.history_in, {"history", "messages"} & set(names_in(body))
    if followup and key and not placed and isinstance(body, dict):
        body = body | {key: _with_history(body.get(key) or [])}
    if followup and service.resends_kept and target.session and isinstance(body, dict):
        body = body | {name: "{{" + name + "}}" for name in target.session.keep or ()}
    in_url = target.body is None and "query" in names_in(target.url)
    method = target.method or ("GET" if in_url or body is None else "POST")
    return Template(method.upper(), endpoint(target, stream), headers, body)


def _under(params: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Unlike `merge`, it keeps a null, which has yet to remove its key from the body."""
    merged: dict[str, Any] = merge(defaults, params)
    return merged | {key: None for key in params if params[key] is None}


def _with_history(messages: Any) -> list[Any]:
    """The earlier turns go just before the question, so after any system prompt or examples."""
    if not isinstance(messages, list | tuple):
        messages = [{"role": "user", "content": messages}]
    asking = [place for place, message in enumerate(messages) if "query" in names_in(message)]
    place = asking[-1] if asking else len(messages)
    return [*messages[:place], "{{" + _EARLIER_TURNS + "}}", *messages[place:]]


def endpoint(target: TargetSettings, stream: bool) -> str:
    """The URL to ask, whether `url` is a bare host, a base or one of the routes themselves."""
    origin, given, query = split_url(target.url or "")
    route = target.stream_path if stream and target.stream_path else target.path
    if not route:
        return origin + given + query
    base = given.rstrip("/") or service_of(target.kind).root
    for known in sorted(filter(None, (target.stream_path, target.path)), key=len, reverse=True):
        if known_end := re.search(_route_pattern(known) + "$", base):
            if known == route:
                return origin + base + query
            base = base[: known_end.start()]
            break
    parts = ("/" + route.lstrip("/")).split("/")
    shared = max(n for n in range(1, len(parts)) if base.endswith("/".join(parts[:n])))
    return f"{origin}{base}/{'/'.join(parts[shared:])}{query}"


def split_url(url: str) -> tuple[str, str, str]:
    """Its origin, path and query, with any `{{names}}` left as they are."""
    parts = _URL_PARTS.match(url.strip())
    assert parts  # every group may be empty
    return parts[1] or "", parts[2], parts[3]


def parsed_body(body: Any, key: str) -> Any:
    """JSON that was given as text is parsed, so that no question is ever pasted into JSON."""
    if not isinstance(body, str) or not PLACEHOLDER.sub("x", body).lstrip().startswith(("{", "[")):
        return body
    try:
        return msgspec.json.decode(body)
    except msgspec.DecodeError:
        raise BadSetting(
            key, 'looks like JSON but is not. Write it as a mapping: {question: "{{query}}"}.'
        ) from None


def merge_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """A later layer replaces a header of an earlier one, in whatever letter case."""
    by_lower_name = {}
    for layer in layers:
        for name, value in layer.items():
            by_lower_name[name.lower()] = name, value
    return dict(by_lower_name.values())


def _route_pattern(route: str) -> str:
    return "[^/]+".join(map(re.escape, PLACEHOLDER.split("/" + route.strip("/"))[::2]))


def _encode_body(body: Any, stated_type: str) -> tuple[bytes, str]:
    if isinstance(body, str) and "json" not in stated_type:
        return body.encode(), "text/plain; charset=utf-8"
    if isinstance(body, dict) and "x-www-form-urlencoded" in stated_type:
        return urlencode(_pairs(body)).encode(), stated_type
    return msgspec.json.encode(body), "application/json"


def _pairs(fields: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, as_field(value)) for name, value in fields.items()]


def basic_auth(url: URL) -> str:
    return "Basic " + b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
