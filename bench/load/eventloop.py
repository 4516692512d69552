"""The event loop, and waiting on it by the real clock."""

import asyncio
import ctypes
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from importlib.util import find_spec
from threading import Thread
from typing import Any, TypeVar

from bench.store.reply import now

T = TypeVar("T")


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    if sys.platform != "win32" and find_spec("uvloop"):
        import uvloop

        return uvloop.run(coroutine)
    return asyncio.run(coroutine)


async def sleep_until(moment: float) -> None:
    """Never returns early, as uvloop's timers do. They also spin when set under a millisecond."""
    while (wait := moment - now()) > 0:
        await asyncio.sleep(min(max(wait, 0.001), 3600))


async def run_until(coroutine: Coroutine[Any, Any, T], event: asyncio.Event) -> T | None:
    """The coroutine's result, or None if the event is set first, which cancels the coroutine."""
    if event.is_set():
        coroutine.close()
        return None
    work = asyncio.create_task(coroutine)
    tasks = [work, asyncio.create_task(event.wait())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    return None if work.cancelled() else work.result()


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, but cancelling it raises KeyboardInterrupt in the function.

    A function that is blocked, and so cannot notice, is left behind and does not delay the exit.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    thread = Thread(target=call, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        if not future.done():
            identity = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                identity, ctypes.py_object(KeyboardInterrupt)
            )
            thread.join(2)


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises its first exception as itself, not inside an ExceptionGroup."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
