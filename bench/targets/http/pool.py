"""The HTTP/1.1 transport: connections to one origin, as many as are needed, and their reuse."""

import asyncio
from functools import partial

from yarl import URL

from bench.scenario.target import Network
from bench.store.reply import now
from bench.targets.http.connection import HttpConnection
from bench.targets.http.connector import EARLY, Connector
from bench.targets.http.idle import IdleConnections
from bench.targets.http.transport import Outcome, Receiver
from bench.targets.request import Request

LINGER = 0.25  # seconds that a body may stay open after its stream's end mark
WATCH = 0.1  # seconds, at most, to see whether a server hangs up after its streams
_SWEEP_STEP = 0.0001  # seconds; a thousand streams in one go would delay every stamp by 70 ms


class ConnectionPool:
    def __init__(self, url: URL, network: Network, timeout: float, key: str = "target") -> None:
        """`key` is the scenario's section that `network` comes from, for messages."""
        self._connector = Connector(url, network, timeout, key)
        self._streaming: set[HttpConnection] = set()
        self._unswept: list[HttpConnection] = []
        self._make = partial(HttpConnection, timeout, self._streaming)
        self._idle = IdleConnections()
        self._watched: dict[HttpConnection, asyncio.TimerHandle] = {}
        self._leaves_open: bool | None = None  # whether bodies outlive their end marks
        self._hangs_up: bool | None = None  # whether connections close after a stream
        self._sweep_timer: asyncio.TimerHandle | None = None

    async def close(self) -> None:
        if self._sweep_timer:
            self._sweep_timer.cancel()
        for connection, timer in self._watched.items():
            timer.cancel()
            connection.close()
        self._idle.close()
        await asyncio.sleep(0)  # the sockets close in the loop's next turn

    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        start, message = now(), self._connector.encode(request)
        if kept := self._idle.take(start):
            outcome = await self._send_on(kept, message, receiver, start)
            if not kept.unreceived:
                return outcome
        if self._sweep_timer is None:
            self._sweep()
        opened = await self._connector.open(self._make)
        if not isinstance(opened, HttpConnection):
            return now(), opened
        return await self._send_on(opened, message, receiver, start)

    async def _send_on(
        self, connection: HttpConnection, message: bytes, receiver: Receiver, start: float
    ) -> Outcome:
        after_stream = connection.chunked and start - connection.ended < LINGER
        # Waiting out every stream of a service that never closes them would slow its users.
        linger = 0 if self._leaves_open else LINGER
        try:
            end, fault = await connection.send(message, receiver, start, linger)
        except BaseException:
            connection.abandon()
            connection.close()
            raise
        if fault is None and connection.left_open is not None and self._leaves_open is not False:
            self._leaves_open = connection.left_open
        if fault and fault[0] == "stale_connection" and after_stream:
            self._hangs_up = True
        if connection.is_open():
            self._release(connection, end - start)
        return end, fault

    def _release(self, connection: HttpConnection, took: float) -> None:
        """llama.cpp closes a connection just after each stream, without saying that it will.

        A request sent on it would fail through no fault of the service. So the first streams'
        connections are set aside for a moment, to see what this server does with them.
        """
        if not connection.chunked or self._hangs_up is False:
            self._idle.add(connection)
        elif self._hangs_up:
            connection.close()
        else:
            seconds = min(took + EARLY, WATCH)
            self._watched[connection] = asyncio.get_running_loop().call_later(
                seconds, self._end_watch, connection
            )

    def _end_watch(self, connection: HttpConnection) -> None:
        del self._watched[connection]
        self._hangs_up = self._hangs_up or not connection.is_open()
        self._release(connection, 0)

    def _sweep(self) -> None:
        """Closes expired connections, and parses streams that may have ended unnoticed."""
        began = now()
        if not self._unswept:
            self._idle.drop_expired(began)
            self._unswept = list(self._streaming)
        while self._unswept and now() < began + _SWEEP_STEP:
            connection = self._unswept.pop()
            if connection.backlog and connection.backlog[-1][0] < began - LINGER:
                connection.parse_backlog()
        pause = 0.001 if self._unswept else LINGER
        self._sweep_timer = asyncio.get_running_loop().call_later(pause, self._sweep)
