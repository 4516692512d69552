"""What shows only when configurations that differ in one setting stand side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.metrics.risk import swept_risk_coverage
from bench.store.summary import ConfigurationSummary, Notice, RiskCoverage, RiskPoint
from bench.text.language import _

FALLING_ACCURACY = "falling_accuracy"

LOAD_KEYS = ("load.concurrency", "load.rate")
_SENT_KEYS = ("target.params.", "target.body.", "target.vars.", "target.headers.", "target.model")
# A cache's setting shows in these, and not in an item's first reply.
_CACHE_METRICS = ("cache_hit_rate", "false_hit_rate", "paraphrase_hit_rate", "stale_rate")


@dataclass(frozen=True)
class Sweep:
    key: str
    members: list[int]  # configurations that differ in this setting alone


def sweeps(summaries: Sequence[ConfigurationSummary]) -> list[Sweep]:
    found: dict[tuple[str, str], list[int]] = {}
    for number, summary in enumerate(summaries):
        for key in summary.settings if summary.verdict != "invalid" else ():
            others = sorted((k, repr(v)) for k, v in summary.settings.items() if k != key)
            found.setdefault((key, repr(others)), []).append(number)
    return [Sweep(key, members) for (key, _), members in found.items() if len(members) > 1]


def growing_stage(summaries: Sequence[ConfigurationSummary]) -> Iterator[Notice]:
    """The stage of the service whose time grew most from the lightest load to the heaviest."""
    growths = []
    for sweep in sweeps(summaries):
        if sweep.key in LOAD_KEYS:
            ordered = sorted(
                (summaries[n] for n in sweep.members), key=lambda s: s.rate or s.concurrency or 1
            )
            light, heavy = ordered[0], ordered[-1]
            for name, after in heavy.metrics.items():
                before = light.metrics.get(name)
                is_stage = name.startswith("stage_ms.") and name.endswith(".mean")
                # Growth that is a sliver of the whole request is noise.
                floor = max(1.0, 0.1 * (light.metrics["latency_ms.mean"] or 0))
                if is_stage and after and before is not None and after - before > floor:
                    stage = name.removeprefix("stage_ms.").removesuffix(".mean")
                    message = _(
                        "The stage that grows most with load is '{stage}': a mean of "
                        "{before:,.1f} ms at {light}, and {after:,.1f} ms at {heavy}.",
                        stage=stage,
                        before=before,
                        after=after,
                        light=light.name,
                        heavy=heavy.name,
                    )
                    growths.append((after - before, message))
    if growths:
        yield Notice("growing_stage", max(growths)[1])


def falling_accuracy(summaries: Sequence[ConfigurationSummary]) -> Iterator[Notice]:
    """The largest fall in accuracy from light load to heavy, if the intervals do not overlap."""
    falls = []
    for sweep in sweeps(summaries):
        measured = [summaries[n] for n in sweep.members if "accuracy" in summaries[n].intervals]
        if sweep.key not in LOAD_KEYS or not measured:
            continue
        light, *heavier = sorted(measured, key=lambda s: s.rate or s.concurrency or 1)
        for heavy in heavier:
            first, second = (each.sampling_interval("accuracy") for each in (light, heavy))
            if first and second and second[1] < first[0]:
                before, after = light.metrics["accuracy"] or 0, heavy.metrics["accuracy"] or 0
                message = _(
                    "Answers get worse under load: {before:.0%} are right at {light}, and "
                    "{after:.0%} at {heavy}.",
                    before=before,
                    after=after,
                    light=light.name,
                    heavy=heavy.name,
                )
                falls.append((before - after, message))
    if falls:
        yield Notice(FALLING_ACCURACY, max(falls)[1])


def ignored_settings(
    summaries: Sequence[ConfigurationSummary], digests: Sequence[dict[str, int]]
) -> Iterator[Notice]:
    """`digests` has, for each configuration, a hash of each item's reply."""
    changed: dict[str, bool] = {}
    for sweep in sweeps(summaries):
        if sweep.key.startswith(_SENT_KEYS):
            rates = {tuple(map(summaries[n].metrics.get, _CACHE_METRICS)) for n in sweep.members}
            replies = [digests[n] for n in sweep.members]
            common = set.intersection(*map(set, replies))
            differs = any(len({each[id] for each in replies}) > 1 for id in common)
            differs |= len(rates) > 1 or len({bool(summaries[n].errors) for n in sweep.members}) > 1
            changed[sweep.key] = changed.get(sweep.key, False) or differs or not common
    for key in (key for key, differs in changed.items() if not differs):
        yield Notice(
            "setting_ignored",
            _(
                "Every value of {key} gave the same replies. If it should change them, the "
                "service may be ignoring it, may need a restart, or may hold too little data to "
                "use its index.",
                key=key,
            ),
        )


def drift_notice() -> Notice:
    return Notice(
        "drift",
        _(
            "The settings ran once each, one after the other, so a change in the service or the "
            "machine over that time would look like a difference between them. With `repeats: 3` "
            "they take turns."
        ),
    )


def threshold_curve(
    summaries: Sequence[ConfigurationSummary], max_hallucination_rate: float | None
) -> RiskCoverage | None:
    """Risk against coverage over a numeric setting of the service that trades one for the other."""
    for sweep in sweeps(summaries):
        word = sweep.key.rpartition(".")[2].lower()
        is_threshold = any(part in word for part in ("threshold", "confidence", "min_score"))
        if not is_threshold or any(part in sweep.key for part in ("cache", "semantic")):
            continue
        points = []
        for summary in (summaries[n] for n in sweep.members):
            value, counts, metrics = summary.settings[sweep.key], summary.confusion, summary.metrics
            if type(value) in (int, float) and counts and (coverage := metrics["coverage"]):
                right = (metrics["faithfulness"] or 0) * counts.tp / (counts.tp + counts.fp)
                points.append(RiskPoint(value, coverage, 1 - right, metrics["hallucination_rate"]))
        if len(points) > 1:
            return swept_risk_coverage(sweep.key, points, max_hallucination_rate)
    return None
