"""A patient client for a chat model that works for us. Nothing here is timed, so it may retry."""

import asyncio
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import msgspec
from asyncio_throttle import Throttler  # type: ignore[attr-defined]

from bench.scenario.mask import Mask
from bench.scenario.scoring import Endpoint

Messages = Sequence[dict[str, str]]

MAX_REPLY_BYTES = 1 << 20
FIRST_PAUSE = 0.5
MAX_PAUSE = 30.0
GIVE_UP_AFTER = 10  # failures in a row
GIVE_UP_FOR = 600.0
_PASSING = frozenset({408, 409, 425, 429})
_HOPELESS = frozenset({401, 402, 404, 405})


class ChatFailure(Exception):
    """Why a conversation got no reply. The text holds no secret."""

    def __init__(self, why: str, *, retry: bool = False, pause: float = 0.0) -> None:
        super().__init__(why)
        self.retry, self.pause = retry, pause


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def url_problem(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return None
    except ValueError:
        pass
    return "must be an http or https address, such as http://127.0.0.1:8000/v1"


class Chat:
    def __init__(self, endpoint: Endpoint, max_requests: int | None = None) -> None:
        self._endpoint, self._max_requests = endpoint, max_requests
        self.sent = 0
        # One request for each short period: a longer period would let a burst through.
        period = 1 / endpoint.rate
        self._throttler = Throttler(1, period, retry_interval=min(max(period / 20, 0.001), 0.05))
        self._failures = 0
        self._gave_up: tuple[float, str] | None = None

    def ask_all(
        self,
        conversations: Sequence[Messages],
        on_reply: Callable[[int, str], None] | None = None,
    ) -> list[str | ChatFailure]:
        """The reply to each conversation, in order. Call it where no event loop is running."""
        if problem := url_problem(self._endpoint.url):
            return [ChatFailure(f"its url {problem}")] * len(conversations)
        return asyncio.run(self._ask_all(conversations, on_reply)) if conversations else []

    async def _ask_all(
        self, conversations: Sequence[Messages], on_reply: Callable[[int, str], None] | None
    ) -> list[str | ChatFailure]:
        replies: dict[int, str | ChatFailure] = {}
        waiting = iter(enumerate(conversations))
        turn = asyncio.Lock()  # the throttler polls, so only one task waits on it

        async def work(session: aiohttp.ClientSession) -> None:
            for index, messages in waiting:
                reply = replies[index] = await self._ask(session, turn, messages)
                if on_reply and isinstance(reply, str):
                    on_reply(index, reply)

        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=self._endpoint.timeout),
            trust_env=True,
        ) as session:
            await asyncio.gather(*(work(session) for _ in range(self._endpoint.concurrency)))
        return [replies[index] for index in range(len(conversations))]

    async def _ask(
        self, session: aiohttp.ClientSession, turn: asyncio.Lock, messages: Messages
    ) -> str | ChatFailure:
        attempt = 0
        while True:
            async with turn:
                if why := self._why_not():
                    return ChatFailure(why)
                async with self._throttler:
                    self.sent += 1
            try:
                reply = await self._post(session, messages)
            except ChatFailure as failure:
                if not failure.retry or attempt == self._endpoint.retries:
                    self._count_failure(str(failure))
                    return failure
                await asyncio.sleep(min(max(failure.pause, FIRST_PAUSE * 2**attempt), MAX_PAUSE))
                attempt += 1
            else:
                self._failures, self._gave_up = 0, None
                return reply

    @property
    def gave_up(self) -> bool:
        return self._gave_up is not None

    def _why_not(self) -> str | None:
        if self._gave_up and monotonic() < self._gave_up[0]:
            return f"not asked, after earlier requests failed ({self._gave_up[1]})"
        if self._max_requests is not None and self.sent >= self._max_requests:
            return f"not asked, as max_requests ({self._max_requests}) was reached"
        return None

    def _count_failure(self, why: str, weight: int = 1) -> None:
        self._failures += weight
        if self._failures >= GIVE_UP_AFTER:
            self._gave_up = (monotonic() + GIVE_UP_FOR, why)

    async def _post(self, session: aiohttp.ClientSession, messages: Messages) -> str:
        endpoint = self._endpoint
        parts = urlsplit(endpoint.url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        body: dict[str, Any] = {"model": endpoint.model, "temperature": 0, **endpoint.params}
        body = {key: value for key, value in body.items() if value is not None}
        try:
            async with session.post(
                parts._replace(path=f"{path}/chat/completions").geturl(),
                json=body | {"messages": messages, "stream": False},
                headers=endpoint.headers,
                allow_redirects=False,
            ) as response:
                data = bytearray()
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > MAX_REPLY_BYTES:
                        raise ChatFailure("its reply is larger than 1 MiB")
        except TimeoutError:
            why = f"no reply within {endpoint.timeout:g} s"
            self._count_failure(why)  # each try counts, because each one is slow
            raise ChatFailure(why, retry=True) from None
        except (aiohttp.ClientError, OSError) as error:
            raise ChatFailure(f"no connection ({type(error).__name__})", retry=True) from None
        except ValueError:
            raise ChatFailure("its url or headers cannot be sent as HTTP") from None
        if response.status == 200:
            return self._content(data)
        why = f"HTTP {response.status}: {self._excerpt(data)}"
        if response.status in _HOPELESS:
            self._count_failure(why, GIVE_UP_AFTER)
        pause = response.headers.get("Retry-After", "")
        raise ChatFailure(
            why,
            retry=response.status in _PASSING or response.status >= 500,
            pause=float(pause) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", pause) else 0.0,
        )

    def _content(self, data: bytearray) -> str:
        try:
            choice = msgspec.json.decode(data, type=_Completion).choices[0]
        except (ValueError, IndexError, RecursionError):
            raise ChatFailure(f"not a chat completion: {self._excerpt(data)}") from None
        if choice.finish_reason == "length":
            raise ChatFailure("its reply hit the token limit; raise max_tokens in its params")
        return self._mask.answer(choice.message.content)

    @cached_property
    def _mask(self) -> Mask:
        return Mask.of(endpoint=self._endpoint)

    def _excerpt(self, data: bytearray) -> str:
        words = " ".join(data.decode(errors="replace").split())
        return self._mask.pieces(self._mask(words)[:2000])[:200]
