"""The built-in kinds of target. A new service is one file here and one row in the table."""

from typing import Any, TypeVar

from msgspec import Struct, structs

from bench.scenario.target import Kind, TargetSettings
from bench.targets.kinds import (
    anthropic,
    chroma,
    demo,
    dify,
    generic,
    langserve,
    lightrag,
    ollama,
    openai,
    qdrant,
    ragflow,
    responses,
)
from bench.targets.kinds.service import Service

SERVICES: dict[Kind, Service] = {
    "http": generic.HTTP,
    "python": generic.PYTHON,
    "demo": demo.DEMO,
    "openai": openai.OPENAI,
    "azure": openai.AZURE,
    "vllm": openai.VLLM,
    "responses": responses.RESPONSES,
    "anthropic": anthropic.ANTHROPIC,
    "ollama": ollama.OLLAMA,
    "lightrag": lightrag.LIGHTRAG,
    "dify": dify.DIFY,
    "ragflow": ragflow.RAGFLOW,
    "langserve": langserve.LANGSERVE,
    "chroma": chroma.CHROMA,
    "qdrant": qdrant.QDRANT,
}

S = TypeVar("S", bound=Struct)


def with_defaults(target: TargetSettings) -> TargetSettings:
    """The scenario's settings laid over its kind's, key by key. `params` stay the user's own."""
    return structs.replace(_over(SERVICES[target.kind].defaults, target), params=target.params)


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
