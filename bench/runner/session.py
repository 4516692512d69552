"""Runs trials into one run directory, within the budget, until told to stop."""

import asyncio
import contextlib
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from bench.errors import BadInput, GoldbenchError, TargetUnavailable
from bench.load.budget import BudgetLeft
from bench.load.eventloop import run_until
from bench.load.plan import plan_trial
from bench.load.state import TrialSink
from bench.load.trial import run_trial
from bench.runner.plan import Plan
from bench.scenario.condition import Condition
from bench.scenario.schema import Configuration
from bench.store.directory import Manifest, RunDirectory
from bench.store.reply import now
from bench.store.trial import Progress, Trial
from bench.store.writer import RecordWriter
from bench.targets.lifecycle import started_service

_SAME_SIGNAL_S = 0.5  # `timeout` and `make` pass on a signal that the process group also gets


def create_directory(plan: Plan, out: str | Path | None, *, capacity: bool = False) -> RunDirectory:
    manifest = Manifest(
        job="capacity" if capacity else "run",
        started=time.time(),
        setups=[each.setup for each in plan.configurations],
    )
    golden_sets = {name: golden.items for name, golden in plan.golden_sets.items()}
    directory = RunDirectory.create(Path(out or _fresh_path(plan)), manifest, golden_sets)
    _keep_neighbours(plan, directory)
    return directory


def _keep_neighbours(plan: Plan, directory: RunDirectory) -> None:
    found = {}
    for number, planned in enumerate(plan.configurations):
        scenario = planned.configuration.scenario
        if scenario.ann and scenario.ann.truth != "target":
            from bench.runner.exact_neighbours import find_neighbours

            key = scenario.ann, planned.setup.golden, (k := max(scenario.scoring.k, default=1))
            if key not in found:
                found[key] = find_neighbours(scenario.ann, planned.items, k)
            directory.save_neighbours(number, found[key])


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
            writer = RecordWriter(self.directory.records_file(trial), self.plan.mask)
            async with contextlib.AsyncExitStack() as stack:
                stack.callback(writer.close)
                sink = TrialSink(
                    origin=self._origin,
                    write=writer.write,
                    save=self._save,
                    show=show,
                    interrupt=self.interrupt,
                    budget=BudgetLeft.of(plan.scenario.budget).after(*spent),
                    must_hold=must_hold,
                )
                # Starting a service may take minutes, so that too can be interrupted.
                starting = stack.enter_async_context(started_service(plan.configuration))
                if started := await run_until(starting, self.interrupt):
                    await run_trial(replace(plan, configuration=started), trial, sink)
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

    def _save(self, trial: Trial) -> None:
        trial.message = trial.message and self.plan.mask(trial.message)
        self.directory.save(trial)

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM ends the load in good order; a second acts as usual."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        loop = asyncio.get_running_loop()
        heard: list[float] = []

        def restore() -> None:
            for number, handler in earlier.items():
                signal.signal(number, handler)

        def stop(number: int, _: object) -> None:
            heard.append(now())
            if heard[-1] - heard[0] > _SAME_SIGNAL_S:
                restore()
                signal.raise_signal(number)
            loop.call_soon_threadsafe(self.interrupt.set)

        earlier = {
            number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            yield
        finally:
            restore()
