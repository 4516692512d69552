"""Untimed HTTP calls: resets, hooks and changes to the service's data."""

import asyncio
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from multidict import CIMultiDictProxy
from yarl import URL

from bench.errors import TargetUnavailable
from bench.scenario.schema import Configuration
from bench.scenario.target import Call, TargetSettings, as_http
from bench.store.reply import ErrorKind
from bench.targets.errors import error_message, redactor, status_kind
from bench.targets.http.pool import ConnectionPool
from bench.targets.parse.framing import Chunk
from bench.targets.request import Request, Template, merge_headers, parsed_body, split_url
from bench.targets.service import service_of, with_defaults
from bench.targets.templates import fill_url, names_in, scenario_values
from bench.targets.values import parse_json


class CallFailed(TargetUnavailable):
    def __init__(self, message: str, status: int, kind: ErrorKind) -> None:
        super().__init__(message)
        self.status = status  # 0 if no response came
        self.kind = kind


class _Response:
    def __init__(self) -> None:
        self.status = 0
        self.body = bytearray()

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self.status = status

    def feed(self, chunks: list[Chunk]) -> bool:
        self.body += b"".join(data for _stamp, data in chunks)
        return False


async def reset_cache(configuration: Configuration) -> None:
    cache = with_defaults(configuration.scenario.target).cache
    if cache is None or cache.reset is None:
        raise TargetUnavailable("The target has no cache.reset to call.")
    try:
        await send_call(configuration, cache.reset)
    except TargetUnavailable as error:
        raise TargetUnavailable(f"The cache could not be reset. {error}") from None


def call_values(configuration: Configuration) -> dict[str, Any]:
    """What the templates of a call or a command may use."""
    values = scenario_values(configuration.scenario) | {"uuid": str(uuid4())}
    if configuration.token:
        values["token"] = configuration.token.value
    return values


def sends_token(configuration: Configuration, call: Call) -> bool:
    target = configuration.scenario.target
    return "token" in call_template(target, call, call_values(configuration)).names()


async def send_call(configuration: Configuration, call: Call) -> Any:
    """Returns the reply's JSON, if any. Raises TargetUnavailable unless the call succeeds."""
    target, values = configuration.scenario.target, call_values(configuration)
    look_up = service_of(target.kind).collection_id
    if look_up and "collection_id" in names_in([call.url, call.headers, call.body]):
        values["collection_id"] = await look_up(configuration)
    return await call_service(target, call, values)


async def call_service(
    target: TargetSettings, call: Call, values: Mapping[str, Any], section: str = "target"
) -> Any:
    return (await call_for_body(target, call, values, section))[0]


async def call_for_body(
    target: TargetSettings, call: Call, values: Mapping[str, Any], section: str = "target"
) -> tuple[Any, bytes]:
    """The reply's JSON, if any, and its body as it came."""
    request = call_template(target, call, values).render(values)
    # Loading certificates takes tens of milliseconds, and the load may be running.
    pool = await asyncio.to_thread(
        ConnectionPool, request.url, target, call.timeout or target.timeout, section
    )
    try:
        return await send_request(pool, request, target, call)
    finally:
        await pool.close()


async def send_request(
    pool: ConnectionPool, request: Request, target: TargetSettings, call: Call
) -> tuple[Any, bytes]:
    """Raises CallFailed, with the secrets of `target` and `call` kept out of its message."""
    response = _Response()
    _, fault = await pool.send(request, response)
    try:
        document = parse_json(bytes(response.body))
    except (ValueError, RecursionError):
        document = None
    declined = type(document) is dict and (
        document.get("success") is False or document.get("error")
    )
    if not fault and 200 <= response.status < 300 and not declined:
        return document, bytes(response.body)
    why = fault[1] if fault else f"HTTP {response.status} {error_message(bytes(response.body))}"
    place = f"{request.url.origin()}{request.url.path}"
    message = redactor(target, call)(f"{request.method} {place} failed: {why}")
    if fault:
        raise CallFailed(message, 0, fault[0])
    status = response.status
    kind: ErrorKind = "service_error" if status < 300 else status_kind(status)
    raise CallFailed(message, status, kind)


def call_template(target: TargetSettings, call: Call, values: Mapping[str, Any]) -> Template:
    target = with_defaults(target)
    home, url = as_http(split_url(target.url or "")[0]), call.url
    if not split_url(url)[0]:
        url = f"{home}/{url.lstrip('/')}"
    inherited = {}
    # The target's credentials go to its own host and to no other.
    if home and origin_of(url, values) == origin_of(home, values):
        inherited = {
            name: value
            for name, value in target.headers.items()
            if name.lower() not in ("accept", "content-type")
            and set(names_in(value)) <= set(values)
        }
    headers = merge_headers(inherited, call.headers)
    return Template(call.method.upper(), url, headers, parsed_body(call.body, "body"))


def origin_of(url: str, values: Mapping[str, Any]) -> URL:
    return URL(as_http(fill_url(split_url(url)[0], values))).origin()
