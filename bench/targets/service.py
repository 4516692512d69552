"""What a kind of target is: its default settings, and how it differs from a plain HTTP service."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import Any, TypeVar

from msgspec import Struct, structs

from bench.scenario.schema import Configuration
from bench.scenario.target import CacheControl, Kind, SessionSettings, Stop, TargetSettings
from bench.targets.target import Client
from bench.targets.templates import names_in

S = TypeVar("S", bound=Struct)

_CONVERSATION_ID = re.compile("(conversation|session)_id")
OUTPUT_TOKENS = "{{golden.synthetic.output_tokens}}"
_BEARER = {"Authorization": "Bearer {{token}}"}


class Service(Struct, frozen=True, kw_only=True):
    defaults: TargetSettings
    own_keys: tuple[str, ...] = ()  # which of `callable`, `corpus` and `collection` it takes
    unused_keys: tuple[str, ...] = ()  # the usual keys of `target` that it does not take
    generic: bool = False  # the scenario describes the whole request and its reply
    framed: bool = False  # its replies come as WebSocket frames
    root: str = ""  # the path that a bare host stands for
    stream_params: dict[str, Any] = {}  # sent only when streaming
    length_params: dict[str, Any] = {}  # sent with synthetic prompts; see OUTPUT_TOKENS
    streams_by_default: bool = False  # when a request does not say
    history_in: str | None = None  # the key of the body that takes a follow-up's earlier turns
    turn_fields: dict[str, str] = {}  # what each of those turns needs besides its role and content
    resends_kept: bool = False  # a follow-up's body takes each kept value, under the same name
    needs: tuple[str, ...] = ()  # keys of the body that only the user can give
    refusal_text: str | None = None  # a regular expression for the service's own refusal
    stop_reasons: dict[str, Stop] = {}  # what each of its reasons for stopping means
    may_hide_contexts: bool = False  # with its citations off, it sends an empty list of them
    # Changes settings that follow from other settings.
    adjust: Callable[[TargetSettings], TargetSettings] = lambda target: target
    best_first: bool = False  # only the order of its scores shows whether they are distances
    suggested: CacheControl | None = None  # wipes a cache or alters a prompt, so never enabled

    client: type[Client] | None = None  # asks it, if not over HTTP
    in_process: bool = False  # it has no address, and opens no connections
    # Starts the service when the scenario has no `url`, and gives its URL. `params` set it up.
    start: Callable[[TargetSettings], AbstractAsyncContextManager[str]] | None = None
    # Looks up the id by which requests must name `collection`.
    collection_id: Callable[[Configuration], Awaitable[str]] | None = None
    # Says what part of its timings is simulated, if any is.
    simulated: Callable[[TargetSettings], str | None] = lambda _: None

    @property
    def takes_model(self) -> bool:
        """Whether `model` is sent in the body."""
        return not self.generic and "model" not in self.unused_keys


def service_of(kind: Kind) -> Service:
    """Imported by name, so that a kind's file may use any other part of `targets`."""
    service: Service = import_module(f"bench.targets.kinds.{kind}").SERVICE
    return service


def with_defaults(target: TargetSettings) -> TargetSettings:
    """The scenario's settings laid over its kind's, key by key. `params` stay the user's own."""
    service = service_of(target.kind)
    target = service.adjust(structs.replace(_over(service.defaults, target), params=target.params))
    if target.auth and not places_token(target):
        return structs.replace(target, headers=target.headers | _BEARER)
    return target


def places_token(target: TargetSettings) -> bool:
    """Whether its request says where `{{token}}` goes."""
    return "token" in names_in(
        [target.url, target.path, target.headers, target.body, target.params]
    )


def with_conversation_id(target: TargetSettings, name: str, selector: str) -> TargetSettings:
    """Keeps the id that a reply gives, unless the scenario has a `keep` or an id of its own."""
    session = target.session or SessionSettings()
    body = target.body if isinstance(target.body, dict) else {"": target.body}
    stated = {key: value for key, value in (body | target.params).items() if value}
    if session.keep is not None or _CONVERSATION_ID.search(repr([stated, target.headers])):
        return target
    return structs.replace(target, session=structs.replace(session, keep={name: selector}))


def _over(defaults: S, given: S) -> S:
    changes: dict[str, Any] = {}
    for name, value in structs.asdict(given).items():
        default = getattr(defaults, name)
        if value is None:
            changes[name] = default
        elif name in ("reply", "events", "cache") and default is not None:
            changes[name] = _over(default, value)
        elif name in ("headers", "layers"):
            changes[name] = default | value
    return structs.replace(given, **changes)
