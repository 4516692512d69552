"""What surrounds a trial: starting the service, its setup and readiness, and its teardown."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from msgspec.structs import replace

from bench.errors import TargetUnavailable
from bench.scenario.mask import Mask
from bench.scenario.schema import Configuration
from bench.targets.auth import SignIn
from bench.targets.hooks import Hooks, SetupLog
from bench.targets.http.calls import call_values
from bench.targets.service import service_of


@asynccontextmanager
async def started_service(
    configuration: Configuration, mask: Mask | None = None, log: SetupLog | None = None
) -> AsyncIterator[Configuration]:
    """Yields the configuration to connect to. Teardown runs however the trial ends.

    `mask` learns each token that the service issues. `log` carries the setup steps' results
    from one trial to the next.
    """
    target = configuration.scenario.target
    service = service_of(target.kind)
    async with AsyncExitStack() as started:
        if service.start and not target.url:
            url = await started.enter_async_context(service.start(target))
            configuration = _with(configuration, url=url)
        sign_in = None
        if target.auth:
            sign_in = SignIn(
                configuration.scenario.target,
                call_values(configuration),
                configuration.folder,
                (mask or Mask.of()).learn,
            )
            started.callback(sign_in.stop)
            configuration = replace(configuration, token=sign_in.token)
        hooks = Hooks(configuration, sign_in)
        try:
            await hooks.set_up(log or SetupLog())
            if sign_in:
                await sign_in.start()
            if service.collection_id and target.collection:
                found = await service.collection_id(configuration)
                configuration = _with(configuration, collection=found)
            yield configuration
        except BaseException as error:
            for failure in await _tear_down(hooks):
                error.add_note(failure)
            raise
        if failures := await _tear_down(hooks):
            raise TargetUnavailable(" ".join(failures))


def _with(configuration: Configuration, **changes: Any) -> Configuration:
    scenario = configuration.scenario
    target = replace(scenario.target, **changes)
    return replace(configuration, scenario=replace(scenario, target=target))


async def _tear_down(hooks: Hooks) -> list[str]:
    """A cancellation that comes meanwhile is raised once the teardown is done."""
    task = asyncio.ensure_future(hooks.tear_down())
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
