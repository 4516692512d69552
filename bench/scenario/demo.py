"""The `params` of a `kind: demo` target."""

from typing import Annotated, Literal

from msgspec import Meta

from bench.scenario.types import Count, PositiveSeconds, Seconds, Section, Share


class DemoGenerator(Section):
    """An OpenAI-compatible model that writes the answers, in place of the simulated one."""

    url: Annotated[str, Meta(pattern="^https?://")]
    model: str
    max_tokens: Count = 64


class DemoSettings(Section):
    embedder: Literal["hashed", "minilm"] = "hashed"
    dimensions: Annotated[int, Meta(ge=16, le=4096)] = 1024  # of the hashed embedder
    chunk_size: Count = 60  # words, or Chinese characters
    top_k: Annotated[int, Meta(ge=1, le=100)] = 5
    min_confidence: Share = 0.5

    index: Literal["exact", "hnsw"] = "exact"
    ef: Annotated[int, Meta(ge=1, le=100_000)] = 64
    m: Annotated[int, Meta(ge=2, le=128)] = 16
    ef_construction: Annotated[int, Meta(ge=1, le=1024)] = 64
    pad_to: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  # vectors in all, distractors included

    ttl: Seconds = 300.0  # 0 turns the caches off
    semantic_threshold: Share | None = None
    redis_url: Annotated[str, Meta(pattern="^(rediss?|unix)://")] | None = None

    fetch_time: Seconds = 0.0  # simulated, for each passage
    fetch_slots: Count = 2
    retrieval_deadline: PositiveSeconds | None = None

    slots: Count = 8
    first_token_time: Seconds = 0.04  # simulated
    token_time: Seconds = 0.004  # simulated
    generator: DemoGenerator | None = None
