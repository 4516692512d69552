"""The `params` of a `kind: demo` target."""

from typing import Annotated, Literal

from msgspec import Meta

from bench.scenario.types import Count, PositiveSeconds, Seconds, Section, Share


class DemoGenerator(Section):
    """An OpenAI-compatible model that writes the answers, in place of the simulated one."""

    url: Annotated[str, Meta(pattern="^https?://")]  #: The model's base address.
    model: str  #: The model's name.
    max_tokens: Count = 64  #: The longest answer.


class DemoSettings(Section):
    embedder: Literal["hashed", "minilm"] = "hashed"  #: `minilm` needs the `models` extra.
    dimensions: Annotated[int, Meta(ge=16, le=4096)] = 1024  #: Of the hashed embedder.
    chunk_size: Count = 60  #: Words, or Chinese characters, in a passage.
    top_k: Annotated[int, Meta(ge=1, le=100)] = 5  #: Passages retrieved.
    min_confidence: Share = 0.5  #: Below it, the service refuses.

    index: Literal["exact", "hnsw"] = "exact"  #: How passages are searched.
    ef: Annotated[int, Meta(ge=1, le=100_000)] = 64  #: HNSW's search width.
    m: Annotated[int, Meta(ge=2, le=128)] = 16  #: HNSW's links for each node.
    ef_construction: Annotated[int, Meta(ge=1, le=1024)] = 64  #: HNSW's build width.
    pad_to: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  #: Fill the index to this many vectors.

    ttl: Seconds = 300.0  #: How long the caches keep an entry; 0 turns them off.
    #: What an answer is cached under. `last_message` ignores the earlier turns, which is a fault.
    cache_by: Literal["conversation", "last_message"] = "conversation"
    #: Serve the cached answer of any question this similar.
    semantic_threshold: Share | None = None
    #: Keep the caches in this Redis.
    redis_url: Annotated[str, Meta(pattern="^(rediss?|unix)://")] | None = None

    fetch_time: Seconds = 0.0  #: The simulated time to read one passage.
    fetch_slots: Count = 2  #: Passages that can be read at once.
    retrieval_deadline: PositiveSeconds | None = None  #: Past it, no more passages are read.

    slots: Count = 8  #: Answers generated at once; the rest queue.
    first_token_time: Seconds = 0.04  #: The simulated time to the first token.
    token_time: Seconds = 0.004  #: The simulated time for each later token.
    generator: DemoGenerator | None = None  #: A real model that writes the answers.
