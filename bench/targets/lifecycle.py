"""What surrounds a trial: the demo service, hooks and readiness before, and teardown after."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from bench.errors import BadInput, TargetUnavailable
from bench.scenario.schema import Configuration
from bench.targets import processes
from bench.targets.hooks import Hooks
from bench.targets.http.calls import collection_id


@asynccontextmanager
async def started_service(configuration: Configuration) -> AsyncIterator[Configuration]:
    """Yields the configuration to connect to. Teardown runs however the trial ends."""
    target, hooks = configuration.scenario.target, Hooks(configuration)
    demo = _start_demo(configuration) if target.kind == "demo" and not target.url else None
    try:
        if demo:
            configuration = hooks.configuration = _with(configuration, url=await _demo_url(demo))
        for number, hook in enumerate(target.setup):
            await hooks.run(f"target.setup.{number}", hook)
        if target.ready_hook:
            await hooks.run("target.ready", target.ready_hook, poll=True)
        if failure := hooks.dead_server():
            raise TargetUnavailable(f"target.setup: {failure}")
        if target.kind == "chroma" and target.collection:
            configuration = _with(configuration, collection=await collection_id(configuration))
        yield configuration
    except BaseException as error:
        for failure in await _to_the_end(_tear_down(hooks, demo)):
            error.add_note(failure)
        raise
    if failures := await _to_the_end(_tear_down(hooks, demo)):
        raise TargetUnavailable(" ".join(failures))


def _with(configuration: Configuration, **changes: Any) -> Configuration:
    scenario = configuration.scenario
    target = replace(scenario.target, **changes)
    return replace(configuration, scenario=replace(scenario, target=target))


def _start_demo(configuration: Configuration) -> processes.Process:
    target = configuration.scenario.target
    settings = msgspec.json.encode(target.params).decode()
    corpus = ["--corpus", target.corpus] if target.corpus else []
    # It exits when its stdin closes, so it outlives no end of ours, not even a kill.
    return processes.start(
        [sys.executable, "-m", "bench.demo", "--settings", settings, *corpus],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


async def _demo_url(demo: processes.Process) -> str:
    assert demo.stdout
    while line := await asyncio.to_thread(demo.stdout.readline):
        if line.startswith(b"listening on "):
            return f"http://127.0.0.1:{int(line.split()[-1])}"
    code = await processes.wait(demo, processes.STOP_PATIENCE)
    if code == BadInput.exit_code:
        raise BadInput("The demo service refused its settings or its corpus, as it says above.")
    raise TargetUnavailable(f"The demo service stopped before it was ready, with code {code}.")


async def _tear_down(hooks: Hooks, demo: processes.Process | None) -> list[str]:
    """Runs every step, and returns the failures."""
    failures = []
    try:
        for number, hook in enumerate(hooks.configuration.scenario.target.teardown):
            try:
                await hooks.run(f"target.teardown.{number}", hook)
            except TargetUnavailable as error:
                failures.append(str(error))
    finally:
        await hooks.stop_servers()
        if demo:
            with demo:  # closes its pipes
                await processes.stop(demo)
    return failures


async def _to_the_end(work: Coroutine[Any, Any, list[str]]) -> list[str]:
    """A cancellation that comes meanwhile is raised once the work is done."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
