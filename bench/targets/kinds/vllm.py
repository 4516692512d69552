"""vLLM: chat completions, with a prefix cache that a salt bypasses."""

from msgspec.structs import replace

from bench.scenario.target import CacheControl, Call, Overlay
from bench.targets.kinds import openai

SERVICE = replace(
    openai.SERVICE,
    defaults=replace(
        openai.SERVICE.defaults,
        kind="vllm",
        cache=CacheControl(bypass=Overlay(params={"cache_salt": "{{uuid}}"})),
    ),
    length_params=openai.SERVICE.length_params | {"ignore_eos": True},
    suggested=CacheControl(reset=Call(url="/reset_prefix_cache")),
)
