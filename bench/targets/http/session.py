"""The HTTP calls that open and close a conversation on the service."""

from typing import Any
from uuid import uuid4

from yarl import URL

from bench.scenario.target import Call, SessionStep
from bench.store.reply import Reply, now
from bench.targets.http.calls import CallFailed, call_template, origin_of, send_request
from bench.targets.http.pool import ConnectionPool
from bench.targets.kept import failed_open, without_secrets
from bench.targets.parse.keep import Keep
from bench.targets.request import RequestBuilder, Template
from bench.targets.target import Question
from bench.targets.templates import names_in


class SessionCalls:
    def __init__(self, builder: RequestBuilder, pools: dict[URL, ConnectionPool]) -> None:
        """`pools` gains one for each other host. Its owner closes them."""
        assert builder.target.session
        self._builder, session = builder, builder.target.session
        self._open, self._close = (
            _Step(step, builder, pools) if step and step.url else None
            for step in (session.open, session.close)
        )
        self._keep = Keep(session.open)

    async def open(self, question: Question) -> Reply | None:
        if self._open is None:
            return None
        assert question.session
        sent = now()
        try:
            document = await self._open.send(self._builder.values(question, str(uuid4())))
        except CallFailed as error:
            status = error.status if error.status >= 300 else None
            return failed_open(sent, (error.kind, str(error)), status)
        self._keep.from_document(document, question.session.kept)
        fault = self._keep.lacking(question.session.kept, document)
        return fault and failed_open(sent, fault)

    async def close(self, question: Question) -> str | None:
        if self._close is None:
            return None
        assert question.session
        values = self._builder.values(question, str(uuid4()))
        if any(values.get(name) is None for name in self._close.names):
            return None  # the service never said which conversation it had begun
        try:
            await self._close.send(values)
        except CallFailed as error:
            return without_secrets(str(error), question.session.kept)
        return None


class _Step:
    """It shares the load's connections, as a user's client would."""

    def __init__(
        self, step: SessionStep, builder: RequestBuilder, pools: dict[URL, ConnectionPool]
    ) -> None:
        self._target = target = builder.target
        self._call = Call(step.url or "", step.method, step.headers, step.body)
        self.names = set(names_in([step.url, step.headers, step.body]))
        origin = origin_of(
            call_template(target, self._call, builder.settings).url, builder.settings
        )
        if origin not in pools:
            pools[origin] = ConnectionPool(origin, target, target.timeout)
        self._pool = pools[origin]
        self._template: Template | None = None

    async def send(self, values: dict[str, Any]) -> Any:
        if self._template is None:  # it takes those of the target's headers that it can fill
            known = {name: value for name, value in values.items() if value is not None}
            self._template = call_template(self._target, self._call, known)
        try:
            request = self._template.render(values)
        except KeyError as error:
            raise CallFailed(f"this question has no field {error}", 0, "generator") from None
        return (await send_request(self._pool, request, self._target, self._call))[0]
