"""The request that a curl command, or a URL, describes. No message repeats a value from it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_plus

from bench.errors import BadInput
from bench.features.onboarding.init.parts import map_literals, spell, split, unescaped, variables
from bench.features.onboarding.init.shell import split_words
from bench.features.onboarding.probe.body import MAX_DEPTH, leaves
from bench.scenario.secrets import ENV_REFERENCE

MAX_COMMAND = 100_000  # characters
FORM = "application/x-www-form-urlencoded"

_SHORT = {
    "H": "header", "X": "request", "d": "data", "b": "cookie", "u": "user", "x": "proxy",
    "A": "user-agent", "e": "referer", "E": "cert", "F": "form", "m": "max-time", "o": "output",
    "w": "write-out", "G": "get", "k": "insecure", "L": "location", "s": "silent", "i": "include",
    "S": "show-error", "v": "verbose", "N": "no-buffer", "g": "globoff", "f": "fail",
}  # fmt: skip
_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_TLS = {"cacert": "ca", "cert": "cert", "key": "key"}
_WITH_VALUE = {
    *_DATA, *_TLS, "url", "header", "request", "cookie", "user", "proxy", "oauth2-bearer",
    "user-agent", "referer", "max-time", "connect-timeout", "output", "write-out", "retry",
}  # fmt: skip
_SWITCHES = {
    "get", "insecure", "compressed", "location", "silent", "include", "show-error", "verbose",
    "no-buffer", "globoff", "fail", "fail-with-body", "http1.1", "http2", "basic",
}  # fmt: skip
# The browser's own, the connection's own, and those that would switch a cache off unasked.
_DROPPED = re.compile(
    r"sec-(?!websocket-protocol).*|upgrade|if-.*|accept-(encoding|language)|user-agent|referer"
    r"|priority|dnt|te|connection"
    r"|keep-alive|content-length|transfer-encoding|pragma|cache-control|upgrade-insecure-requests"
    r"|traceparent|tracestate|baggage|sentry-trace|alt-used|authority|:.*"
)
_ONE_USE = re.compile(r"(x-)?(request-id|correlation-id|idempotency-key)")
_SCHEMES = ("http", "https", "ws", "wss")
_URL = re.compile(r"(?:(\w+)://)?(?:([^/?#]*)@)?([^/?#]*)([^?#]*)\??([^#]*)")


@dataclass
class SampleRequest:
    """A request that the service is known, or thought, to accept."""

    origin: str
    path: str
    query: list[tuple[str, str]]  # decoded
    user: str | None = None  # name:password, percent-encoded
    method: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    proxy: str | None = None
    tls: dict[str, Any] = field(default_factory=dict)


def from_url(url: str, headers: Sequence[str] = (), body: str | None = None) -> SampleRequest:
    """These are typed as in a scenario, so `${NAME}` and `{{name}}` mean what they do there."""
    sample = _split(_as_typed(url))
    add_headers(sample, headers)
    if body is not None:
        _take_body(sample, _as_typed(body), "--body")
    return sample


def from_curl(command: str) -> SampleRequest:
    if len(command) > MAX_COMMAND:
        raise BadInput(f"is over the limit of {MAX_COMMAND:,} characters.", "--curl")
    options = list(_options(split_words(command.strip().removeprefix("$ "))))
    last = dict(options)
    if len(urls := [value for name, value in options if name == "url"]) != 1:
        raise BadInput(f"needs one URL, and has {len(urls)}. Check its quotes.", "--curl")
    sample = _split(urls[0])
    sample.method = last.get("request", "").upper() or None
    add_headers(sample, list(_header_lines(options)))
    _drop_browser_headers(sample)
    if "user" in last:
        sample.user = ":".join(encoded(part) for part in last["user"].split(":", 1))
    sample.proxy = last.get("proxy")
    sample.tls = {ours: os.path.abspath(last[its]) for its, ours in _TLS.items() if its in last}
    if "insecure" in last:
        sample.tls["verify"] = False
    data = "&".join(_data(name, value) for name, value in options if name in _DATA)
    if "get" in last:
        sample.query += _form_fields(data)
    elif data:
        _take_body(sample, data, "--curl")
    return sample


def encoded(text: str) -> str:
    """Percent-encodes all but variables and templates."""
    return map_literals(partial(quote, safe=""), text)


def _form_fields(text: str) -> list[tuple[str, str]]:
    pairs = (field.partition("=") for field in text.split("&") if field)
    return [(map_literals(unquote_plus, n), map_literals(unquote_plus, v)) for n, _, v in pairs]


def _as_typed(text: str) -> str:
    """Text in which the user means `${NAME}` and `{{name}}` as a scenario does."""
    return spell(split(text))


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    if not words or not re.fullmatch(r"(.*[/\\])?curl(\.exe)?", words[0], re.IGNORECASE):
        raise BadInput(
            'must start with curl. In the browser\'s network panel, choose "Copy as cURL".',
            "--curl",
        )
    rest = list(reversed(words[1:]))  # a stack, with the next word on top
    while rest:
        word = rest.pop()
        if not word.startswith("-"):
            yield "url", word
            continue
        if word.startswith("--"):
            name, _, attached = word[2:].partition("=")
        else:
            name, attached = _SHORT.get(word[1:2], word[1:2]), word[2:]
        if name in _SWITCHES:
            yield name, ""
            if attached:  # more switches, as in -sSL
                rest.append(f"-{attached}")
        elif name in _WITH_VALUE and (attached or rest):
            yield name, attached or rest.pop()
        elif name.startswith("form"):
            raise BadInput("goldbench sends JSON, forms and text, but not multipart.", "--curl")
        else:
            shown = f"--{name[:30]}" if len(name) > 1 else f"-{name}"
            problem = "has no value" if name in _WITH_VALUE else "is not understood. Remove it"
            raise BadInput(f"the option {shown} {problem}.", "--curl")


def _split(url: str) -> SampleRequest:
    parts = _URL.match(url.strip())
    assert parts  # every group may be empty
    scheme, user, host, path, query = parts.groups()
    if not host or re.search(r"\s", host) or (scheme or "http").lower() not in _SCHEMES:
        raise BadInput("the URL must be like http://127.0.0.1:8000/ask, https://... or ws://...")
    whole_base = not scheme and ENV_REFERENCE.fullmatch(host)
    origin = host if whole_base else f"{(scheme or 'http').lower()}://{host}"
    path = map_literals(lambda text: _unglobbed(text).replace("{", "%7B").replace("}", "%7D"), path)
    return SampleRequest(origin, path, _form_fields(map_literals(_unglobbed, query)), user)


def _unglobbed(text: str) -> str:
    """Browsers escape the brackets that curl would take for a range of URLs."""
    return re.sub(r"\\([\[\]{}])", r"\1", text)


def _header_lines(options: list[tuple[str, str]]) -> Iterator[str]:
    for name, value in options:
        if name == "header":
            yield value
        elif name == "oauth2-bearer":
            yield f"Authorization: Bearer {value}"
        elif name == "cookie" and ("=" in value or variables(value)):
            yield f"Cookie: {value}"
        elif name == "cookie" and value:
            raise BadInput("-b names a file. Give the cookies themselves: -b 'a=1'.", "--curl")


def add_headers(sample: SampleRequest, lines: Sequence[str]) -> None:
    found = {name.lower(): (name, value) for name, value in sample.headers.items()}
    for line in lines:
        if not (parts := re.fullmatch(r"\s*(:?[\w.-]+)\s*(?::(.*)|;)\s*", line, re.ASCII)):
            raise BadInput("a header must be one line, like 'Name: value'.")
        name, value = parts[1], _as_typed(unescaped(parts[2] or "").strip())
        if name.lower() == "cookie" and "cookie" in found:
            value = f"{found['cookie'][1]}; {value}"
        found[name.lower()] = name, "{{uuid}}" if _ONE_USE.fullmatch(name.lower()) else value
    sample.headers = {name: value for name, value in found.values() if value}


def _drop_browser_headers(sample: SampleRequest) -> None:
    needless = {"accept": "*/*", "host": sample.origin.partition("://")[2]}
    # With a cookie, a guard against forged requests may check the origin.
    has_cookie = "cookie" in map(str.lower, sample.headers)
    sample.headers = {
        name: value
        for name, value in sample.headers.items()
        if not _DROPPED.fullmatch(key := name.lower()) and needless.get(key) != value
        if key != "origin" or has_cookie
    }


def _data(option: str, value: str) -> str:
    if option != "data-raw" and re.match(r"[^=]*@" if "urlencode" in option else "@", value):
        raise BadInput(f"--{option} names a file. Put its text in the command.", "--curl")
    if option != "data-urlencode":
        return value
    name, equals, text = value.partition("=")
    return f"{name}={encoded(text)}".removeprefix("=") if equals else encoded(value)


def _plain_json(text: str) -> str:
    """Decodes `\\u0024` and the like, so that what they spell is escaped as any other text is."""

    def decoded(found: re.Match[str]) -> str:
        character = chr(int(found[1] or "0", 16))
        return character if character.isprintable() and character not in '"\\' else found[0]

    return re.sub(r"\\u([0-9a-fA-F]{4})|\\.", decoded, text)


def _take_body(sample: SampleRequest, data: str, source: str) -> None:
    name = next((name for name in sample.headers if name.lower() == "content-type"), "Content-Type")
    label = sample.headers.get(name, "").lower()
    if "multipart" in label:
        raise BadInput("goldbench sends JSON, forms and text, but not multipart.", source)
    if "json" in label or unescaped(data).lstrip().startswith(("{", "[")):
        try:
            sample.body = json.loads(map_literals(_plain_json, data), strict=False)
            json.dumps(sample.body, ensure_ascii=False, allow_nan=False).encode()  # can it be sent?
        except (ValueError, RecursionError):
            raise BadInput("the body is not valid JSON. Check its quotes.", source) from None
        if any(len(route) >= MAX_DEPTH for route, _ in leaves(sample.body)):
            raise BadInput(f"the body is nested past the limit of {MAX_DEPTH} levels.", source)
        if FORM in label or (label == "application/json" and not isinstance(sample.body, str)):
            del sample.headers[name]
    elif FORM in (label or FORM) and "=" in data:
        pairs = _form_fields(data)
        sample.body, sample.headers[name] = dict(pairs), FORM
        if len(sample.body) < len(pairs):
            raise BadInput("its form repeats a field, which a scenario cannot say.", source)
    else:
        sample.body = data
