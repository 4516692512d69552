"""Gives each conversation its session, and sees that what a service opened for it is closed."""

import asyncio
from contextlib import suppress
from uuid import uuid4

from msgspec.structs import replace

from bench.load.ask import Ask
from bench.load.recorder import Recorder
from bench.store.reply import Reply, now
from bench.targets.target import Question, Session, Sessions

CLOSING_AT_ONCE = 16
INTERRUPTED_PATIENCE = 2.0  # seconds for closing, once the trial has been abandoned


def with_session(ask: Ask) -> Ask:
    if ask.question.session:  # a canary's code comes from its session
        return ask
    return replace(ask, question=replace(ask.question, session=Session(str(uuid4()))))


class OpenSessions:
    def __init__(self, sessions: Sessions, recorder: Recorder) -> None:
        self._sessions, self._recorder = sessions, recorder
        self._open: dict[int, Question] = {}  # by the identity of its session

    async def open(self, question: Question) -> Reply | float:
        """The seconds that it took, or the failure."""
        began = now()
        if failure := await self._sessions.open(question):
            return failure
        self._open[id(question.session)] = question
        return now() - began

    async def close(self, question: Question) -> None:
        is_open = self._open.pop(id(question.session), None)
        if is_open and (why := await self._sessions.close(question)):
            self._recorder.update.unclosed.append(why)

    async def close_rest(self) -> None:
        """Those of the conversations that the load's end cut off."""
        rest, task = iter(list(self._open.values())), asyncio.current_task()

        async def close_some() -> None:
            for question in rest:
                await self.close(question)

        with suppress(TimeoutError):
            async with asyncio.timeout(
                INTERRUPTED_PATIENCE if task and task.cancelling() else None
            ):
                await asyncio.gather(*(close_some() for _ in range(CLOSING_AT_ONCE)))
