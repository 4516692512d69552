"""From a configuration to a target that can be asked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bench.scenario.schema import Configuration
from bench.scenario.target import Kind
from bench.targets.http.target import HttpTarget
from bench.targets.service import service_of
from bench.targets.target import Client, Target


def client_of(configuration: Configuration) -> type[Client]:
    return service_of(configuration.scenario.target.kind).client or HttpTarget


def speaks_http(kind: Kind) -> bool:
    """Whether its `url` has a host for hooks' paths, and its exchanges can be transcribed."""
    return issubclass(service_of(kind).client or HttpTarget, HttpTarget)


@asynccontextmanager
async def connect(configuration: Configuration) -> AsyncIterator[Target]:
    """Takes the configuration that `started_service` gave."""
    client = client_of(configuration)(configuration)
    try:
        yield client
    finally:
        await client.close()
