"""A scenario with its matrix resolved: everything that one configuration needs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bench.scenario.auth import Token
from bench.scenario.decisions import Capacity, Tolerances
from bench.scenario.load import Cache, Load
from bench.scenario.monitor import Monitor
from bench.scenario.prices import Prices
from bench.scenario.scoring import Scoring
from bench.scenario.target import TargetSettings
from bench.scenario.types import Count, ExistingPath, Positive, Section, Share

# `golden: FILE` is short for `golden: {path: FILE}`.
SHORT_FORMS = {"golden": "path", "cache": "mode", "monitor": "url"}
OTHER_SPELLINGS = {"optimize": "optimise"}


class Synthetic(Section):
    #: A prompt's length, by the service's own count.
    input_tokens: Annotated[int, Meta(ge=1, le=2_000_000)]
    output_tokens: Count = 200  #: The limit on a reply's length.
    #: How many of the input tokens begin every prompt alike.
    shared_prefix_tokens: Annotated[int, Meta(ge=0)] = 0


class Golden(Section):
    path: ExistingPath | None = None  #: The golden set: a file, or a BEIR folder.
    synthetic: Synthetic | None = None  #: Prompts of a given length, in place of a file.
    columns: dict[str, str] = {}  #: For each of goldbench's fields, the file's column.
    sheet: str | None = None  #: Which sheet of a workbook to read.
    vectors: ExistingPath | None = None  #: An .npy file with a row for each item.


class Ann(Section):
    """Where the true nearest neighbours come from."""

    #: The service's exact search, the items' `neighbours`, or a search over `vectors`.
    truth: Literal["target", "golden", "vectors"]
    vectors: ExistingPath | None = None  #: An .npy file of the corpus, a row for each passage.
    ids: ExistingPath | None = None  #: The id of each row: one a line, or a JSONL corpus.
    space: Literal["l2", "cosine", "dot"] = "l2"  #: The distance that `truth: vectors` uses.


class Good(Section):
    ttft_ms: Positive | None = None  #: The longest time to the first token.
    latency_ms: Positive | None = None  #: The longest time to the end of the reply.


class Isolation(Section):
    share: Share = 0.1  #: Of all conversations, those that state a code and ask for it back.


class Budget(Section):
    requests: Count | None = None  #: A plan that is known to need more is refused.
    cost: Positive | None = None  #: In the currency of `prices`, which it needs.


class Scenario(Section):
    golden: Golden  #: The questions and their expected answers. A path alone will do.
    target: TargetSettings  #: The service under test.
    name: str = ""  #: Names the report and the run directory. Default: the file's name.
    load: Load = Load()  #: When requests are sent. Default: one user asks each item once.
    stream: bool = False  #: Ask for a streamed reply.
    cache: Cache = Cache()  #: The state of the service's cache. A mode alone will do.
    reference: bool = False  #: Also ask each item with no load, and pair the replies.
    isolation: Isolation | None = None  #: Check that no user gets another's data.
    scoring: Scoring = Scoring()  #: How replies are scored.
    ann: Ann | None = None  #: Where the exact nearest neighbours come from.
    monitor: Monitor | None = None  #: The server's own figures, from Prometheus. A URL will do.
    good: Good = Good()  #: Limits that a right reply must meet to count in `good_qps`.
    slo: tuple[str, ...] = ()  #: Limits on metrics, such as `ttft_ms.p95 <= 800`.
    require: Literal["all", "any"] = "all"  #: Which configurations must hold the SLOs.
    #: The metric by which a setting is recommended; also `optimize`. Default: mean latency for a
    #: cache, or else P95 where the load sets the pace and QPS where it does not.
    optimise: str | None = None
    abort_if: tuple[str, ...] = ()  #: Conditions that stop the run, such as `error_rate > 50%`.
    prices: Prices | None = None  #: What tokens cost, in any one currency.
    budget: Budget = Budget()  #: Hard caps over the whole run. A judge has its own.
    repeats: Count = 1  #: Run the whole matrix this many times in turn, and pool the records.
    capacity: Capacity | None = None  #: Settings of `goldbench capacity`.
    tolerances: Tolerances = {}  #: How much worse each metric may get in `goldbench compare`.
    compress: bool = False  #: Store the records and the scores compressed, with Zstandard.
    language: Literal["en", "zh"] = "en"  #: Of the report's page, Markdown and terminal result.
    seed: Annotated[int, Meta(ge=0)] = 1  #: Fixes the order and the timing of questions.


class Configuration(Struct, frozen=True, omit_defaults=True):
    name: str
    settings: dict[str, Any]  # the matrix's values, by dotted key, without secrets
    scenario: Scenario
    folder: str  # the scenario file's; `module:name` and commands are looked up from here
    token: Token | None = None  # while a service with `auth` is started; never stored
