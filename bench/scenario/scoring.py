"""The `scoring` section: who decides what is right."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from bench.scenario.prices import Prices
from bench.scenario.target import Network
from bench.scenario.types import AnyPath, Count, Positive, PositiveSeconds, Section, Share

ExtraMetric = Literal["rouge_l", "bleu", "chrf", "readability"]


class Endpoint(Network):
    """An OpenAI-compatible chat model that works for us, and is not under test."""

    url: str  #: The base address, or the whole `/chat/completions` one.
    model: str  #: The model's name.
    headers: dict[str, str] = {}  #: Sent with each request; credentials go here.
    params: dict[str, Any] = {}  #: Merged into the request body; null takes a key out.
    rate: Positive = 5.0  #: Requests a second, retries included.
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4  #: Requests in flight.
    timeout: PositiveSeconds = 60.0  #: For one request.
    retries: Annotated[int, Meta(ge=0, le=10)] = 2  #: After a timeout or a 5xx.


class Judge(Endpoint):
    ask: Literal["all", "unsure"] = "all"  #: Every reply, or only where the rules are unsure.
    groundedness: bool = True  #: False leaves it to the rules, and halves the requests.
    #: The folder for verdicts. Default: .goldbench beside the scenario.
    cache: AnyPath | None = None
    prices: Prices | None = None  #: What the judge's tokens cost, for the result to state.
    max_requests: Count = 10_000  #: For one command; replies beyond it are unscored.


class Scoring(Section):
    scorer: str = "rules"  #: `rules`, `judge`, or your own function as `module:name`.
    judge: Judge | None = None  #: The chat model for `scorer: judge`.
    #: The judge or function sees at most this many distinct replies, and corrects the rates.
    sample: Count | None = None
    labels: AnyPath | None = None  #: A JSONL file that keeps people's verdicts between runs.
    refusal_markers: tuple[str, ...] = ()  #: Texts with which the service refuses.
    k: tuple[Count, ...] = (1, 3, 5, 10)  #: The cut-offs of recall and the other retrieval metrics.
    metrics: tuple[ExtraMetric, ...] = ()  #: Text metrics that are slow, so off unless listed.
    #: The limit within which the best confidence threshold is chosen.
    max_hallucination_rate: Share | None = None
