"""Compare two runs, or two configurations of one, from their records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench.errors import BadInput
from bench.features.compare.changes import MeasuredConfiguration
from bench.features.compare.gates import compare_sides
from bench.features.compare.labels import paired_labels
from bench.features.compare.pairing import pair_up
from bench.features.compare.render import comparison_files
from bench.features.compare.result import Comparison
from bench.files.replace import replace_file
from bench.golden.item import Item
from bench.golden.write import digest
from bench.results.configuration import summarise
from bench.results.sweeps import drift_notice
from bench.results.tolerances import read_tolerances
from bench.runner.plan import Plan
from bench.runner.stored_run import StoredRun
from bench.scenario.decisions import Tolerances
from bench.scenario.schema import Configuration
from bench.scoring.factory import make_scorer
from bench.scoring.labels import Label
from bench.scoring.people import People
from bench.scoring.scored import Scored
from bench.store.directory import RunDirectory, writing
from bench.store.summary import Notice, Summary
from bench.text.language import N_, _, use_language

_ANSWER_CHARACTERS = 500
_ONLY_BASE = N_("Not compared: only the base has '{name}'.")
_ONLY_NEW = N_("Not compared: only the new run has '{name}'.")


@dataclass(frozen=True)
class RunConfiguration:
    """One configuration of a stored run."""

    run: StoredRun
    number: int

    @property
    def configuration(self) -> Configuration:
        return self.run.setups[self.number].configuration

    @property
    def items(self) -> list[Item]:
        return self.run.directory.items(self.run.setups[self.number])

    @property
    def scorer(self) -> str:
        return self.run.scores.scorer_name(self.number)


def compare(
    base: str | Path,
    new: str | Path,
    *,
    tolerances: Tolerances | None = None,
    allow_different: bool = False,
    out: str | Path | None = None,
) -> Comparison:
    """Each side is a run directory, or `DIR:N` or `DIR:NAME` for one of its configurations.

    `tolerances` go on top of the new run's own. `out` gets the comparison's pages.
    """
    before, after = _choose(base), _choose(new)
    tolerances = after[0].configuration.scenario.tolerances | (tolerances or {})
    read_tolerances(tolerances)
    pairs = _pair(before, [each.configuration for each in after])
    warnings = [*_unpaired(_ONLY_BASE, before, {first for first, _second in pairs})]
    warnings += _unpaired(_ONLY_NEW, after, {second for _first, second in pairs})
    for first, second in pairs:
        warnings += _mismatches(before[first], after[second].items, after[second].scorer)
        if _ran_once_in_turn(before[first], after[second]):
            warnings.append(drift_notice())
    if not allow_different and (found := [w for w in warnings if w.code.startswith("different")]):
        raise BadInput(f"{found[0].message} Add --allow-different to compare them anyway.")
    labels = {**before[0].run.people.labels, **after[0].run.people.labels}
    sides = [_sides(before[first], after[second], labels) for first, second in pairs]
    for directory in (before[0].run.directory, after[0].run.directory):
        for damage in directory.damage_notices():  # known only now that the records are read
            warnings.append(Notice(damage.code, f"{directory.path}: {damage.message}"))
    comparison = compare_sides(
        sides,
        tolerances,
        base=str(base),
        new=str(new),
        warnings=list(dict.fromkeys(warnings)),
    )
    if out:
        with writing(folder := Path(out)), use_language(language_of(new)):
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in comparison_files(comparison).items():
                replace_file(folder / name, text)
    return comparison


def language_of(named: str | Path) -> str:
    """A comparison is shown in the language of its new run."""
    return _choose(named)[0].configuration.scenario.language


def check_baseline(baseline: str | Path, plan: Plan) -> None:
    """Raises BadInput, before any load, if the planned run could not be compared with it."""
    before = _choose(baseline)
    for first, second in _pair(before, [each.setup.configuration for each in plan.configurations]):
        base, planned = before[first], plan.configurations[second]
        done = sum(trial.ending == "done" for trial in base.run.trials(base.number))
        if done < base.configuration.scenario.repeats:
            raise BadInput("did not finish, so it cannot be a baseline.", baseline)
        if flaw := _stored_flaw(base):
            raise BadInput(f"is no valid measurement, so it cannot be a baseline. {flaw}", baseline)
        scoring, folder = planned.configuration.scenario.scoring, planned.configuration.folder
        scorer = make_scorer(scoring, folder, retrieval_only=planned.setup.retrieval_only)
        if mismatch := next(_mismatches(base, planned.items, scorer.name), None):
            raise BadInput(
                f"{mismatch.message} Make a new baseline, or run without one and then use "
                "`goldbench compare --allow-different`.",
                baseline,
            )


def _stored_flaw(chosen: RunConfiguration) -> str | None:
    """From the stored summary: scoring again might call a judge, even in a dry run."""
    try:
        stored = (chosen.run.directory.path / "summary.json").read_bytes()
        summary = msgspec.json.decode(stored, type=Summary).configurations[chosen.number]
    except (OSError, msgspec.DecodeError):
        return None
    return next((notice.message for notice in summary.warnings if notice.invalidates), None)


def _choose(named: str | Path) -> list[RunConfiguration]:
    path, which = str(named), ""
    if not Path(path).is_dir():
        # A drive, a folder or a configuration's name may hold colons of its own.
        colons = [n for n, character in enumerate(path) if character == ":"]
        if cut := next((n for n in reversed(colons) if Path(path[:n]).is_dir()), None):
            path, which = path[:cut], path[cut + 1 :]
    directory = RunDirectory(path)
    if directory.manifest.job != "run":
        raise BadInput("is a capacity search. Compare two runs of `goldbench run`.", path)
    run = StoredRun(directory)
    every = [RunConfiguration(run, number) for number in range(len(run.setups))]
    if not which:
        return every
    if found := [c for c in every if which in (str(c.number + 1), c.configuration.name)]:
        return found[:1]
    choices = _listed([each.configuration for each in every])
    raise BadInput(f"has no configuration '{which}'. It has {choices}.", path)


def _pair(base: Sequence[RunConfiguration], new: Sequence[Configuration]) -> list[tuple[int, int]]:
    before = [each.configuration for each in base]
    if pairs := pair_up(before, new):
        return pairs
    raise BadInput(
        f"no two configurations have the same settings. The base has {_listed(before)}; the new "
        f"run has {_listed(new)}. Name one on each side, as in DIR:2."
    )


def _listed(configurations: Sequence[Configuration]) -> str:
    names = [f"{n} ({each.name})" for n, each in enumerate(configurations[:12], 1)]
    return ", ".join(names) + (" and more" if configurations[12:] else "")


def _unpaired(text: str, side: Sequence[RunConfiguration], paired: set[int]) -> Iterator[Notice]:
    for name in (each.configuration.name for n, each in enumerate(side) if n not in paired):
        yield Notice("unpaired_configuration", _(text, name=name))


def _ran_once_in_turn(base: RunConfiguration, new: RunConfiguration) -> bool:
    same_run = base.run.directory.path.resolve() == new.run.directory.path.resolve()
    repeats = min(side.configuration.scenario.repeats for side in (base, new))
    return same_run and base.number != new.number and repeats == 1


def _mismatches(base: RunConfiguration, items: list[Item], scorer: str) -> Iterator[Notice]:
    if digest(base.items) != digest(items):
        known = {item.id: item for item in base.items}
        same = sum(known.get(item.id) == item for item in items)
        text = N_(
            "The golden sets differ: of {before:,} items before and {now:,} now, "
            "{same:,} are the same."
        )
        yield Notice("different_golden_sets", _(text, before=len(known), now=len(items), same=same))
    if base.scorer != scorer:
        text = N_(
            "The scorers differ ({before} before, {now} now), so a change in quality "
            "may be theirs and not the service's."
        )
        yield Notice("different_scorers", _(text, before=base.scorer, now=scorer))


def _sides(
    base: RunConfiguration, new: RunConfiguration, labels: dict[str, Label]
) -> tuple[MeasuredConfiguration, MeasuredConfiguration]:
    paired = paired_labels(labels, (base.run, base.number), (new.run, new.number))
    base.run.people = new.run.people = People(paired)
    return _side(base), _side(new)


def _side(chosen: RunConfiguration) -> MeasuredConfiguration:
    answers: dict[tuple[str, bool], str] = {}

    def keep_examples(rows: list[Scored]) -> None:
        for row in rows:
            if row.item and row.score and (key := (row.item.id, row.right)) not in answers:
                reply = row.record.reply
                text = f"[failed: {reply.error}]" if reply.error else reply.answer
                answers[key] = text[:_ANSWER_CHARACTERS]

    evidence = chosen.run.read(chosen.number, each_batch=keep_examples)
    return MeasuredConfiguration(
        summarise(evidence), chosen.configuration.scenario, evidence.table, answers
    )
