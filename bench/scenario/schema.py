"""A scenario with its matrix resolved: everything that one configuration needs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bench.scenario.decisions import Capacity, Tolerances
from bench.scenario.load import Cache, Load
from bench.scenario.scoring import Scoring
from bench.scenario.target import TargetSettings
from bench.scenario.types import Count, ExistingPath, NonNegative, Positive, Section

# `golden: FILE` is short for `golden: {path: FILE}`.
SHORT_FORMS = {"golden": "path", "cache": "mode"}


class Golden(Section):
    path: ExistingPath
    columns: dict[str, str] = {}  # our field -> the file's column
    sheet: str | None = None
    vectors: ExistingPath | None = None  # an .npy file with a row for each item


class Ann(Section):
    """Where the true nearest neighbours come from."""

    truth: Literal["target", "golden", "vectors"]
    vectors: ExistingPath | None = None
    ids: ExistingPath | None = None
    space: Literal["l2", "cosine", "dot"] = "l2"


class Good(Section):
    ttft_ms: Positive | None = None
    latency_ms: Positive | None = None


class Prices(Section):
    input_per_million: NonNegative = 0.0
    output_per_million: NonNegative = 0.0

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (
            input_tokens * self.input_per_million + output_tokens * self.output_per_million
        ) / 1e6


class Budget(Section):
    requests: Count | None = None
    cost: Positive | None = None


class Scenario(Section):
    golden: Golden
    target: TargetSettings
    name: str = ""
    load: Load = Load()
    stream: bool = False
    cache: Cache = Cache()
    reference: bool = False
    scoring: Scoring = Scoring()
    ann: Ann | None = None
    good: Good = Good()
    slo: tuple[str, ...] = ()
    require: Literal["all", "any"] = "all"
    abort_if: tuple[str, ...] = ()
    prices: Prices | None = None
    budget: Budget = Budget()
    repeats: Count = 1
    capacity: Capacity | None = None
    tolerances: Tolerances = {}
    seed: Annotated[int, Meta(ge=0)] = 1


class Configuration(Struct, frozen=True):
    name: str
    settings: dict[str, Any]  # the matrix's values, by dotted key, without secrets
    scenario: Scenario
    folder: str  # the scenario file's; `module:name` and commands are looked up from here
