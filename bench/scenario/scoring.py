"""The `scoring` section: who decides what is right."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from bench.scenario.types import AnyPath, Count, Positive, PositiveSeconds, Section, Share

ExtraMetric = Literal["rouge_l", "bleu", "chrf", "readability"]


class Endpoint(Section):
    """An OpenAI-compatible chat model that works for us, and is not under test."""

    url: str
    model: str
    headers: dict[str, str] = {}
    params: dict[str, Any] = {}  # merged into the request body; null takes a key out
    rate: Positive = 5.0  # requests a second, retries included
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4
    timeout: PositiveSeconds = 60.0
    retries: Annotated[int, Meta(ge=0, le=10)] = 2


class Judge(Endpoint):
    ask: Literal["all", "unsure"] = "all"
    groundedness: bool = True  # False leaves it to the rules, and halves the requests
    cache: AnyPath | None = None  # a folder; by default .goldbench beside the scenario
    max_requests: Count = 10_000


class Scoring(Section):
    scorer: str = "rules"  # or judge, or module:name
    judge: Judge | None = None
    refusal_markers: tuple[str, ...] = ()
    k: tuple[Count, ...] = (1, 3, 5, 10)
    metrics: tuple[ExtraMetric, ...] = ()  # too dear to take on every reply unasked
    max_hallucination_rate: Share | None = None
