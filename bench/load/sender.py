"""The one send path: every request of every loop and phase is admitted, sent and recorded here."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from math import inf
from typing import Any

from msgspec.structs import replace

from bench.golden.synthetic import Prompts
from bench.load.ask import Ask
from bench.load.budget import BudgetLeft
from bench.load.health import HealthMonitor
from bench.load.recorder import Recorder, Stop
from bench.load.sessions import OpenSessions, with_session
from bench.scenario.prices import Prices
from bench.store.reply import Reply, now
from bench.targets.target import Target
from bench.text.language import _

FAILURE_PAUSE = 0.1  # seconds


class Sender:
    def __init__(self, target: Target, recorder: Recorder, prices: Prices | None) -> None:
        self.target, self.recorder, self._prices = target, recorder, prices
        self.monitor = HealthMonitor()
        self.closed_at: float | None = None
        self.prompts: Prompts | None = None  # writes the text of each synthetic question
        self._sessions = OpenSessions(target.sessions, recorder) if target.sessions else None
        self._budget = BudgetLeft()
        self._sent_any = self._answered = False
        self._waiting: set[asyncio.Task[Any]] = set()

    def admit(self) -> bool:
        """Whether one more request may be sent. If so, it is counted, and `send` must follow."""
        if self.closed_at is not None:
            return False
        budget = self._budget
        if budget.requests < 1 or budget.cost <= 0:
            key = "budget.requests" if budget.requests < 1 else "budget.cost"
            self.close(Stop("budget", _("{key} is spent. Raise it, or plan less load.", key=key)))
            return False
        budget.requests -= 1
        self.recorder.update.sent += 1
        self.recorder.in_flight += 1
        return True

    async def send(
        self, ask: Ask, span: int = 0, due: float | None = None, user: int | None = None
    ) -> tuple[Reply, Ask | None]:
        """The reply, and the conversation's next turn. The caller sends that, or calls `drop`."""
        first, self._sent_any = not self._sent_any, True
        if self.prompts and (item := ask.question.item):
            ask = replace(ask, question=replace(ask.question, text=self.prompts.write(item)))
        sessions, reply, open_ms = self._sessions, None, None
        if ask.turns > 1 or sessions:
            ask = with_session(ask)
        if sessions and ask.turn == 1:
            opened = await sessions.open(ask.question)
            if isinstance(opened, Reply):
                reply = opened
            else:  # timed apart, so the turn is due that much later
                open_ms, due = opened * 1000, None if due is None else due + opened
        reply = reply or await self.target.ask(ask.question)
        self.recorder.in_flight -= 1
        self.recorder.record(ask, reply, span, due, user, open_ms)
        if self._prices:
            self._charge(reply, self._prices)
        if reply.error is None:
            self._answered = True
        elif first and not self._answered and (why := _why_unreachable(reply)):
            self.close(Stop("unreachable", why))
        if ask.later and reply.error is None:
            return reply, ask.next_turn(reply.answer)
        if sessions:
            await sessions.close(ask.question)
        return reply, None

    async def drop(self, followup: Ask) -> None:
        """Ends a conversation whose next turn will not be asked."""
        if self._sessions:
            await self._sessions.close(followup.question)

    def _charge(self, reply: Reply, prices: Prices) -> None:
        cost = reply.cost(prices)
        if cost is not None:
            self.recorder.update.cost += cost
            self._budget.cost -= cost
        elif reply.error is None and self._budget.cost < inf:
            message = _(
                "the service gave no token usage, so budget.cost cannot be kept. Use "
                "budget.requests, or point target.reply's input_tokens and output_tokens at it."
            )
            self.close(Stop("budget", message))

    def close(self, stop: Stop | None = None) -> None:
        """Sends no more. Requests in flight go on; tasks that were waiting to send are ended."""
        if self.closed_at is None:
            self.closed_at = now()
            self.monitor.stop_sending()
            for task in self._waiting:
                task.cancel()
        if stop:
            self.recorder.update.stop = stop
            self.recorder.flush()

    async def wait_or_stop(self, wait: Callable[..., Awaitable[object]], *arguments: Any) -> None:
        """Waits to send, unless the sender closes first, which ends the calling task."""
        task = asyncio.current_task()
        if self.closed_at is not None or task is None:
            return
        self._waiting.add(task)
        try:
            await wait(*arguments)
        finally:
            self._waiting.discard(task)

    @asynccontextmanager
    async def sending(self, budget: BudgetLeft) -> AsyncIterator[None]:
        """Opens the sender for one step or phase, and reports its last update afterwards."""
        recorder = self.recorder
        self._budget, self.closed_at = budget, None
        try:
            with self.monitor.ticking(recorder):
                yield
        finally:
            self.close()
            recorder.in_flight = 0
            recorder.update.closed_at = (self.closed_at or now()) - recorder.origin
            recorder.update.health = self.monitor.health(recorder.worker, recorder.origin)
            try:
                if self._sessions:
                    await self._sessions.close_rest()
            finally:
                recorder.flush()


def pause_after(reply: Reply) -> float:
    """How long a user waits before asking again, so that instant failures do not multiply."""
    if reply.error is None or reply.error == "timeout":
        return 0.0
    turned_away = reply.error == "connect" or reply.status in (401, 403, 429, 503)
    return FAILURE_PAUSE if turned_away or reply.end - reply.sent < FAILURE_PAUSE else 0.0


def _why_unreachable(reply: Reply) -> str | None:
    """Whether a failed first request shows that every later one would fail too."""
    if reply.error in ("connect", "not_kept"):
        return _("the first request failed: {detail}", detail=reply.detail)
    if reply.status == 404:
        advice = _("the first request got HTTP 404; check target.url and the model.")
    elif reply.status in (401, 403):
        advice = _(
            "the first request got HTTP {status:d}; check the key and its rights.",
            status=reply.status,
        )
    else:
        return None
    words = (reply.detail or "").removeprefix(f"HTTP {reply.status}").lstrip(": ")
    return f"{advice} {words}".strip()
