"""The lasting changes, the changes of method and the flaky questions in a history."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bench.features.trend.history import PastRun
from bench.features.trend.questions import PAIRED, PairedShares, QuestionGrid, flaky_questions
from bench.features.trend.result import Changed, FlakyQuestion, LastingChange, Mark, Trend, TrendRun
from bench.features.trend.steps import find_steps
from bench.features.trend.tracks import Measurement, Track
from bench.metrics.registry import define, is_quality
from bench.scenario.decisions import Tolerance

FALSE_ALARMS = 0.02  # for a whole history, shared among its metrics and configurations


def find_trend(runs: list[PastRun], tracks: list[Track], warnings: list[str]) -> Trend:
    share = FALSE_ALARMS / max(1, sum(len(track.tolerances) for track in tracks))
    changes = [
        change
        for track in tracks
        for metric, tolerance in track.tolerances.items()
        for alike in _comparable(track, metric)
        for change in _changes(track.name, metric, alike, tolerance, share * len(alike) / len(runs))
    ]
    marks = dict.fromkeys(mark for track in tracks for mark in _marks(track))
    flaky = [question for track in tracks for question in _flaky(track)]
    return Trend(
        runs=[
            TrendRun(
                path=str(run.path),
                started=run.summary.started.isoformat(),
                tags=run.summary.tags,
                verdict=run.summary.verdict,
            )
            for run in runs
        ],
        changes=sorted(changes, key=lambda change: change.at),
        marks=sorted(marks, key=lambda mark: mark.at),
        flaky=sorted(flaky, key=lambda question: -question.wrong_runs),
        warnings=warnings,
    )


def _comparable(track: Track, metric: str) -> list[list[Measurement]]:
    """Another golden set changes every figure, and another scorer those of quality."""
    groups = defaultdict(list)
    for each in track.measurements:
        if each.value(metric) is not None:
            scored = is_quality(metric) or metric.endswith("good_qps")
            groups[each.golden_set, scored and each.scorer].append(each)
    return list(groups.values())


def _changes(
    configuration: str,
    metric: str,
    alike: list[Measurement],
    tolerance: Tolerance,
    false_alarms: float,
) -> Iterator[LastingChange]:
    definition = define(metric)
    assert definition
    values, resolution, score = np.array([each.value(metric) for each in alike]), 0.0, None
    if definition.unit == "share":
        size = float(np.median([each.figures.samples.get(metric, 1) for each in alike]))
        if is_quality(metric):  # a question's replies may all be the same one
            size = min(size, alike[0].run.summary.golden_items)
        resolution = 1 / max(size, 1)
    tallies = [each.tally for each in alike if each.tally]
    if metric in PAIRED and len(tallies) == len(alike):
        shares = PairedShares(QuestionGrid(tallies), PAIRED[metric])
        values, score = values - shares.mix(), shares.score
    for step in find_steps(
        values, tolerance, false_alarms, resolution=resolution, paired_score=score
    ):
        better = (step.after > step.before) == (definition.better == "higher")
        before, after = np.clip([step.before, step.after], 0, 1 if resolution else None).tolist()
        yield LastingChange(
            metric=metric,
            configuration=configuration,
            at=alike[step.at].at,
            change="better" if better else "worse",
            before=before,
            after=after,
        )


def _marks(track: Track) -> Iterator[Mark]:
    for old, new in pairwise(track.measurements):
        differs: dict[Changed, bool] = {
            "golden_set": old.golden_set != new.golden_set,
            "scorer": old.scorer != new.scorer,
            "scenario": old.run.summary.scenario != new.run.summary.scenario,
            "load": old.load != new.load,
        }
        yield from (Mark(new.at, changed) for changed, flag in differs.items() if flag)


def _flaky(track: Track) -> list[FlakyQuestion]:
    """A question that is flaky under several golden sets or scorers has its latest figures."""
    latest_last = sorted(_comparable(track, "accuracy"), key=lambda alike: alike[-1].at)
    grids = (QuestionGrid([each.tally for each in alike if each.tally]) for alike in latest_last)
    found = {each.id: each for grid in grids for each in flaky_questions(grid, track.name)}
    return list(found.values())
