"""A client for a chat model that works for us. Nothing here is timed, so it may wait and retry."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from asyncio_throttle import Throttler  # type: ignore[attr-defined]

from bench.errors import TargetUnavailable
from bench.scenario.mask import Mask
from bench.scenario.scoring import Endpoint
from bench.scenario.target import Network, TargetSettings
from bench.scoring.judge.response import ChatFailure, ChatReader, Messages
from bench.store.reply import Reply
from bench.targets.auth import SignIn, SignInRefused
from bench.targets.http.network import http_url
from bench.targets.http.pool import ConnectionPool
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import Request, Template, endpoint
from bench.targets.service import with_defaults

FIRST_PAUSE = 0.5  # seconds; it doubles with each try
MAX_PAUSE = 15.0
MAX_RETRY_AFTER = 60.0
RATE_LIMIT_PATIENCE = 150.0  # seconds of nothing but 429s; most limits are for a minute
GIVE_UP_AFTER = 10  # failures in a row
GIVE_UP_FOR = 600.0


def as_target(settings: Endpoint) -> TargetSettings:
    shared = ("url", "headers", "params", "timeout", *Network.__struct_fields__)
    given = {name: getattr(settings, name) for name in shared}
    return TargetSettings(kind="openai", path="/chat/completions", **given)


class Chat:
    def __init__(
        self,
        settings: Endpoint,
        max_requests: int | None = None,
        rate_limit_patience: float | None = None,
        folder: str = ".",
    ) -> None:
        self._settings, self._max_requests = settings, max_requests
        self._patience = rate_limit_patience or RATE_LIMIT_PATIENCE
        self.calls = 0
        self.tokens = Reply(input_tokens=0, output_tokens=0)  # the sums over all replies
        target = as_target(settings)
        self._headers = with_defaults(target).headers
        self._url, self._spec = endpoint(target, stream=False), ReplySpec(target)
        self._mask = Mask.of(endpoint=settings)
        self._sign_in = settings.auth and SignIn(
            target, {}, folder, self._mask.learn, "scoring.judge"
        )
        # One request for each short period: a longer period would let a burst through.
        period = 1 / settings.rate
        self._throttler = Throttler(1, period, retry_interval=min(max(period / 20, 0.001), 0.05))
        self._defaults: dict[str, Any] = {"temperature": 0}
        self._answered = False
        self._failures = 0
        self._gave_up: tuple[float, str] | None = None  # until when, and why
        self._limited_since: float | None = None
        self._resume_at = 0.0  # after a 429, every request waits for this

    @property
    def gave_up(self) -> bool:
        return self._gave_up is not None

    def ask_all(
        self,
        conversations: Sequence[Messages],
        on_reply: Callable[[int, str], None] | None = None,
    ) -> list[str | ChatFailure]:
        """The reply to each conversation, in order. Call it where no event loop is running."""
        return asyncio.run(self.ask(conversations, on_reply)) if conversations else []

    async def ask(
        self,
        conversations: Sequence[Messages],
        on_reply: Callable[[int, str], None] | None = None,
    ) -> list[str | ChatFailure]:
        replies: dict[int, str | ChatFailure] = {}
        waiting = iter(enumerate(conversations))
        turn = asyncio.Lock()  # the throttler polls, so only one task waits on it
        settings = self._settings
        url = http_url(self._url, "scoring.judge.url")
        pool = ConnectionPool(url, settings, settings.timeout, "scoring.judge")

        async def work(only_one: bool = False) -> None:
            for index, messages in waiting:
                try:
                    reply = replies[index] = await self._ask(pool, turn, messages)
                except ChatFailure as failure:
                    replies[index] = failure
                else:
                    if on_reply:
                        on_reply(index, reply)
                if only_one:
                    return

        try:
            if not self._answered:  # the first request finds out what the server accepts
                await work(only_one=True)
            await asyncio.gather(*(work() for _ in range(settings.concurrency)))
        finally:
            await pool.close()
        return [replies[index] for index in range(len(conversations))]

    async def _ask(self, pool: ConnectionPool, turn: asyncio.Lock, messages: Messages) -> str:
        retries, defaults = 0, self._defaults
        while True:
            async with turn:
                await self._wait_for_turn()
                await self._refresh_token()
            try:
                text = await self._send(pool, messages, defaults)
            except ChatFailure as failure:
                may_be_temperature = defaults and "temperature" not in self._settings.params
                if failure.kind == "rejected" and may_be_temperature and not self._answered:
                    defaults = {}  # reasoning models refuse any temperature but their own
                elif failure.kind == "rate_limited":
                    self._slow_down(failure)
                elif failure.kind in ("passing", "timeout") and retries < self._settings.retries:
                    if failure.kind == "timeout":  # each try counts, because each one is slow
                        self._count(failure)
                    pause = min(FIRST_PAUSE * 2**retries, MAX_PAUSE)
                    await asyncio.sleep(max(pause, min(failure.retry_after, MAX_RETRY_AFTER)))
                    retries += 1
                else:
                    self._count(failure)
                    raise
            else:
                self._defaults, self._answered = defaults, True
                self._failures, self._gave_up, self._limited_since = 0, None, None
                return text

    async def _wait_for_turn(self) -> None:
        """Raises ChatFailure if no more may be sent."""
        while (pause := self._resume_at - monotonic()) > 0:
            await asyncio.sleep(pause)
        if self._gave_up and monotonic() < self._gave_up[0]:
            raise ChatFailure(f"not asked, after earlier requests failed ({self._gave_up[1]})")
        if self._max_requests is not None and self.calls >= self._max_requests:
            raise ChatFailure(f"not asked, as max_requests ({self._max_requests}) was reached")
        async with self._throttler:
            self.calls += 1

    async def _refresh_token(self) -> None:
        try:
            if self._sign_in:
                await self._sign_in.refresh()
        except TargetUnavailable as error:
            failure = ChatFailure(
                str(error), "lasting" if type(error) is SignInRefused else "other"
            )
            self._count(failure)
            raise failure from None

    def _slow_down(self, failure: ChatFailure) -> None:
        """Holds back every request, for as long again as the limit has lasted so far."""
        moment = monotonic()
        self._limited_since = self._limited_since or moment
        lasted = moment - self._limited_since
        if lasted > self._patience:
            self._gave_up, self._limited_since = (moment + GIVE_UP_FOR, str(failure)), None
            raise failure
        pause = min(failure.retry_after, MAX_RETRY_AFTER) or min(lasted, MAX_PAUSE)
        self._resume_at = max(self._resume_at, moment + max(pause, FIRST_PAUSE))

    def _count(self, failure: ChatFailure) -> None:
        if failure.kind != "this_prompt":
            self._failures += 1
        if failure.kind == "lasting" or self._failures >= GIVE_UP_AFTER:
            self._gave_up = (monotonic() + GIVE_UP_FOR, str(failure))

    async def _send(
        self, pool: ConnectionPool, messages: Messages, defaults: dict[str, Any]
    ) -> str:
        reader = ChatReader(self._spec, self._mask)
        reply = reader.finish(*await pool.send(self._request(messages, defaults), reader))
        if reply.error is None:
            self._add_usage(reply)
        return reader.text_of(reply, messages)

    def _request(self, messages: Messages, defaults: dict[str, Any]) -> Request:
        settings = self._settings
        body = {"model": settings.model, "stream": False} | defaults
        if settings.params.get("stream"):
            body["stream_options"] = {"include_usage": True}
        body |= settings.params | {"messages": messages}
        body = {key: value for key, value in body.items() if value is not None}
        values: dict[str, Any] = {"body": body}
        if self._sign_in:
            values["token"] = self._sign_in.token.value
        try:
            return Template("POST", self._url, self._headers, "{{body}}").render(values)
        except KeyError:
            raise ChatFailure("its url and headers cannot hold {{templates}}", "lasting") from None

    def _add_usage(self, reply: Reply) -> None:
        """One reply without a count makes the total unknown."""
        for name in ("input_tokens", "output_tokens"):
            total, count = getattr(self.tokens, name), getattr(reply, name)
            setattr(self.tokens, name, None if total is None or count is None else total + count)
        self.tokens.cached_tokens = (self.tokens.cached_tokens or 0) + (reply.cached_tokens or 0)
