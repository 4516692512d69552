"""A service's description: the settings that it saves a scenario from spelling out."""

from typing import Any

from msgspec import Struct

from bench.scenario.target import CacheControl, TargetSettings


class Service(Struct, frozen=True, kw_only=True):
    defaults: TargetSettings
    root: str = ""  # the path that a bare host stands for
    stream_params: dict[str, Any] = {}  # sent only when streaming
    needs: tuple[str, ...] = ()  # keys of the body that only the user can give
    refusal_text: str | None = None  # a regular expression for the service's own refusal
    best_first: bool = False  # only the order of its scores shows whether they are distances
    suggested: CacheControl | None = None  # wipes a cache or alters a prompt, so never enabled
