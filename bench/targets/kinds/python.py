"""A Python callable as the target: sync or async, returning its answer or yielding it."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from bench.errors import BadSetting, describe_error
from bench.scenario.callables import load_function
from bench.scenario.schema import Configuration
from bench.scenario.target import CacheControl, ReplySelectors, Signal, TargetSettings
from bench.store.reply import Reply, now
from bench.targets.errors import error_message
from bench.targets.http.calls import reset_cache
from bench.targets.kept import TurnKeeper
from bench.targets.kinds import openai
from bench.targets.parse.builder import ReplyBuilder
from bench.targets.parse.search_result import SearchResults
from bench.targets.parse.spec import ReplySpec
from bench.targets.python.caller import Caller, plain, status_fault
from bench.targets.python.keywords import asked_for, check_call
from bench.targets.python.session import SessionFunctions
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


def _conversation_keywords(function: Any, builder: RequestBuilder) -> dict[str, bool]:
    offered = {"history", "messages", "session", *builder.kept_names}
    return asked_for(function, offered - builder.target.params.keys(), skip=1)


class PythonTarget:
    def __init__(self, configuration: Configuration) -> None:
        target, function = configuration.scenario.target, _load(configuration)
        self._configuration = configuration
        self._caller = Caller(function, target.timeout)
        self._builder = RequestBuilder(configuration.scenario, configuration.token)
        self._spec = ReplySpec(target)
        selectors = target.reply or ReplySelectors()
        self._search_spec = ReplySpec(replace(target, reply=replace(selectors, answer="")))
        self._results = SearchResults(measures_ann=bool(configuration.scenario.ann))
        self._answers = bool(selectors.answer)  # once it has answered, it must always do so
        self._asked_for = _conversation_keywords(function, self._builder)
        self._keeper = TurnKeeper(target) if target.session else None
        self._steps = None
        if target.session and (target.session.open or target.session.close):
            self._steps = SessionFunctions(self._builder, configuration.folder)
        self.sessions: Sessions | None = self._steps

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        function, builder = _load(configuration), RequestBuilder(configuration.scenario)
        usual, asked = builder.template(False), _conversation_keywords(function, builder)
        for template in (usual, builder.template(False, True, True)):
            how = "the question, then `params` as keywords"
            check_call(_KEY, function, how, 1, [*asked, *(template.body or ())])
        if builder.target.session:
            SessionFunctions(builder, configuration.folder)
        if _yields(function) or "stream" in usual.names():
            return {False, True}
        if configuration.scenario.stream:
            raise BadSetting(
                "stream",
                "the callable returns its answer whole. Make it a generator, or set stream: false.",
            )
        return {False}

    def prepare(self, question: Question) -> None:
        if question.item:
            self._results.expect(question.item)

    async def reset(self) -> None:
        await reset_cache(self._configuration)

    async def close(self) -> None:
        self._caller.close()
        if self._steps:
            self._steps.stop()

    async def ask(self, question: Question) -> Reply:
        try:
            keywords = self._keywords(question)
        except KeyError as error:
            return Reply(sent=now(), end=now(), error="generator", detail=f"no item field {error}")
        output = await self._caller.call((question.text,), keywords)
        spec, pieces = self._spec, output.pieces[:]
        if len(pieces) == 1 and not self._answers:
            self.prepare(question)
            with suppress(Exception):  # `_take` reports a value that cannot be read
                if result := self._results.read(plain(pieces[0][1]), question.item):
                    spec, pieces = self._search_spec, [(pieces[0][0], result)]
        builder = ReplyBuilder(spec, output.sent, question.expects_tools)
        yields_text = any(isinstance(piece, str) for _, piece in pieces)
        for stamp, piece in pieces:
            builder.stamp = stamp
            _take(builder, piece, answer_is_whole=yields_text)
        if output.fault and not builder.fault:
            builder.fault, builder.reply.status = output.fault, output.status
        reply = builder.finish(output.end, question.stream)
        self._answers |= bool(reply.answer)
        if self._keeper:
            self._keeper.after(question, reply, builder.kept)
        return reply

    def _keywords(self, question: Question) -> dict[str, Any]:
        """Outside a conversation, a parameter that has a default keeps it."""
        params = {
            name: "{{" + name + "}}"
            for name, required in self._asked_for.items()
            if required or question.session
        }
        params |= self._builder.template_for(question).body or {}
        keywords: dict[str, Any] = {}
        if params:
            keywords = fill(params, self._builder.values(question, str(uuid4())))
        return keywords


def _take(builder: ReplyBuilder, piece: Any, answer_is_whole: bool) -> None:
    try:
        value = plain(piece)
        if type(value) is dict:
            _take_status(builder, value)
            builder.take_document(builder.stamp, value, answer_is_whole)
        else:
            builder.source = value
            builder.take_text(value)
    except RecursionError:
        builder.source = None
        builder.fail("too_large", "the returned value is nested too deeply")
    except Exception as error:
        builder.fail("malformed", f"cannot read the returned value: {describe_error(error)}")


def _take_status(builder: ReplyBuilder, document: dict[str, Any]) -> None:
    """Beside an answer and no error, `status` is the callable's own business."""
    status, error = document.get("status") or document.get("status_code"), document.get("error")
    if status and not builder.fault and (error or not document.get("answer")):
        builder.fault = status_fault(status, error_message(error or document))
        builder.reply.status = status if builder.fault else None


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
