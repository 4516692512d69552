"""Runs trials into one run directory, within the budget, until told to stop."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bench.errors import BadInput, GoldbenchError, TargetUnavailable
from bench.load.budget import BudgetLeft
from bench.load.eventloop import run_until
from bench.load.plan import plan_trial
from bench.load.state import TrialSink
from bench.load.trial import run_trial
from bench.runner.live_accuracy import LiveAccuracy
from bench.runner.plan import Plan
from bench.scenario.condition import Condition
from bench.scenario.schema import Configuration
from bench.store.directory import Manifest, Neighbours, RunDirectory
from bench.store.lines import compressed
from bench.store.readings import readings_file
from bench.store.reply import now
from bench.store.trial import Progress, Trial
from bench.store.writer import RecordWriter, expected_texts
from bench.targets.hooks import SetupLog
from bench.targets.lifecycle import started_service
from bench.targets.monitor import MonitorJob, monitoring


def create_directory(plan: Plan, out: str | Path | None, *, capacity: bool = False) -> RunDirectory:
    neighbours = _exact_neighbours(plan)  # first, so that an interrupt leaves no run without them
    manifest = Manifest(
        job="capacity" if capacity else "run",
        started=time.time(),
        setups=[each.setup for each in plan.configurations],
        goldbench_version=version("goldbench"),
        tags=plan.tags,
    )
    golden_sets = {name: golden.items for name, golden in plan.golden_sets.items()}
    directory = RunDirectory.create(Path(out or _fresh_path(plan)), manifest, golden_sets)
    for configuration, truth in neighbours.items():
        directory.save_neighbours(configuration, truth)
    return directory


def _exact_neighbours(plan: Plan) -> dict[int, dict[str, Neighbours]]:
    """For each configuration whose ANN truth comes from the user's files."""
    searched, found = {}, {}
    for number, planned in enumerate(plan.configurations):
        scenario = planned.configuration.scenario
        if scenario.ann and scenario.ann.truth != "target":
            from bench.runner.exact_neighbours import find_neighbours

            k = max(scenario.scoring.k, default=1)
            key = scenario.ann, planned.setup.golden, k
            if key not in searched:
                searched[key] = find_neighbours(scenario.ann, planned.items, k)
            found[number] = searched[key]
    return found


def _fresh_path(plan: Plan) -> Path:
    name = re.sub(r"[^\w-]+", "-", plan.configurations[0].configuration.scenario.name)[:60]
    path = first = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    for number in range(2, 1000):
        if not path.exists():
            break
        path = first.with_name(f"{first.name}-{number}")
    return path


class Session:
    def __init__(self, plan: Plan, directory: RunDirectory) -> None:
        self.plan, self.directory = plan, directory
        self.trials = directory.trials_so_far()
        self.interrupt = asyncio.Event()
        self._setup_log = SetupLog()
        # Anchored to the run's start, so that a resumed run's times follow the earlier ones.
        self._origin = now() - (time.time() - directory.manifest.started)

    def new_trial(self, configuration: int, repeat: int = 0) -> Trial:
        number = max((trial.number for trial in self.trials), default=0) + 1
        return Trial(number=number, configuration=configuration, repeat=repeat)

    async def run(
        self,
        trial: Trial,
        show: Callable[[Progress], None],
        configuration: Configuration | None = None,
        must_hold: tuple[Condition, ...] = (),
    ) -> None:
        """Sets `trial.ending`, whatever happens. `configuration` replaces the planned one."""
        planned = self.plan.configurations[trial.configuration]
        plan = planned.trial
        if configuration:
            plan = plan_trial(configuration, planned.items, planned.capabilities)
        spent = sum(t.sent for t in self.trials), sum(t.cost for t in self.trials)
        self.trials.append(trial)
        try:
            self._save(trial)
            expected = expected_texts(planned.items, plan.scenario.scoring.refusal_markers)
            path = self.directory.records_file(trial)
            writer = RecordWriter(
                compressed(path) if plan.scenario.compress else path, self.plan.mask, expected
            )

            accuracy = LiveAccuracy(plan, self.directory.path / planned.setup.golden)

            def save(trial: Trial) -> None:
                if trial.ending:
                    writer.close()  # the records are on disk before the trial says it has ended
                    self._save(trial)
                else:  # a slow disk must not delay a stamp
                    snapshot = msgspec.json.decode(msgspec.json.encode(trial), type=Trial)
                    writer.call(partial(self._save, snapshot))

            async with contextlib.AsyncExitStack() as stack:
                stack.callback(writer.close)
                stack.callback(accuracy.close)
                sink = TrialSink(
                    origin=self._origin,
                    write=writer.write,
                    save=save,
                    show=lambda progress: show(accuracy.add_to(progress)),
                    interrupt=self.interrupt,
                    budget=BudgetLeft.of(plan.scenario.budget).after(*spent),
                    must_hold=must_hold,
                    watch=accuracy.watch,
                )
                # Starting a service may take minutes, so that too can be interrupted.
                starting = stack.enter_async_context(
                    started_service(plan.configuration, self.plan.mask, self._setup_log)
                )
                if started := await run_until(starting, self.interrupt):
                    trial.setup_s = self._setup_log.seconds
                    trial.measures = self._setup_log.measures
                    if plan.scenario.monitor:
                        file = readings_file(self.directory.path, trial)
                        job = MonitorJob(started, self.plan.mask, self._origin, file)
                        await stack.enter_async_context(monitoring(job))
                    await run_trial(replace(plan, configuration=started), trial, sink)
            self._note_if_only_retrieves(trial)
        except TargetUnavailable as error:
            trial.ending, trial.message = "unreachable", str(error)
        except BadInput as error:  # the demo service found its corpus or settings wrong
            trial.ending, trial.message = "unreachable", str(error)
            if not any(earlier.sent for earlier in self.trials):
                raise
        except Exception as error:
            trial.ending, trial.message = "fault", str(error) or type(error).__name__
            raise
        finally:
            trial.ending = trial.ending or "interrupted"
            try:
                self._save(trial)
            except GoldbenchError:
                if trial.ending != "fault":  # the first fault is the one to report
                    raise

    def _note_if_only_retrieves(self, trial: Trial) -> None:
        """Only a callable's replies show that it has no answers to score."""
        setups, retrieved = self.directory.manifest.setups, False
        setup = setups[trial.configuration]
        if not (setup.configuration.scenario.target.callable and trial.sent):
            return
        for record in chain.from_iterable(self.directory.records(trial)):
            reply = record.reply
            if reply.answer or reply.refused or reply.cut_short or reply.tool_calls:
                return
            retrieved |= not reply.error
        if retrieved:
            setups[trial.configuration] = replace(setup, retrieval_only=True)
            self.directory.amend(setups, {})

    def _save(self, trial: Trial) -> None:
        trial.message = trial.message and self.plan.mask(trial.message)
        self.directory.save(trial)
