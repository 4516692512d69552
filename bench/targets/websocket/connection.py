"""One conversation's WebSocket: sends a message, and stamps the frames that answer it."""

import asyncio
import contextlib
from collections.abc import Callable

from aiohttp import ClientError, ClientWebSocketResponse, WSCloseCode, WSMessage, WSMsgType
from multidict import CIMultiDict, CIMultiDictProxy

from bench.store.reply import now
from bench.targets.errors import RequestError
from bench.targets.http.transport import MAX_REPLY, TOO_LARGE, Outcome, Receiver
from bench.targets.request import Request
from bench.targets.websocket.dialer import Dialer, NotConnected

_NO_HEADERS = CIMultiDictProxy(CIMultiDict[str]())  # the handshake's say nothing of one turn
_CLEAN = (0, WSCloseCode.OK)  # 0 is a close with no code
_FRAME_OVERHEAD = 100  # counted towards the limit, so that a flood of empty frames ends too


class WebSocketConnection:
    """It reads all the time, so that pings are answered and no frame waits for the next turn."""

    def __init__(
        self, dialer: Dialer, timeout: float, ends_at_close: bool, unasked: Callable[[bytes], None]
    ) -> None:
        """`unasked` gets the frames that come while no reply is awaited."""
        self._dialer, self._timeout, self._ends_at_close = dialer, timeout, ends_at_close
        self._unasked = unasked
        self._receiver: Receiver | None = None
        self._closed: str | None = None  # how the connection ended
        self._bytes = 0  # of the reply so far

    async def connect(self, request: Request) -> None:
        """Raises NotConnected."""
        self._socket, self._closed = await self._dialer.connect(request), None
        self._reading = asyncio.create_task(self._read(self._socket))

    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        deadline = asyncio.get_running_loop().time() + self._timeout + 0.002
        if self._closed and not self._ends_at_close:
            return now(), ("disconnected", f"the connection closed before this turn{self._closed}")
        self._bytes = 0
        self._outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout_at(deadline):
                if self._closed:
                    await self.connect(request)
                receiver.begin(101, _NO_HEADERS)
                self._receiver = receiver
                await self.write(request.body)
                return await self._outcome
        except NotConnected as error:
            return now(), error.fault
        except TimeoutError:
            stage = "the reply did not end" if self._bytes else "no reply"
            return now(), ("timeout", f"{stage} within {self._timeout:g} s")
        finally:
            self._receiver = None

    async def write(self, message: bytes) -> None:
        if message:
            with contextlib.suppress(ClientError, OSError):  # the reading task sees why
                await self._socket.send_frame(message, WSMsgType.TEXT)

    async def close(self) -> None:
        try:
            await self._socket.close()
        finally:
            self._reading.cancel()

    async def _read(self, socket: ClientWebSocketResponse) -> None:
        try:
            while (frame := await socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                stamp = now()
                self._take(stamp, frame.data.encode() if type(frame.data) is str else frame.data)
        except (ClientError, OSError) as error:  # in answering a ping
            frame = WSMessage(WSMsgType.ERROR, error, None)
        self._lost(frame)

    def _take(self, stamp: float, data: bytes) -> None:
        if self._receiver is None:
            return self._unasked(data)
        self._bytes += len(data) + _FRAME_OVERHEAD
        if self._bytes > MAX_REPLY:
            self._end(stamp, TOO_LARGE)
        elif self._receiver.feed([(stamp, data)]):
            self._end(stamp, None)
        return None

    def _lost(self, frame: WSMessage) -> None:
        if frame.type is WSMsgType.CLOSE:
            self._closed = f" (code {frame.data}{frame.extra and ': '}{frame.extra})"
        else:
            self._closed = f" ({frame.data or 'with no close frame'})"
        fault: RequestError | None
        if getattr(frame.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            fault = TOO_LARGE
        elif not self._bytes:
            fault = ("disconnected", f"the connection closed with no reply{self._closed}")
        elif self._ends_at_close and frame.type is WSMsgType.CLOSE and frame.data in _CLEAN:
            fault = None
        else:
            fault = ("truncated", f"the connection closed mid-reply{self._closed}")
        self._end(now(), fault)

    def _end(self, stamp: float, fault: RequestError | None) -> None:
        if self._receiver is not None and not self._outcome.done():
            self._outcome.set_result((stamp, fault))
        self._receiver = None
