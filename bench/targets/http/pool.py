"""One request and its response, over aiohttp's connector and its pool.

ClientSession is left out. It would rebuild each request, wake a task for each chunk, and retry a
dropped GET in silence.
"""

import asyncio
import errno
import math
import os
import socket
import ssl
import sys
from itertools import islice
from typing import cast

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from yarl import URL

from bench.store.reply import now
from bench.targets.errors import RequestError
from bench.targets.http.connection import HttpConnection, Outcome, Receiver, install

KEEP_ALIVE = 4.0  # seconds; uvicorn, Node and llama.cpp close an idle connection at 5
FIRST_CONNECT = 5.0  # seconds to wait for a host that has never answered
LINGER = 0.25  # seconds that a body may stay open after its stream's end mark
WATCH = 0.1  # seconds, at most, to see whether a server hangs up after its streams
_EARLY = 0.002  # uvloop's timers can fire a millisecond too soon
_AT_ONCE = 10  # quiet streams to parse in one go; a thousand would delay every stamp by 70 ms

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS)
_OWN_NUMBERS = (ssl.SSLError, socket.gaierror)  # whose `errno` is not the system's


class ConnectionPool:
    """Connections to one origin, as many as are asked for."""

    def __init__(self, url: URL, tls: ssl.SSLContext | bool, proxy: URL | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._place = f"{url.host_subcomponent}:{url.port}"
        self._route = aiohttp.ClientRequest(
            "GET", url.origin(), loop=self._loop, ssl=tls, proxy=proxy
        )
        self._connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE)
        self._behind: set[HttpConnection] = set()
        install(self._connector, self._behind)
        self._sweep = self._loop.call_later(LINGER, self._catch_up_the_quiet)
        self._reached = False
        self._limits: dict[float, aiohttp.ClientTimeout] = {}
        self._holds_open: bool | None = None  # whether bodies outlive their end marks
        self._hangs_up: bool | None = None  # whether connections close after a stream
        self._watched: dict[Connection, asyncio.TimerHandle] = {}

    async def close(self) -> None:
        self._sweep.cancel()
        for lease in list(self._watched):
            self._end_watch(lease)
        await self._connector.close(abort_ssl=True)

    async def exchange(self, message: bytes, receiver: Receiver, timeout: float) -> Outcome:
        start = now()
        patience = timeout if self._reached else min(timeout, FIRST_CONNECT)
        if (limit := self._limits.get(patience)) is None:
            limit = aiohttp.ClientTimeout(connect=patience + _EARLY, ceil_threshold=math.inf)
            self._limits[patience] = limit
        try:
            lease = await self._connector.connect(self._route, [], limit)
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            return now(), self._no_connection(error, patience)
        self._reached = True
        connection = cast(HttpConnection, lease.protocol)
        deadline = self._loop.call_later(
            start + timeout + _EARLY - now(), connection.time_out, timeout
        )
        after_stream = connection.chunked and start - connection.ended < LINGER
        try:
            # Waiting out every stream of a service that never closes them would slow its users.
            outcome = await connection.send(message, receiver, 0 if self._holds_open else LINGER)
        except BaseException:
            connection.abandon()
            lease.release()
            raise
        finally:
            deadline.cancel()
        end, fault = outcome
        if fault is None and connection.linger_timer and self._holds_open is not False:
            self._holds_open = connection.lingered
        if fault and fault[0] == "stale_connection" and after_stream:
            self._hangs_up = True
        if connection.chunked and connection.kept_alive and self._hangs_up is not False:
            self._retire_or_watch(lease, min(end - start + _EARLY, WATCH))
        else:
            lease.release()
        return outcome

    def _retire_or_watch(self, lease: Connection, seconds: float) -> None:
        """llama.cpp closes a connection just after each stream, without saying that it will.

        A request sent on it would fail through no fault of the service. So the first streams'
        connections are set aside for a moment, to see what this server does with them.
        """
        if self._hangs_up:
            lease.close()
        else:
            self._watched[lease] = self._loop.call_later(seconds, self._end_watch, lease)

    def _end_watch(self, lease: Connection) -> None:
        self._watched.pop(lease).cancel()
        self._hangs_up = self._hangs_up or lease.closed
        if self._hangs_up:
            lease.close()
        else:
            lease.release()

    def _catch_up_the_quiet(self) -> None:
        """A stream that has gone quiet may have its end mark among the reads that wait."""
        since = now() - LINGER
        quiet = list(islice((c for c in self._behind if c.backlog[-1][0] < since), _AT_ONCE))
        for connection in quiet:
            connection.catch_up()
        pause = 0.001 if len(quiet) == _AT_ONCE else LINGER
        self._sweep = self._loop.call_later(pause, self._catch_up_the_quiet)

    def _no_connection(self, error: Exception, patience: float) -> RequestError:
        cause = getattr(error, "os_error", error)
        code = getattr(cause, "errno", None) or 0
        if isinstance(error, TimeoutError):
            why = f"no connection to {self._place} within {patience:g} s"
            return ("timeout", why) if self._reached else ("connect", why)
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            why = f"{error.certificate_error}. For a private authority, set target.tls.ca"
        elif isinstance(error, aiohttp.ClientHttpProxyError):
            why = f"the proxy answered {error.status} {error.message}"
        elif isinstance(cause, _OWN_NUMBERS) or code not in errno.errorcode:
            why = str(cause) or type(cause).__name__
        else:
            # Windows has words for its socket errors only in the exception.
            why = str(cause) if sys.platform == "win32" else os.strerror(code)
            if code in _OUT_OF_RESOURCES:
                return "generator", f"this machine cannot open a connection: {why}"
        via = " through its proxy" if self._route.proxy else ""
        return "connect", f"cannot connect to {self._place}{via}: {why}"
