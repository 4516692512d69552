"""The event loop, and waiting on it by the real clock."""

import asyncio
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from bench.store.reply import now

T = TypeVar("T")


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    if sys.platform != "win32" and find_spec("uvloop"):
        import uvloop

        return uvloop.run(coroutine)
    return asyncio.run(coroutine)


async def sleep_until(moment: float) -> None:
    """Never returns early. uvloop's timers often do, and spin when set under a millisecond."""
    while (wait := moment - now()) > 0:
        await asyncio.sleep(max(wait, 0.001))


@contextmanager
def ungrouped() -> Iterator[None]:
    """Lets a task group's first fault rise as itself."""
    try:
        yield
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
