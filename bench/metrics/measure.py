"""A table's metrics, in all and for each slice, with their intervals."""

from collections.abc import Callable, Collection

import numpy as np

from bench.metrics import intervals
from bench.metrics.distribution import Distribution
from bench.metrics.quality import confusion, ratios
from bench.metrics.registry import STATISTICS, define
from bench.metrics.slices import slices, type_slices
from bench.metrics.table import Array, ColumnName, RequestTable
from bench.scenario.schema import Scenario
from bench.store.summary import Interval, MetricSet

_HEADLINE = {
    *(f"{name}.{p}" for name in ("latency_ms", "ttft_ms") for p in ("p50", "p95", "p99")),
    *("qps", "good_qps", "error_rate", "cache_hit_rate"),
}
_IN_EVERY_SLICE = {
    *_HEADLINE,
    *(f"{name}.{statistic}" for name in ("latency_ms", "ttft_ms") for statistic in STATISTICS),
    *("coverage", "hallucination_rate", "faithfulness", "false_answer_rate", "accuracy"),
    "groundedness",
}
_NO_REPLY = "no request succeeded"
_TIMES: dict[ColumnName, str] = {
    "latency_ms": _NO_REPLY,
    "ttft_ms": "no reply had any text",
    "ttfo_ms": "no reply had answer text",
    "tpot_ms": "it needs a stream with the service's token count",
}


class Measurer:
    """Writes one slice's metrics into `figures`, under its prefix."""

    def __init__(self, figures: MetricSet, prefix: str = "", gated: Collection[str] = ()) -> None:
        self.figures, self.prefix, self.gated = figures, prefix, gated

    def put(
        self,
        name: str,
        value: float | None,
        why_null: str = "",
        samples: int | None = None,
        interval: Callable[[], Interval | None] | None = None,
    ) -> None:
        full, figures = self.prefix + name, self.figures
        figures.metrics[full] = value
        if value is None:
            if not self.prefix or full in self.gated:
                figures.not_measured[full] = why_null
            return
        if samples is not None:
            figures.samples[full] = samples
        if interval and (bounds := interval()):
            figures.intervals[full] = min(bounds[0], value), max(bounds[1], value)

    def drop_needless_nulls(self, *, empty: bool) -> None:
        """An empty slice, or a metric that the whole lacks too, would fill a file with them."""
        metrics = self.figures.metrics
        for full in [n for n in metrics if self.prefix and n.startswith(self.prefix)]:
            name = full.removeprefix(self.prefix)
            needless = name in metrics and (empty or metrics[name] is None)
            kept = name in _IN_EVERY_SLICE or full in self.gated
            if metrics[full] is None and needless and not kept:
                del metrics[full]

    def _wanted(self, name: str) -> bool:
        """An interval over time costs a sort, so only some metrics get one."""
        return self.prefix + name in self.gated or (name in _HEADLINE and not self.prefix)

    def quality(self, table: RequestTable) -> None:
        for name, ratio in ratios(table):
            total = int(ratio.bottom.sum())
            # Rounding keeps a mean of equal shares, such as 0.9, from falling just under itself.
            value = float(ratio.top.sum()) / total if total else None
            value = round(value, 12) if value and ratio.top.dtype == float else value
            self.put(name, value, ratio.why_empty, total)
            if ratio.unscored:
                self.figures.unscored[self.prefix + name] = ratio.unscored
            if total and (definition := define(name)) and definition.unit == "share":
                sums = table.by_question(ratio.top), table.by_question(ratio.bottom)
                if self.prefix + name in self.gated:
                    self.figures.questions[self.prefix + name] = int(np.count_nonzero(sums[1]))
                if bounds := intervals.share_interval(*sums):
                    self.figures.intervals[self.prefix + name] = bounds

    def speed(self, table: RequestTable, scenario: Scenario) -> None:
        ok = table["ok"]
        self.put("requests", len(table))
        self.put("errors", int((~ok).sum()))
        self.put("cut_short", int((table["cut_short"] & ok).sum()))
        self._share("error_rate", table["start"], ~ok, "no request was sent")
        self._share("repeat_rate", table["start"], table["repeat"], "no request was sent")
        self._rates(table, scenario)
        replies = table.where(ok)
        start = replies["start"]
        for name, why in _TIMES.items():
            self._times(name, start, replies[name], why if len(replies) else _NO_REPLY)
        for stage in table.families["stage"]:
            self._times(f"stage_ms.{stage}", start, replies.named("stage", stage), _NO_REPLY)
        self._times("send_lag_ms", table["start"], table["send_lag_ms"], "only an open loop has it")
        gaps = Distribution()
        for group in sorted(table.gaps.keys() & np.unique(replies["group"]).tolist()):
            gaps.merge(table.gaps[group])
        for statistic, value in gaps.statistics().items():
            self.put(f"itl_ms.{statistic}", value, "no reply came in several pieces", gaps.count)
        self._usage(replies, scenario)
        known = replies["hit"] >= 0
        self._share("cache_hit_rate", start[known], replies["hit"][known] == 1, "no hit signal")
        for layer in table.families["layer"]:
            known = ~np.isnan(hits := replies.named("layer", layer))
            self._share(f"cache_hit_rate.{layer}", start[known], hits[known] == 1, "no hit signal")

    def _share(self, name: str, start: Array, flags: Array, why_null: str) -> None:
        def interval() -> Interval | None:
            return intervals.block_share_interval(start, flags) if self._wanted(name) else None

        self.put(name, float(flags.mean()) if len(flags) else None, why_null, len(flags), interval)

    def _times(self, name: str, start: Array, ms: Array, why_null: str) -> None:
        measured = ~np.isnan(ms)
        start, ms = start[measured], ms[measured]
        for statistic, value in Distribution(ms).statistics().items():

            def interval(statistic: str = statistic) -> Interval | None:
                if not self._wanted(f"{name}.{statistic}") or statistic in ("min", "max"):
                    return None
                if statistic == "mean":
                    return intervals.mean_interval(start, ms)
                return intervals.percentile_interval(start, ms, int(statistic[1:]) / 100)

            self.put(f"{name}.{statistic}", value, why_null, len(ms), interval)

    def _rates(self, table: RequestTable, scenario: Scenario) -> None:
        def rate(name: str, counted: Array) -> None:
            if not table.seconds:
                return self.put(name, None, "no counted load ran")
            value = int(counted.sum()) / table.seconds

            def interval() -> Interval | None:
                wanted = self._wanted(name)
                return intervals.rate_interval(table.pace, counted, value) if wanted else None

            return self.put(name, value, "", len(table), interval)

        offered = table.offered_seconds
        due = len(table) + (0 if self.prefix else table.unsent)
        self.put("offered_qps", due / offered if offered else None, "no counted load ran")
        rate("qps", table["ok"])
        graded = table["answerable"] | table["must_refuse"]
        if (ungraded := table["ok"] & (~graded | table["unscored"])).any():
            self.figures.unscored[f"{self.prefix}good_qps"] = int(ungraded.sum())
        if (graded & ~table["unscored"]).any():
            rate("good_qps", good(table, scenario))
        else:
            self.put("good_qps", None, "no reply was scored as right or wrong")

    def _usage(self, replies: RequestTable, scenario: Scenario) -> None:
        inputs, outputs = replies["input_tokens"], replies["output_tokens"]

        def lacking(counts: Array) -> str | None:
            if not len(replies) or not replies.seconds:
                return _NO_REPLY
            missing = int(np.isnan(counts).sum())
            return f"{missing:,} of {len(replies):,} replies gave no usage" if missing else None

        why = lacking(outputs)
        self.put("tokens_per_s", None if why else outputs.sum().item() / replies.seconds, why or "")
        cost, why = None, "the scenario states no `prices`"
        if scenario.prices and not (why := lacking(inputs + outputs)):
            cost = 1000 * scenario.prices.cost(float(inputs.mean()), float(outputs.mean()))
        self.put("cost_per_1k_requests", cost, why or "")


def good(table: RequestTable, scenario: Scenario) -> Array:
    """Which replies were right and within the `good` limits."""
    within: Array = table["ok"] & table["right"]
    if limit := scenario.good.latency_ms:
        within &= table["latency_ms"] <= limit
    if limit := scenario.good.ttft_ms:
        within &= table["ttft_ms"] <= limit
    return within


def measure(table: RequestTable, scenario: Scenario, gated: Collection[str] = ()) -> MetricSet:
    """`gated` names the metrics that SLOs rest on."""
    figures = MetricSet(confusion=confusion(table))
    for prefix, rows in slices(table):
        measurer = Measurer(figures, prefix, gated)
        measurer.speed(rows, scenario)
        measurer.quality(rows)
        measurer.drop_needless_nulls(empty=not len(rows))
    figures.metrics["unsent"] = table.unsent
    return figures


def measure_quality(table: RequestTable) -> MetricSet:
    figures = MetricSet(confusion=confusion(table))
    for prefix, rows in (("", table), *type_slices(table)):
        Measurer(figures, prefix).quality(rows)
    return figures
