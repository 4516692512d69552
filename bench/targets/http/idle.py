"""Kept-alive connections, and for how long it is safe to use one again."""

from collections import deque

from bench.targets.http.connection import HttpConnection

KEEP_ALIVE = 4.0  # seconds of idleness, at most, after which a connection is used again
_ASSUMED = 0.5  # seconds that any server is taken to keep an idle connection
_MARGIN = 1.0  # seconds; covers the round trip, and servers that look at their clock once a second
_TOO_SOON = 0.1  # a close within this many seconds of a reply is not for idleness


class IdleConnections:
    """Offers a connection only while its server is known to keep one for longer.

    A request fails if it crosses the server's close on the network, and servers rarely say when
    they will close: gunicorn does after 2 s, uvicorn after 5. So one expired connection is left
    open and unused, to see how long it lasts.
    """

    def __init__(self) -> None:
        self._connections: deque[HttpConnection] = deque()  # the longest idle first
        self._observed: HttpConnection | None = None
        self._learn(_ASSUMED)

    def add(self, connection: HttpConnection) -> None:
        self._connections.append(connection)

    def take(self, moment: float) -> HttpConnection | None:
        self.drop_expired(moment)
        return self._connections.popleft() if self._connections else None

    def drop_expired(self, moment: float) -> None:
        if self._observed and not self._observe(self._observed, moment):
            self._observed = None
        while self._connections:
            oldest = self._connections[0]
            if moment - oldest.ended < self._limit and oldest.is_open():
                return
            self._connections.popleft()
            if self._observe(oldest, moment) and not self._observed:
                self._observed = oldest
            else:
                oldest.close()

    def close(self) -> None:
        for connection in filter(None, (*self._connections, self._observed)):
            connection.close()

    def _observe(self, connection: HttpConnection, moment: float) -> bool:
        """Learns from how long it has lasted. Returns whether it has more to tell."""
        lasted = (connection.closed_at or moment) - connection.ended
        if not connection.is_open():
            if lasted > _TOO_SOON:
                self._learn(lasted)
            return False
        self._learn(max(self._server_keeps, lasted))
        if lasted > KEEP_ALIVE + _MARGIN:
            connection.close()
        return connection.is_open()

    def _learn(self, server_keeps: float) -> None:
        self._server_keeps = server_keeps
        self._limit = min(KEEP_ALIVE, max(server_keeps - _MARGIN, server_keeps / 2))
