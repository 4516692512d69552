"""What a run found. `Summary` is `summary.json`."""

from typing import Any, Literal

from msgspec import Struct

from bench.golden.conversations import History
from bench.scenario.schema import Synthetic
from bench.store.score import Cause, ScorerUsage

FORMAT = 1

Verdict = Literal["pass", "fail", "invalid"]
Metrics = dict[str, float | None]
Interval = tuple[float, float]


class Notice(Struct, frozen=True):
    code: str
    message: str
    invalidates: bool = False


class Confusion(Struct):
    tp: int = 0
    fp: int = 0
    tn: int = 0
    fn: int = 0


class Correction(Struct, omit_defaults=True):
    """A random sample of better verdicts behind a metric."""

    by: str  # "people", or "scorer" for a judge or a function
    verdicts: int
    uncorrected: float | None = None  # the value before; None if the sample was too small to use
    shift: float = 0.0  # what the correction added to it
    margin: float = 0.0  # of that, at 95%, from the sample's size alone


class Value(Struct):
    """One metric's result. `MetricSet` stores its parts by name."""

    number: float | None
    interval: Interval | None = None
    samples: int | None = None
    unscored: int = 0
    questions: int | None = None
    why_missing: str = ""
    samples_needed: int | None = None
    scorer_error: Interval | None = None
    sampling_interval: Interval | None = None
    correction: Correction | None = None


class MetricSet(Struct, kw_only=True):
    """Metrics, each with how far it can be trusted."""

    metrics: Metrics = {}
    intervals: dict[str, Interval] = {}  # 95%
    samples: dict[str, int] = {}  # a share's denominator, or the size of a distribution
    questions: dict[str, int] = {}  # the different ones behind a share that an SLO rests on
    unscored: dict[str, int] = {}  # replies that belong in a metric but got no verdict
    samples_needed: dict[str, int] = {}  # for the interval of a P99 that a queue makes unsure
    not_measured: dict[str, str] = {}  # why a metric is null
    confusion: Confusion | None = None
    scorer_error: dict[str, Interval] = {}  # the range that the scorer's error alone leaves open
    sampling_intervals: dict[str, Interval] = {}  # for those, the interval without that error
    corrections: dict[str, Correction] = {}
    # The least and the most that a metric may have been, where the generator's lag moved it.
    without_lag: dict[str, Interval] = {}

    def is_upper_bound(self, name: str) -> bool:
        """Whether the generator's lag is in the figure, and can only have raised it."""
        return name in self.without_lag and self.without_lag[name][1] == self.metrics[name]

    def sampling_interval(self, name: str) -> Interval | None:
        """For comparing configurations, which share their scorer and so most of its error."""
        return self.sampling_intervals.get(name) or self.intervals.get(name)

    def put(self, name: str, value: Value, *, gated: bool = False, sliced: bool = False) -> None:
        """Only a metric that an SLO rests on keeps every part, since slices are many."""
        self.metrics[name] = number = value.number
        if value.unscored:
            self.unscored[name] = value.unscored
        if number is None:
            if gated or not sliced:
                self.not_measured[name] = value.why_missing
            return
        if value.samples is not None:
            self.samples[name] = value.samples
        if value.interval:
            self.intervals[name] = min(value.interval[0], number), max(value.interval[1], number)
        if value.samples_needed:
            self.samples_needed[name] = value.samples_needed
        if value.scorer_error and (gated or not sliced):
            self.scorer_error[name] = value.scorer_error
        if value.sampling_interval and not sliced:
            self.sampling_intervals[name] = value.sampling_interval
        if value.correction:
            self.corrections[name] = value.correction
        if gated and value.questions is not None:
            self.questions[name] = value.questions


class SloResult(Struct, kw_only=True):
    slo: str
    metric: str
    limit: float
    value: float | None
    held: bool
    implied: bool = False
    too_close: bool = False  # held, but its interval crosses the limit
    lag_decides: bool = False  # the generator's lag could have decided it, so `held` says nothing
    note: str | None = None  # why it failed unmeasured, or the sample that would settle it

    @property
    def missed(self) -> bool:
        """It did not hold, and the generator's lag is not why."""
        return not (self.held or self.lag_decides)


class ErrorCount(Struct):
    kind: str
    count: int
    example: str


class StageFigures(Struct):
    name: str
    metrics: Metrics


class TurnFigures(MetricSet, kw_only=True, omit_defaults=True):
    turn: int
    and_later: bool = False


class Leak(Struct, kw_only=True):
    """A reply that held the code of another conversation."""

    code: str
    found_in: str
    excerpt: str
    phase: str
    start: float  # seconds since the run began
    trace_id: str | None
    conversation: str | None  # the session's id; None for a question that was asked alone
    turns: History  # up to and including this reply
    owner: str | None = None  # None for a code from an earlier run or configuration
    owner_turns: History = ()


class RiskPoint(Struct):
    threshold: float | None  # None for the point at which nothing is answered
    coverage: float
    risk: float  # answers that are wrong or should have been refused / answered
    hallucination_rate: float | None


class RiskCoverage(Struct, kw_only=True):
    signal: str  # confidence, top retrieval score, mean log-probability, or a swept setting
    points: list[RiskPoint]
    area: float
    max_hallucination_rate: float | None = None
    best: RiskPoint | None = None  # the most coverage within that rate


FlipKind = Literal["refused", "wrong", "cut_short", "contexts_lost", "other_answer", "failed"]


class Flip(Struct, kw_only=True):
    """A question that was right unloaded, and not under load."""

    id: str
    query: str
    how: FlipKind
    count: int
    asked: int
    unloaded: str
    loaded: str
    expected: tuple[str, ...] | None = ()  # None when it must be refused
    refused: bool = False  # under load
    answer_to: str | None = None  # the question whose answer this one got
    history: History = ()  # under load


class Degradation(Struct, kw_only=True):
    reference: Metrics  # quality when unloaded
    change: Metrics  # under load, minus unloaded
    flips: list[Flip]
    beyond_noise: bool | None  # None without a second reference pass
    stream_differs: list[str] = []  # ids of questions whose streamed text was never the unstreamed


class FalseHit(Struct, kw_only=True):
    asked: str
    primed: str
    answer: str
    expected: tuple[str, ...] | None


class ConfigurationSummary(MetricSet, kw_only=True):
    name: str
    settings: dict[str, Any]
    verdict: Verdict
    complete: bool
    streamed: bool
    concurrency: int | None = None
    rate: float | None = None
    seconds: float = 0.0  # of counted load
    cache_mode: str | None = None
    synthetic: Synthetic | None = None  # the lengths that were asked for
    currency: str | None = None  # of its costs
    slos: list[SloResult] = []
    warnings: list[Notice] = []
    errors: list[ErrorCount] = []
    causes: dict[Cause, int] = {}
    stages: list[StageFigures] = []
    turns: list[TurnFigures] = []
    leaks: list[Leak] = []  # the first few
    frontier: bool = False  # no other with the same load beats it on both speed and quality
    risk_coverage: RiskCoverage | None = None
    degradation: Degradation | None = None
    false_hits: list[FalseHit] = []
    invalid_trials: list[int] = []  # the numbers of those that finished, but must be run again


class Frontier(Struct):
    """The configurations that no other beats on both of two metrics."""

    speed_metric: str
    quality_metric: str
    names: list[str]


class Recommendation(Struct, kw_only=True):
    """The choice among configurations with the same load."""

    among: list[str]
    speed_metric: str  # the objective, which `optimise` may make any metric
    quality_metric: str
    name: str | None  # None when nothing can be recommended
    reason: str
    advice: str | None = None  # the choice, with its gain and its cost against `safest`
    safest: str | None = None
    tied_with: list[str] = []
    frontiers: list[Frontier] = []  # on the two metrics above, then on QPS and ANN recall


class CapacityTrial(Struct, kw_only=True):
    rate: float
    held: bool
    confirming: bool = False
    limited_by: list[str] = []
    metrics: Metrics = {}


class ReplicaPlan(Struct, kw_only=True):
    peak_qps: float
    headroom: float
    spares: int
    replicas: int  # spares included
    cost: float | None = None
    qps_per_replica: float | None = None
    currency: str | None = None
    price_period: str | None = None
    cost_per_1k_right: float | None = None  # of the replicas and the tokens, at the peak
    replicas_without_cache: int | None = None  # from a configuration that differs in that alone
    cache_saving: float | None = None  # the price of the replicas that the cache spares


class CapacityResult(Struct, kw_only=True):
    name: str
    qps: float | None
    limited_by: list[str]
    outcome: Literal["found", "none_holds", "ceiling_holds", "generator_gave_out", "unfinished"]
    reason: str
    cache_hit_rate: float | None = None
    repeat_rate: float | None = None
    trials: list[CapacityTrial] = []
    broken_at: float | None = None  # the lowest rate that did not hold
    broken: list[str] = []  # what did not hold there; `limited_by` may look further ahead
    plan: ReplicaPlan | None = None
    plan_note: str | None = None  # what the plan assumes, or why there is none


class Review(Struct, kw_only=True):
    """What people made of a sample of the replies."""

    reviewed: int
    overridden: int
    agreement: float | None
    kappa: float | None
    rated: int
    mean_rating: float | None
    satisfaction: float | None  # share of ratings that are 4 or 5
    judged: int = 0  # answers with a verdict from both people and the judge
    judge_agreement: float | None = None
    judge_kappa: float | None = None


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    goldbench_version: str | None = None  # that sent the load; the first release did not say
    tags: dict[str, str] = {}
    scenario: str
    verdict: Verdict
    complete: bool
    reason: str  # the verdict's cause, in a sentence
    exit_code: int
    started: str  # ISO 8601
    target: str
    golden_items: int
    golden_digest: str
    scorer: str
    require: Literal["all", "any"] = "all"
    configurations: list[ConfigurationSummary]
    warnings: list[Notice] = []  # about the whole run
    findings: list[Notice] = []  # what only a look across configurations shows
    recommendations: list[Recommendation] = []
    risk_coverage: RiskCoverage | None = None  # from a matrix over the service's own threshold
    capacity: list[CapacityResult] = []
    review: Review | None = None
    scorer_usage: ScorerUsage | None = None  # of a judge or a function
