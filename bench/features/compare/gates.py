"""Did this change help? Pairs of configurations, judged together."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bench.features.compare.changes import (
    MeasuredConfiguration,
    SharedQuestions,
    fractions,
    quality_change,
    speed_change,
)
from bench.features.compare.differences import Fraction
from bench.features.compare.pairing import changed_settings
from bench.features.compare.result import (
    Comparison,
    ConfigurationPair,
    FlippedQuestion,
    MetricChange,
)
from bench.metrics.intervals import TAIL
from bench.metrics.registry import CORE, is_quality, split_name
from bench.results.tolerances import read_tolerances
from bench.results.verdict import exit_code
from bench.scenario.decisions import Tolerance, Tolerances
from bench.store.summary import Notice, Verdict

FALSE_ALARMS = 0.05


def compare_sides(
    sides: Sequence[tuple[MeasuredConfiguration, MeasuredConfiguration]],
    tolerances: Tolerances,
    *,
    base: str,
    new: str,
    warnings: Sequence[Notice] = (),
) -> Comparison:
    gates = read_tolerances(tolerances)
    tests = sum(
        all(side.summary.metrics.get(name) is not None for side in both)
        for both in sides
        for name in gates
    )
    # Bonferroni: the gates of every pair share one allowance of false alarms.
    tail = min(TAIL, FALSE_ALARMS / max(tests, 1))
    pairs = [_compare_pair(*both, gates, tolerances, tail) for both in sides]
    verdict, reason = _conclude(pairs, warnings)
    return Comparison(
        verdict=verdict,
        reason=reason,
        exit_code=exit_code(verdict),
        base=base,
        new=new,
        pairs=pairs,
        warnings=list(warnings),
    )


def _compare_pair(
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
    gates: Mapping[str, Tolerance],
    stated: Tolerances,
    tail: float,
) -> ConfigurationPair:
    shared, left_out = _shared_questions(base, new)
    before: dict[str, Fraction] = {}
    after: dict[str, Fraction] = {}
    for prefix in dict.fromkeys(["", *(split_name(name)[0] for name in gates)]):
        before |= fractions(base.table, shared.base, prefix)
        after |= fractions(new.table, shared.new, prefix)

    metrics: dict[str, MetricChange] = {}
    unsliced = [name for name in before | after if not split_name(name)[0]]
    for name in dict.fromkeys([*gates, *unsliced, *CORE]):
        tolerance, level = gates.get(name), tail if name in gates else TAIL
        if name in unsliced or is_quality(name):
            change = quality_change(name, before.get(name), after.get(name), tolerance, level)
        else:
            change = speed_change(name, base, new, tolerance, level)
        if change.base is not None or change.new is not None or (tolerance and name in stated):
            metrics[name] = change

    settings = changed_settings(base.scenario, new.scenario)
    warnings = [*_validity(base, new), *_unjudged(metrics, stated, base, new)]
    if len(settings) > 1:
        keys = ", ".join(setting.key for setting in settings)
        message = f"{len(settings)} settings differ ({keys}), so no one of them explains a change."
        warnings.append(Notice("several_settings", message))
    if left_out:
        message = (
            f"Quality is compared on the {len(shared.base):,} questions that both sides asked; "
            f"{left_out:,} more were asked by one side only."
        )
        warnings.append(Notice("unpaired_questions", message))

    verdict: Verdict = "fail" if any(m.regression for m in metrics.values()) else "pass"
    names = base.summary.name, new.summary.name
    return ConfigurationPair(
        name=" -> ".join(dict.fromkeys(names)),
        base_name=names[0],
        new_name=names[1],
        verdict="invalid" if any(notice.invalidates for notice in warnings) else verdict,
        metrics=metrics,
        questions=len(shared.base),
        settings=settings,
        flipped=_flipped(base, new, shared, before.get("accuracy"), after.get("accuracy")),
        warnings=warnings,
    )


def _shared_questions(
    base: MeasuredConfiguration, new: MeasuredConfiguration
) -> tuple[SharedQuestions, int]:
    """Also how many questions only one side asked."""
    first, second = (
        {side.table.items[n].id: n for n in np.unique(side.table["question"]).tolist() if n >= 0}
        for side in (base, new)
    )
    both = [
        key
        for key, n in first.items()
        if key in second and base.table.items[n] == new.table.items[second[key]]
    ]
    shared = SharedQuestions(
        *(np.array([side[key] for key in both], int) for side in (first, second))
    )
    return shared, len(first.keys() | second.keys()) - len(both)


def _flipped(
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
    shared: SharedQuestions,
    before: Fraction | None,
    after: Fraction | None,
) -> list[FlippedQuestion]:
    if not before or not after:
        return []
    scored = (before[1] > 0) & (after[1] > 0)
    was, now = (right / np.maximum(asked, 1) for right, asked in (before, after))
    found = [
        FlippedQuestion(
            id=(item := new.table.items[shared.new[n]]).id,
            query=item.query,
            change="worse" if (worse := bool(was[n] > now[n])) else "better",
            base_right=float(was[n]),
            new_right=float(now[n]),
            base_answer=base.answers.get((item.id, worse), ""),
            new_answer=new.answers.get((item.id, not worse), ""),
        )
        for n in np.flatnonzero(scored & ((was > 0.5) != (now > 0.5)) & (abs(was - now) >= 0.5))
    ]
    return sorted(found, key=lambda flip: flip.change != "worse")


def _validity(base: MeasuredConfiguration, new: MeasuredConfiguration) -> Iterator[Notice]:
    for label, summary in (("base", base.summary), ("new run", new.summary)):
        if summary.verdict == "invalid" or not summary.complete:
            cause = next(
                (w.message for w in summary.warnings if w.invalidates), "It is unfinished."
            )
            message = f"The {label} is not a valid measurement. {cause}"
            yield Notice("invalid_run", message, invalidates=True)


def _unjudged(
    metrics: Mapping[str, MetricChange],
    stated: Tolerances,
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
) -> Iterator[Notice]:
    """A gate that could not be judged is named, and voids the result if the user set it."""
    gated = {name: change for name, change in metrics.items() if change.tolerance is not None}
    for name, change in gated.items():
        if change.interval is None:
            message = f"{name} was not judged: {change.note}."
            yield Notice("gate_not_judged", message, invalidates=name in stated)
            continue
        for label, summary in (("base", base.summary), ("new run", new.summary)):
            if lost := summary.unscored.get(name):
                total = lost + summary.samples.get(name, 0)
                message = f"{name}: {lost:,} of the {label}'s {total:,} replies were not scored."
                hides_one = name != "good_qps" and lost / total > (change.tolerance or 0)
                yield Notice("unscored", message, invalidates=hides_one)
    if all(change.interval is None for change in gated.values()):
        yield Notice("nothing_judged", "No gated metric could be judged.", invalidates=bool(gated))


def _conclude(
    pairs: Sequence[ConfigurationPair], warnings: Sequence[Notice]
) -> tuple[Verdict, str]:
    notices = [*warnings, *(notice for pair in pairs for notice in pair.warnings)]
    if void := next((notice for notice in notices if notice.invalidates), None):
        return "invalid", void.message
    regressions = [
        ", ".join(name for name, change in pair.metrics.items() if change.regression)
        + (f" in {pair.name}" if len(pairs) > 1 else "")
        for pair in pairs
        if pair.verdict == "fail"
    ]
    if regressions:
        return "fail", f"Significantly worse, beyond the tolerance: {'; '.join(regressions)}."
    reason = "No gated metric is both significantly worse and beyond its tolerance."
    if any(notice.code in ("gate_not_judged", "unpaired_configuration") for notice in notices):
        reason += " Not everything could be compared: see the warnings."
    return "pass", reason
