"""Opens WebSocket connections, with the scenario's TLS and proxy settings."""

import asyncio

import aiohttp
from yarl import URL

from bench.scenario.target import TargetSettings
from bench.targets.errors import RequestError, error_message, status_kind
from bench.targets.http.connector import FIRST_CONNECT, explain_failure
from bench.targets.http.network import proxy_for, tls_context
from bench.targets.http.transport import MAX_REPLY
from bench.targets.request import Request

_CLOSE_PATIENCE = 1.0  # seconds to wait for the server's half of a close
_MAX_REFUSAL = 8000  # bytes of a refused handshake's body that are read


class NotConnected(Exception):
    def __init__(self, fault: RequestError, status: int | None = None) -> None:
        self.fault, self.status = fault, status


class Dialer:
    def __init__(self, origin: URL, target: TargetSettings) -> None:
        """`origin` has the scheme of the handshake, which is http or https."""
        self._origin, self._timeout = origin, target.timeout
        self._place = f"{origin.host_subcomponent}:{origin.port}"
        self._proxy = proxy_for(origin, target.proxy, "target")
        secure = "https" in (origin.scheme, self._proxy and self._proxy.scheme)
        self._tls = tls_context(target.tls, "target") if secure else None
        self._client: aiohttp.ClientSession | None = None
        self._reached = False

    async def connect(self, request: Request) -> aiohttp.ClientWebSocketResponse:
        """Raises NotConnected."""
        self._client = self._client or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
            cookie_jar=aiohttp.DummyCookieJar(),  # or all users would share their cookies
            timeout=aiohttp.ClientTimeout(),
            middlewares=[_only_upgrades],
        )
        headers = {
            name: value
            for name, value in request.headers.items()
            if not name.lower().startswith("content-")  # those describe the message
        }
        patience = self._timeout if self._reached else min(self._timeout, FIRST_CONNECT)
        try:
            async with asyncio.timeout(patience):
                socket = await self._client.ws_connect(
                    request.url.with_scheme(self._origin.scheme),
                    headers=headers,
                    proxy=self._proxy,
                    max_msg_size=MAX_REPLY,
                    timeout=aiohttp.ClientWSTimeout(ws_close=_CLOSE_PATIENCE),
                )
        except TimeoutError:
            why = f"no connection to {self._place} within {patience:g} s"
            raise NotConnected(("timeout" if self._reached else "connect", why)) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise NotConnected(self._explain(error)) from None
        self._reached = True
        return socket

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _explain(self, error: Exception) -> RequestError:
        cause = error.__cause__ if isinstance(error, aiohttp.ClientConnectorError) else None
        if isinstance(error, aiohttp.ClientHttpProxyError):
            cause = OSError(f"the proxy answered {error.status} {error.message}")
        if isinstance(cause, OSError):
            return explain_failure(cause, self._place, "target", proxied=bool(self._proxy))
        if isinstance(error, aiohttp.ClientResponseError):
            return "malformed", f"not a WebSocket handshake: {error.message}"
        return "disconnected", f"the connection closed during the handshake ({error})"


async def _only_upgrades(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Left to itself, aiohttp would follow a redirect, and drop the words of a refusal."""
    response = await handler(request)
    status = response.status
    if status == 101:
        return response
    async with response:
        words = error_message(await response.content.read(_MAX_REFUSAL))
    if status < 300:
        raise NotConnected(("connect", f"this route is no WebSocket: it answered HTTP {status}"))
    detail = f"HTTP {status}: the WebSocket handshake was refused. {words}".strip()
    raise NotConnected((status_kind(status), detail), status)
