"""Opens connections to one origin: name lookup, TCP, a proxy's tunnel and TLS."""

import asyncio
import errno
import os
import socket
import ssl
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, cast

from aiohappyeyeballs import start_connection
from yarl import URL

from bench.scenario.target import Network
from bench.store.reply import now
from bench.targets.errors import RequestError
from bench.targets.http.connection import HTTP2_ONLY, MAX_HEADERS, HttpConnection
from bench.targets.http.network import proxy_for, tls_context
from bench.targets.request import Request, basic_auth
from bench.text.language import _

FIRST_CONNECT = 5.0  # seconds to wait for a host that has never answered
ADDRESSES_LAST = 10.0  # seconds before a name is looked up again
EARLY = 0.002  # uvloop's timers can fire a millisecond too soon

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS)
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)  # OpenSSL's codes for a missing or self-signed issuer
_OWN_NUMBERS = (ssl.SSLError, socket.gaierror)  # whose `errno` is not the system's


class Connector:
    def __init__(self, url: URL, network: Network, timeout: float, key: str) -> None:
        """`key` is the scenario's section that `network` comes from, for messages."""
        self._url, self._timeout, self._key = url, timeout, key
        self._place = f"{url.host_subcomponent}:{url.port}"
        self._proxy = proxy = proxy_for(url, network.proxy, key)
        self._first_hop = proxy or url
        secure = "https" in (url.scheme, self._first_hop.scheme)
        self._tls = tls_context(network.tls, key) if secure else None
        self._proxy_login = (
            f"Proxy-Authorization: {basic_auth(proxy)}\r\n" if proxy and proxy.user else ""
        )
        self._lookup: asyncio.Task[deque[Any]] | None = None
        self._lookup_expires = 0.0
        self._reached = False

    def encode(self, request: Request) -> bytes:
        """The request as it is written to these connections."""
        resource, lines = request.url.raw_path_qs, request.header_lines
        if self._proxy and self._url.scheme == "http":  # HTTPS goes through a tunnel instead
            resource = f"http://{self._url.host_port_subcomponent}{resource}"
            lines += self._proxy_login
        return f"{request.method} {resource} HTTP/1.1\r\n{lines}\r\n".encode() + request.body

    async def open(self, make: Callable[[], HttpConnection]) -> HttpConnection | RequestError:
        patience = self._timeout if self._reached else min(self._timeout, FIRST_CONNECT)
        try:
            async with asyncio.timeout(patience + EARLY):
                connection = await self._open(make)
        except TimeoutError:
            why = _("no connection to {place} within {wait:g} s", place=self._place, wait=patience)
            return ("timeout", why) if self._reached else ("connect", why)
        except OSError as error:
            return explain_failure(error, self._place, self._key, bool(self._proxy))
        self._reached = True
        return connection

    async def _open(self, make: Callable[[], HttpConnection]) -> HttpConnection:
        loop, hop = asyncio.get_running_loop(), self._first_hop
        sock = await start_connection(await self._addresses(), happy_eyeballs_delay=0.25)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        options: dict[str, Any] = {"sock": sock}
        if hop.scheme == "https":
            options |= {"ssl": self._tls, "server_hostname": _server_name(hop)}
        if not self._proxy or self._url.scheme == "http":
            return (await loop.create_connection(make, **options))[1]

        plain, tunnel = await loop.create_connection(_Tunnel, **options)
        try:
            head = f"CONNECT {self._place} HTTP/1.1\r\nHost: {self._place}\r\n{self._proxy_login}"
            plain.write(f"{head}\r\n".encode())
            status = await tunnel.status
            if not status.startswith("2"):
                raise OSError(f"the proxy answered {status or 'nothing'}")
            connection = make()
            secure = await loop.start_tls(
                plain,
                connection,
                cast(ssl.SSLContext, self._tls),
                server_hostname=_server_name(self._url),
            )
            if secure is None:
                raise OSError("the tunnel closed")
        except BaseException:
            plain.abort()
            raise
        connection.connection_made(secure)
        return connection

    async def _addresses(self) -> list[Any]:
        """One lookup serves many connections, and they take the addresses in turn."""
        if self._lookup is None or (self._lookup.done() and now() > self._lookup_expires):
            self._lookup = asyncio.create_task(self._look_up())
        lookup = self._lookup
        addresses = lookup.result() if lookup.done() else await asyncio.shield(lookup)
        in_turn = list(addresses)
        addresses.rotate(-1)
        return in_turn

    async def _look_up(self) -> deque[Any]:
        place, tcp = (self._first_hop.raw_host, self._first_hop.port), socket.SOCK_STREAM
        try:  # an IP address needs no thread
            found = socket.getaddrinfo(*place, type=tcp, flags=socket.AI_NUMERICHOST)
        except socket.gaierror:
            found = await asyncio.get_running_loop().getaddrinfo(*place, type=tcp)
        self._lookup_expires = now() + ADDRESSES_LAST
        return deque(found)


def explain_failure(error: OSError, place: str, key: str, proxied: bool) -> RequestError:
    """Why no connection was made. `key` is the scenario's section that has the `tls`."""
    if isinstance(error, ssl.SSLCertVerificationError):
        why = f"its certificate is not trusted: {error.verify_message.rstrip('.')}"
        if error.verify_code in _UNKNOWN_AUTHORITY:
            why += f". Set {key}.tls.ca to the PEM file of the authority that signed it"
    elif isinstance(error, ssl.SSLError) and "no application protocol" in str(error):
        why = HTTP2_ONLY
    elif isinstance(error, _OWN_NUMBERS) or error.errno not in errno.errorcode:
        why = str(error) or type(error).__name__
    else:
        # Windows has words for its socket errors only in the exception.
        why = str(error) if sys.platform == "win32" else os.strerror(error.errno or 0)
        if error.errno in _OUT_OF_RESOURCES:
            return "generator", f"this machine cannot open a connection: {why}"
    if proxied:
        return "connect", _("cannot connect to {at} through its proxy: {why}", at=place, why=why)
    return "connect", _("cannot connect to {at}: {why}", at=place, why=why)


class _Tunnel(asyncio.Protocol):
    """Reads a proxy's answer to CONNECT."""

    def __init__(self) -> None:
        self.status: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._head = b""

    def data_received(self, data: bytes) -> None:
        self._head += data
        if b"\r\n\r\n" in self._head or len(self._head) > MAX_HEADERS:
            self._settle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._settle()

    def _settle(self) -> None:
        if not self.status.done():
            first_line = self._head.partition(b"\r\n")[0].decode("latin-1")
            self.status.set_result(first_line.partition(" ")[2])


def _server_name(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")
