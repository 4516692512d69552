"""Runs a function of any form within a timeout: sync or async, returning or yielding."""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any

import msgspec

from bench.errors import describe_error
from bench.store.reply import ErrorKind, now
from bench.targets.errors import RequestError, status_kind
from bench.targets.http.transport import MAX_REPLY, TOO_LARGE


class Caller:
    def __init__(self, function: Callable[..., Any], timeout: float) -> None:
        self._function, self._timeout = function, timeout
        self._is_async = any(
            test(function) or test(type(function).__call__)
            for test in (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        )
        self._threads = _Threads()

    async def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> "Output":
        """A failure is in the output, never raised."""
        output = Output()
        try:
            async with asyncio.timeout(self._timeout + 0.002) as limit:
                await self._run(partial(self._function, *arguments, **keywords), output)
        except _NoThread:
            output.fail("generator", "this machine cannot start another thread")
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if not limit.expired():
                output.raised(error)
        finally:
            output.wanted = False
        output.end = output.end or now()
        # An async callable that blocks the loop cannot be interrupted, only found late.
        if limit.expired() or output.end - output.sent > self._timeout:
            output.fault = ("timeout", f"no complete answer within {self._timeout:g} s")
            output.status = None
        return output

    def close(self) -> None:
        self._threads.close()

    async def _run(self, call: Callable[[], Any], output: "Output") -> None:
        if self._is_async:
            result = call()
        elif (result := await self._threads.run(partial(output.collect, call))) is None:
            return
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            try:
                async for piece in result:
                    if not output.add(piece):
                        break
            finally:
                if inspect.isasyncgen(result):
                    await result.aclose()
        elif isinstance(result, Iterator):
            await self._threads.run(partial(output.collect, lambda: result))
        else:
            output.add(result)


class Output:
    """What one call gave, stamped on the thread that it ran on."""

    def __init__(self) -> None:
        self.pieces: list[tuple[float, Any]] = []
        self.sent, self.end = now(), 0.0
        self.status: int | None = None
        self.fault: RequestError | None = None
        self.wanted = True
        self._room = MAX_REPLY

    def add(self, piece: Any) -> bool:
        """Returns whether to go on."""
        size = len(piece) if isinstance(piece, str) else 1000
        self._room -= size + 100  # roughly the bytes that keeping it takes
        if self._room < 0:
            self.fail(*TOO_LARGE)
        elif self.wanted:
            self.pieces.append((now(), piece))
        return self.wanted and not self.fault

    def fail(self, kind: ErrorKind, detail: str) -> None:
        self.fault = self.fault or (kind, detail)

    def raised(self, error: BaseException) -> None:
        words = describe_error(error)
        for status in _statuses(error):
            if not self.fault and (fault := status_fault(status, words)):
                self.fault, self.status = fault, int(status)
        self.fail("service_error", words)

    def collect(self, call: Callable[[], Any]) -> Any:
        """Runs sync code to its end. Returns its result only if that is for the loop to run."""
        try:
            result = call()
            if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
                return result
            for piece in result if isinstance(result, Iterator) else (result,):
                if not self.add(piece):
                    break
        except BaseException as error:
            self.raised(error)
        self.end = self.end or now()
        return None


class _NoThread(Exception):
    pass


class _Threads:
    """A thread for each call in flight. They are daemons, so a hung call cannot hang the exit."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Any]] = []
        self._closed = False

    def run(self, job: Callable[[], Any]) -> "asyncio.Future[Any]":
        future = asyncio.get_running_loop().create_future()
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = SimpleQueue()
            try:
                threading.Thread(target=self._work, args=(inbox,), daemon=True).start()
            except RuntimeError:
                raise _NoThread from None
        inbox.put((job, future))
        return future

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().put(None)

    def _work(self, inbox: "SimpleQueue[Any]") -> None:
        for job, future in iter(inbox.get, None):
            result = job()
            self._idle.append(inbox)
            with contextlib.suppress(RuntimeError):  # the loop has closed
                future.get_loop().call_soon_threadsafe(_settle, future, result)
            if self._closed:
                return


def _settle(future: "asyncio.Future[Any]", result: Any) -> None:
    if not future.done():
        future.set_result(result)


def status_fault(status: Any, words: str) -> RequestError | None:
    """The error that an HTTP target would have for this status. None if it is no error status."""
    if not (isinstance(status, int) and 400 <= status < 600):
        return None
    return status_kind(status), f"HTTP {status:d}: {words}"


def _statuses(error: BaseException) -> Iterator[Any]:
    """Where the exceptions of the usual HTTP clients and servers hold one."""
    for holder in (error, getattr(error, "response", None)):
        yield from (getattr(holder, name, None) for name in ("status_code", "status"))


def plain(value: Any) -> Any:
    """As JSON would hold it, from tuples, arrays, dataclasses and models too."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    if isinstance(value, str):
        return "".join(value)
    # Any other object is left out: its repr is not an answer.
    return plain(msgspec.to_builtins(value, enc_hook=lambda _: None))
