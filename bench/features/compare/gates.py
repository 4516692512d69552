"""Did this change help? Pairs of configurations, judged together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.features.compare.broken import SIGN_TEST_LEVEL, broken_gate, decide_by_sign_test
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
    BrokenGate,
    Comparison,
    ConfigurationPair,
    FlippedQuestion,
    MetricChange,
)
from bench.metrics.intervals import TAIL
from bench.metrics.registry import CORE, define, is_quality, split_name
from bench.results.health import SATURATED
from bench.results.tolerances import BROKEN, read_tolerances
from bench.results.verdict import exit_code
from bench.scenario.decisions import Tolerance, Tolerances
from bench.store.summary import Notice, Verdict
from bench.text.language import N_, _, ngettext

FALSE_ALARMS = 0.05
_MOST_NAMED = 10  # broken questions, in the verdict's reason


@dataclass(frozen=True)
class _Gates:
    """What every pair is held to."""

    metrics: Mapping[str, Tolerance]
    stated: Tolerances  # those that the user set
    tail: float  # each metric's chance of a false alarm
    broken: Tolerance | None
    sign_test: bool  # it decides `broken`, unless that has a tolerance or is off


def _read_gates(
    sides: Sequence[tuple[MeasuredConfiguration, MeasuredConfiguration]], stated: Tolerances
) -> _Gates:
    """Bonferroni: the gates of every pair share one allowance of false alarms."""

    def pairs_with(name: str) -> int:
        return sum(all(s.summary.metrics.get(name) is not None for s in both) for both in sides)

    metrics = read_tolerances(stated)
    broken = metrics.pop(BROKEN, None)
    sign_test = BROKEN not in stated and pairs_with("accuracy") > 0
    left = FALSE_ALARMS - SIGN_TEST_LEVEL if sign_test else FALSE_ALARMS
    tail = min(TAIL, left / max(sum(map(pairs_with, metrics)), 1))
    return _Gates(metrics, stated, tail, broken, sign_test)


def compare_sides(
    sides: Sequence[tuple[MeasuredConfiguration, MeasuredConfiguration]],
    tolerances: Tolerances,
    *,
    base: str,
    new: str,
    warnings: Sequence[Notice] = (),
) -> Comparison:
    gates = _read_gates(sides, tolerances)
    broken = _broken_gates(sides, gates)
    pairs = [_compare_pair(*both, gates, gate) for both, gate in zip(sides, broken, strict=True)]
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


def _broken_gates(
    sides: Sequence[tuple[MeasuredConfiguration, MeasuredConfiguration]], gates: _Gates
) -> list[BrokenGate | None]:
    if not (gates.broken or gates.sign_test):
        return [None] * len(sides)
    found = [broken_gate(*both, _shared_questions(*both)[0], gates.broken) for both in sides]
    if gates.sign_test:
        decide_by_sign_test([gate for gate in found if gate], [new.table for _base, new in sides])
    return found


def _compare_pair(
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
    gates: _Gates,
    broken: BrokenGate | None,
) -> ConfigurationPair:
    shared, left_out = _shared_questions(base, new)
    before: dict[str, Fraction] = {}
    after: dict[str, Fraction] = {}
    for prefix in dict.fromkeys(["", *(split_name(name)[0] for name in gates.metrics)]):
        before |= fractions(base.table, shared.base, prefix)
        after |= fractions(new.table, shared.new, prefix)

    metrics: dict[str, MetricChange] = {}
    unsliced = [name for name in before | after if not split_name(name)[0]]
    for name in dict.fromkeys([*gates.metrics, *unsliced, *CORE]):
        tolerance = gates.metrics.get(name)
        tail = gates.tail if tolerance else TAIL
        if is_quality(name):
            sampled = base.summary.corrections.get(name), new.summary.corrections.get(name)
            was, now = (shared.by_conversation(side.get(name)) for side in (before, after))
            change = quality_change(name, was, now, tolerance, tail, sampled)
        else:
            change = speed_change(name, base, new, tolerance, tail)
        measured = change.base is not None or change.new is not None
        if measured or (tolerance and name in gates.stated):
            metrics[name] = change

    settings = changed_settings(base.scenario, new.scenario)
    warnings = [*_validity(base, new), *_unjudged(metrics, gates.stated, base, new)]
    if gates.broken and not broken:
        message = _("broken was not judged: no question was scored on both sides.")
        warnings.append(Notice("gate_not_judged", message, invalidates=True))
    gated = [change for change in metrics.values() if change.tolerance is not None]
    if all(change.interval is None for change in gated) and not (gates.broken and broken):
        message = _("No gated metric could be judged.")
        warnings.append(Notice("nothing_judged", message, invalidates=bool(gated)))
    if len(settings) > 1:
        keys = ", ".join(setting.key for setting in settings)
        message = N_("{n:,} settings differ ({keys}), so no one of them explains a change.")
        warnings.append(Notice("several_settings", _(message, n=len(settings), keys=keys)))
    if left_out:
        message = N_(
            "Quality is compared on the {n:,} questions that both sides asked; "
            "{more:,} more were asked by one side only."
        )
        warnings.append(Notice("unpaired_questions", _(message, n=len(shared.base), more=left_out)))

    regressed = (broken and broken.regression) or any(change.regression for change in gated)
    verdict: Verdict = "fail" if regressed else "pass"
    in_doubt = [name for name, change in metrics.items() if change.lag_could_decide]
    if in_doubt and verdict == "pass":
        message = N_("The generator's lag could decide whether {name} regressed. Run it again.")
        warnings.append(Notice(SATURATED, _(message, name=in_doubt[0]), invalidates=True))
    names = base.summary.name, new.summary.name
    return ConfigurationPair(
        name=" -> ".join(dict.fromkeys(names)),
        base_name=names[0],
        new_name=names[1],
        verdict="invalid" if any(notice.invalidates for notice in warnings) else verdict,
        metrics=metrics,
        questions=len(shared.base),
        broken=broken,
        too_small=[name for name, change in metrics.items() if _is_too_small(name, change)],
        settings=settings,
        flipped=_flipped(base, new, shared, before.get("accuracy"), after.get("accuracy")),
        warnings=warnings,
    )


def _is_too_small(name: str, change: MetricChange) -> bool:
    """Whether the gate passed while its interval reaches past the tolerance."""
    metric = define(name)
    if not metric or change.tolerance is None or change.regression:
        return False
    if change.interval is None:
        return change.difference is not None
    worst = -change.interval[0] if metric.better == "higher" else change.interval[1]
    return worst > change.tolerance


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
    in_base, in_new = (np.array([side[key] for key in both], int) for side in (first, second))
    units = new.table.conversations
    shared = SharedQuestions(in_base, in_new, None if units is None else units[in_new])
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
    for summary, message in (
        (base.summary, _("The base is not a valid measurement.")),
        (new.summary, _("The new run is not a valid measurement.")),
    ):
        if summary.verdict == "invalid" or not summary.complete:
            causes = (notice.message for notice in summary.warnings if notice.invalidates)
            cause = next(causes, _("It is unfinished."))
            yield Notice("invalid_run", f"{message} {cause}", invalidates=True)


def _unjudged(
    metrics: Mapping[str, MetricChange],
    stated: Tolerances,
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
) -> Iterator[Notice]:
    """A gate that could not be judged is named, and voids the result if the user set it."""
    for name, change in metrics.items():
        if change.tolerance is None:
            continue
        if change.interval is None:
            message = _("{name} was not judged: {why}.", name=name, why=change.note)
            yield Notice("gate_not_judged", message, invalidates=name in stated)
            continue
        for summary, message in (
            (base.summary, N_("{name}: {n:,} of the base's {total:,} replies were not scored.")),
            (new.summary, N_("{name}: {n:,} of the new run's {total:,} replies were not scored.")),
        ):
            if lost := summary.unscored.get(name):
                total = lost + summary.samples.get(name, 0)
                could_hide = name != "good_qps" and lost / total > change.tolerance
                yield Notice("unscored", _(message, name=name, n=lost, total=total), could_hide)


def _conclude(
    pairs: Sequence[ConfigurationPair], warnings: Sequence[Notice]
) -> tuple[Verdict, str]:
    notices = [*warnings, *(notice for pair in pairs for notice in pair.warnings)]
    if void := next((notice for notice in notices if notice.invalidates), None):
        return "invalid", void.message
    if failed := [pair for pair in pairs if pair.verdict == "fail"]:
        sentences = []
        for pair in failed:
            if len(pairs) > 1:
                sentences.append(_("{name} regressed.", name=pair.name))
            sentences += _regressions(pair)
        return "fail", " ".join(sentences)
    reason = _("No gated metric is both significantly worse and beyond its tolerance.")
    if any(notice.code in ("gate_not_judged", "unpaired_configuration") for notice in notices):
        reason += " " + _("Not everything could be compared: see the warnings.")
    return "pass", reason


def _regressions(pair: ConfigurationPair) -> Iterator[str]:
    if names := [name for name, change in pair.metrics.items() if change.regression]:
        yield _("Significantly worse, beyond the tolerance: {names}.", names=", ".join(names))
    if pair.broken and pair.broken.regression:
        ids = pair.broken.questions
        yield ngettext(
            "{count:,} question that was always right is now always wrong (broken): {ids}.",
            "{count:,} questions that were always right are now always wrong (broken): {ids}.",
            len(ids),
            ids=", ".join(ids[:_MOST_NAMED]) + (", …" if ids[_MOST_NAMED:] else ""),
        )
