"""From a configuration to a target that can be asked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bench.scenario.schema import Configuration
from bench.targets.checks import check_target
from bench.targets.http.target import HttpTarget
from bench.targets.python import PythonTarget
from bench.targets.target import Target

__all__ = ["check_target", "connect"]


@asynccontextmanager
async def connect(configuration: Configuration) -> AsyncIterator[Target]:
    """Takes the configuration that `provide` gave. It starts nothing and sends nothing."""
    if configuration.scenario.target.kind == "python":
        function = PythonTarget(configuration)
        try:
            yield function
        finally:
            function.close()
    else:
        service = HttpTarget(configuration)
        try:
            yield service
        finally:
            await service.pool.close()
