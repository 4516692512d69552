"""A Python callable as the target: sync or async, returning its answer or yielding it."""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

import msgspec

from bench.errors import BadSetting, describe_error
from bench.scenario.callables import load_function
from bench.scenario.schema import Configuration
from bench.scenario.target import CacheControl, ReplySelectors, Signal, TargetSettings
from bench.store.reply import ErrorKind, Reply, now
from bench.targets.errors import RequestError
from bench.targets.http.calls import reset_cache
from bench.targets.http.transport import MAX_REPLY, TOO_LARGE
from bench.targets.kinds import openai
from bench.targets.parse.builder import ReplyBuilder
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import RequestBuilder
from bench.targets.service import Service
from bench.targets.target import Question, Sessions
from bench.targets.templates import fill

_KEY = "target.callable"


def _load(configuration: Configuration) -> Callable[..., Any]:
    return load_function(_KEY, configuration.scenario.target.callable or "", configuration.folder)


def _yields(function: Any) -> bool:
    """Whether it is a generator, or wraps one, or is an object whose `__call__` is one."""
    forms = (function, inspect.unwrap(function), type(function).__call__)
    return any(inspect.isgeneratorfunction(f) or inspect.isasyncgenfunction(f) for f in forms)


class PythonTarget:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self.sessions: Sessions | None = None
        self._timeout = configuration.scenario.target.timeout
        self._function = function = _load(configuration)
        self._is_async = any(
            test(function) or test(type(function).__call__)
            for test in (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        )
        self._builder = RequestBuilder(configuration.scenario, configuration.token)
        self._spec = ReplySpec(configuration.scenario.target)
        self._threads = _Threads()

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        function, builder = _load(configuration), RequestBuilder(configuration.scenario)
        plain = builder.template(False)
        try:
            for template in (plain, builder.template(False, True, True)):
                inspect.signature(function).bind("question", **(template.body or {}))
        except TypeError as error:
            raise BadSetting(
                _KEY,
                f"is called with the question, then `params` as keywords, and cannot be: {error}.",
            ) from None
        except ValueError:
            pass  # a function written in C may have no signature to check
        if _yields(function) or "stream" in plain.names():
            return {False, True}
        if configuration.scenario.stream:
            raise BadSetting(
                "stream",
                "the callable returns its answer whole. Make it a generator, or set stream: false.",
            )
        return {False}

    def prepare(self, question: Question) -> None:
        """There is nothing to encode."""

    async def reset(self) -> None:
        await reset_cache(self._configuration)

    async def close(self) -> None:
        self._threads.close()

    async def ask(self, question: Question) -> Reply:
        params = self._builder.template_for(question).body
        try:
            keywords = fill(params, self._builder.values(question, str(uuid4()))) if params else {}
        except KeyError as error:
            return Reply(sent=now(), end=now(), error="generator", detail=f"no item field {error}")
        builder, output = ReplyBuilder(self._spec, now(), question.expects_tools), _Output()
        try:
            async with asyncio.timeout(self._timeout + 0.002) as limit:
                await self._run(partial(self._function, question.text, **keywords), output)
        except _NoThread:
            output.fail("generator", "this machine cannot start another thread")
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if not limit.expired():
                output.fail("service_error", describe_error(error))
        finally:
            output.wanted = False
        end = output.end or now()
        pieces = output.pieces[:]
        yields_text = any(isinstance(piece, str) for _, piece in pieces)
        for stamp, piece in pieces:
            builder.stamp = stamp
            _take(builder, piece, answer_is_whole=yields_text)
        # An async callable that blocks the loop cannot be interrupted, only found late.
        if limit.expired() or end - builder.reply.sent > self._timeout:
            builder.fail("timeout", f"no complete answer within {self._timeout:g} s")
        if output.fault:
            builder.fail(*output.fault)
        return builder.finish(end, question.stream)

    async def _run(self, call: Callable[[], Any], output: "_Output") -> None:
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


class _Output:
    """What one call gave, stamped on the thread that it ran on."""

    def __init__(self) -> None:
        self.pieces: list[tuple[float, Any]] = []
        self.end: float | None = None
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
            self.fail("service_error", describe_error(error))
        self.end = now()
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


def _take(builder: ReplyBuilder, piece: Any, answer_is_whole: bool) -> None:
    try:
        value = _plain(piece)
        if type(value) is dict:
            builder.take_document(builder.stamp, value, answer_is_whole)
        else:
            builder.source = value
            builder.take_text(value)
    except RecursionError:
        builder.source = None
        builder.fail("too_large", "the returned value is nested too deeply")
    except Exception as error:
        builder.fail("malformed", f"cannot read the returned value: {describe_error(error)}")


def _plain(value: Any) -> Any:
    """As JSON would hold it, from tuples, arrays, dataclasses and models too."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return _plain(getattr(value, method)())
    if isinstance(value, str):
        return "".join(value)
    # Any other object is left out: its repr is not an answer.
    return _plain(msgspec.to_builtins(value, enc_hook=lambda _: None))


# A callable's dict has the names of `reply`; its contexts are texts, or {id, text, score}.
_RETURNED = {name: name for name in ReplySelectors.__struct_fields__} | {
    "contexts": "contexts[].text || contexts",
    "context_ids": "not_null(context_ids, contexts[].id)",
    "context_scores": "context_scores || contexts[].score",
    "input_tokens": "input_tokens || usage.input_tokens",
    "output_tokens": "output_tokens || usage.output_tokens",
    "cached_tokens": "cached_tokens || usage.cached_tokens",
    "reasoning_tokens": "reasoning_tokens || usage.reasoning_tokens",
}

SERVICE = Service(
    defaults=TargetSettings(
        kind="python",
        reply=ReplySelectors(**_RETURNED),
        cache=CacheControl(hit=Signal(field="cache_hit")),
    ),
    stop_reasons=openai.STOP_REASONS,
    own_keys=("callable",),
    unused_keys=(
        "url",
        "path",
        "stream_path",
        "model",
        "method",
        "headers",
        "body",
        "events",
        "traceparent",
    ),
    client=PythonTarget,
    in_process=True,
)
