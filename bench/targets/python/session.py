"""The functions that open and close a conversation of a Python target."""

from typing import Any
from uuid import uuid4

from bench.errors import BadSetting, describe_error
from bench.scenario.callables import load_function
from bench.scenario.target import SessionStep
from bench.store.reply import Reply
from bench.targets.errors import redactor
from bench.targets.kept import failed_open
from bench.targets.parse.keep import Keep
from bench.targets.python.caller import Caller, Output, plain
from bench.targets.python.keywords import asked_for, check_call
from bench.targets.request import RequestBuilder
from bench.targets.target import Question
from bench.targets.templates import fill


class SessionFunctions:
    def __init__(self, builder: RequestBuilder, folder: str) -> None:
        """Raises BadSetting for a function that cannot be imported or called."""
        session = builder.target.session
        assert session
        self._open = _Step("open", session.open, builder, folder) if session.open else None
        self._close = _Step("close", session.close, builder, folder) if session.close else None
        self._keep = Keep(session.open)
        self._redact = redactor(builder.target)

    async def open(self, question: Question) -> Reply | None:
        if self._open is None:
            return None
        assert question.session
        output, kept = await self._open.call(question), question.session.kept
        if output.fault:
            kind, detail = output.fault
            return failed_open(output.sent, (kind, self._redact(detail)), output.status)
        result = output.pieces[0][1] if output.pieces else None
        if not self._keep.selectors:
            if result is not None:
                kept["session"] = result
            return None
        try:
            document = plain(result)
        except Exception as error:
            why = f"cannot read the returned value: {describe_error(error)}"
            return failed_open(output.sent, ("malformed", self._redact(why)))
        self._keep.from_document(document, kept)
        fault = self._keep.lacking(kept, document)
        return fault and failed_open(output.sent, fault)

    async def close(self, question: Question) -> str | None:
        fault = (await self._close.call(question)).fault if self._close else None
        return self._redact(fault[1]) if fault else None

    def stop(self) -> None:
        for step in filter(None, (self._open, self._close)):
            step.caller.close()


class _Step:
    def __init__(self, name: str, step: SessionStep, builder: RequestBuilder, folder: str) -> None:
        key = f"target.session.{name}"
        if not isinstance(step.body, dict | None):
            raise BadSetting(f"{key}.body", "must be a mapping of the function's keywords.")
        function = load_function(f"{key}.callable", step.callable or "", folder)
        kept = builder.kept_names if name == "close" else []
        asked = asked_for(function, ["session", *kept], skip=0)
        self._keywords: dict[str, Any] = {each: "{{" + each + "}}" for each in asked}
        self._keywords |= step.body or {}
        how = "`session`, the kept values and `body` as keywords"
        check_call(f"{key}.callable", function, how, 0, self._keywords)
        self._builder, self.caller = builder, Caller(function, builder.target.timeout)

    async def call(self, question: Question) -> Output:
        try:
            keywords = fill(self._keywords, self._builder.values(question, str(uuid4())))
        except KeyError as error:
            output = Output()
            output.fail("generator", f"no item field {error}")
            return output
        return await self.caller.call((), keywords)
