"""What a target needs of the code that carries its requests."""

from typing import Protocol

from multidict import CIMultiDictProxy

from bench.targets.errors import RequestError
from bench.targets.parse.framing import Chunk
from bench.targets.request import Request

MAX_REPLY = 32 << 20  # bytes, after decompression
TOO_LARGE: RequestError = ("too_large", f"the reply is over {MAX_REPLY >> 20} MiB")

Outcome = tuple[float, RequestError | None]  # when the response ended, and what cut it off


class Receiver(Protocol):
    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None: ...

    def feed(self, chunks: list[Chunk]) -> bool:
        """Takes more of the body. Returns True once it expects no more."""


class Transport(Protocol):
    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        """Sends it once, within the timeout. A failure is returned, never raised."""
