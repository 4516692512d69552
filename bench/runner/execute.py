"""The main job: run each configuration, then score what came back."""

import asyncio
import contextlib
import warnings
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from bench.errors import BadInput, ExitCode, GoldbenchError
from bench.golden.write import digest
from bench.load.budget import BudgetLeft
from bench.load.eventloop import in_thread, run_until
from bench.report.live import LiveView
from bench.runner.disk import DiskForecast
from bench.runner.duration import describe_duration, trial_seconds
from bench.runner.plan import Plan, TrialKey, describe_load
from bench.runner.scoring_plan import describe_scoring
from bench.runner.session import Session, create_directory
from bench.runner.signals import catching_signals
from bench.store.directory import RunDirectory
from bench.store.record import Record
from bench.store.summary import Summary
from bench.store.trial import Progress

# The scoring stages are imported after the load, so that the first request does not wait for them.
if TYPE_CHECKING:
    from bench.runner.stored_run import StoredRun

T = TypeVar("T")

_MAY_CHANGE = {"budget", "compress"}  # in a resumed run: they are how a run that ran out goes on


class Interrupted(GoldbenchError):
    exit_code = ExitCode.INTERRUPTED


@dataclass(frozen=True)
class Run:
    """A run directory, and what its records show."""

    path: Path
    summary: Summary

    @property
    def passed(self) -> bool:
        return self.summary.verdict == "pass"

    def records(self) -> Iterator[tuple[str, Record]]:
        """Every request of every phase, with its configuration's name."""
        directory = RunDirectory(self.path)
        for trial in directory.trials():
            name = directory.manifest.setups[trial.configuration].configuration.name
            for batch in directory.records(trial):
                yield from ((name, record) for record in batch)
        for notice in directory.damage_notices():
            warnings.warn(notice.message, stacklevel=2)


def announce(
    plan: Plan, view: LiveView, *, out: str | Path | None, resume: str | Path | None
) -> list[TrialKey]:
    """The last checks, and the size of the job. Returns the trials that are left to run."""
    keys, spent = plan.order(), 0
    if resume:
        if out and Path(out).resolve() != Path(resume).resolve():
            raise BadInput("a resumed run stays in its own folder. Leave out --out.")
        directory = RunDirectory(resume)
        _check_unchanged(plan, directory)
        trials = directory.trials_so_far()
        invalid = _invalid_trials(directory)
        latest = {(trial.configuration, trial.repeat): trial for trial in trials}
        done = {
            step for step, t in latest.items() if t.ending == "done" and t.number not in invalid
        }
        keys, spent = [key for key in keys if key not in done], sum(t.sent for t in trials)
    elif out:
        RunDirectory.check_vacant(Path(out))
    for line in plan.describe_golden():
        view.say(line)
    view.say(describe_load(plan, keys, spent))
    view.say(describe_duration(partial(_seconds, plan, keys)))
    for line in describe_scoring(plan, keys):
        view.say(line)
    return keys


def _seconds(plan: Plan, keys: Sequence[TrialKey], reply_seconds: float) -> float:
    alike = Counter((key.configuration, min(key.repeat, 1)) for key in keys)
    return sum(
        times * trial_seconds(plan.configurations[number].trial, reply_seconds, repeat)
        for (number, repeat), times in alike.items()
    )


def _invalid_trials(directory: RunDirectory) -> set[int]:
    """By the run's last report. A run that was killed has none, and is judged when it ends."""
    try:
        summary = msgspec.json.decode((directory.path / "summary.json").read_bytes(), type=Summary)
    except (OSError, msgspec.DecodeError):
        return set()
    return {number for each in summary.configurations for number in each.invalid_trials}


def _check_unchanged(plan: Plan, directory: RunDirectory) -> None:
    stored = directory.manifest.setups
    if directory.manifest.job != "run":
        raise BadInput("is a capacity search, which cannot be resumed.", directory.path)
    if plan.tags and plan.tags != directory.manifest.tags:
        raise BadInput("a resumed run keeps its own tags. Leave out --tag.", directory.path)
    before = [setup.configuration.scenario for setup in stored]
    now = [each.setup.configuration.scenario for each in plan.configurations]
    changed = {"matrix"} if len(before) != len(now) else set()
    for old, new in zip(before, now, strict=False):
        changed |= {
            key
            for key in set(old.__struct_fields__) - _MAY_CHANGE
            if msgspec.json.encode(getattr(old, key)) != msgspec.json.encode(getattr(new, key))
        }
    if changed:
        raise BadInput(
            f"the scenario has changed since this run began ({', '.join(sorted(changed))}). "
            "Give the same scenario and --set values, or start a new run.",
            directory.path,
        )
    for setup, planned in zip(stored, plan.configurations, strict=True):
        if digest(directory.items(setup)) != digest(planned.items):
            raise BadInput(
                "the golden set has changed since this run began. Start a new run.", directory.path
            )


async def run_plan(
    plan: Plan, view: LiveView, *, out: str | Path | None = None, resume: str | Path | None = None
) -> Run:
    keys = announce(plan, view, out=out, resume=resume)
    await plan.try_judges()
    directory = RunDirectory(resume) if resume else await in_thread(create_directory, plan, out)
    work = partial(_run_trials, keys=keys, view=view)
    return await execute(plan, directory, view, work, _write_report)


async def execute(
    plan: Plan,
    directory: RunDirectory,
    view: LiveView,
    work: Callable[[Session], Awaitable[None]],
    report: "Callable[[StoredRun], Summary]",
) -> Run:
    """Lets `work` run its trials, then reports on them, after a fault too."""
    view.say(f"Records go to {directory.path}")
    session = Session(plan, directory)

    async def finish() -> Run:
        session.interrupt.clear()  # one signal ends the load, and another the scoring
        return await score_until_interrupted(session, _finish, plan, directory, view, report)

    with directory.locked(), catching_signals(session.interrupt, asyncio.get_running_loop()):
        (directory.path / "summary.json").unlink(missing_ok=True)  # an earlier try's is out of date
        try:
            await work(session)
        except Interrupted:
            raise
        except Exception:
            with contextlib.suppress(Exception):  # the first fault is the one to report
                await finish()
            raise
        return await finish()


async def score_until_interrupted(
    session: Session, score: Callable[..., T], *arguments: object
) -> T:
    if (result := await run_until(in_thread(score, *arguments), session.interrupt)) is None:
        raise Interrupted(
            "the scoring was interrupted. The records are kept: "
            f"`goldbench report {session.directory.path}` scores them and writes the report."
        )
    return result


async def _run_trials(session: Session, keys: Sequence[TrialKey], view: LiveView) -> None:
    planned = session.plan.configurations
    budget = BudgetLeft.of(planned[0].configuration.scenario.budget)
    warned = False

    def show(forecast: DiskForecast, progress: Progress) -> None:
        nonlocal warned
        view.show(progress)
        if not warned and (warning := forecast.warning(progress)):
            view.say(warning)
            warned = True

    for position, (number, repeat) in enumerate(keys, 1):
        name = planned[number].configuration.name
        later = [planned[each].trial.seconds for each, _ in keys[position:]]
        view.begin(
            f"{name}, repeat {repeat + 1}" if planned[number].repeats > 1 else name,
            position,
            len(keys),
            None if None in later else sum(filter(None, later)),
        )
        trial = session.new_trial(number, repeat)
        left = session.plan.size(keys[position - 1 :])
        forecast = DiskForecast(session.directory, trial, left, budget.requests)
        await session.run(trial, partial(show, forecast))
        if trial.ending != "done":
            return


def _finish(
    plan: Plan, directory: RunDirectory, view: LiveView, report: "Callable[[StoredRun], Summary]"
) -> Run:
    from bench.runner.stored_run import StoredRun

    view.say("Scoring the replies")
    live = [each.configuration for each in plan.configurations]
    return Run(directory.path, report(StoredRun(directory, live, say=view.say)))


def _write_report(stored_run: "StoredRun") -> Summary:
    from bench.runner.write_report import write_report

    return write_report(stored_run)
