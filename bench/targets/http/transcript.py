"""One exchange in full, for showing to a person. It may hold secrets, and is never saved."""

from msgspec import Struct, field
from multidict import CIMultiDictProxy

from bench.scenario.schema import Configuration
from bench.store.reply import Reply
from bench.targets.http.target import HttpTarget
from bench.targets.http.transport import Outcome, Receiver, Transport
from bench.targets.request import Request
from bench.targets.target import Question


class Transcript(Struct, kw_only=True):
    """Its times are on the same clock as `reply.sent`."""

    request: Request | None = None
    status: int | None = None
    headers: list[tuple[str, str]] = []
    chunks: list[tuple[float, bytes]] = []  # the body, as it was read
    reply: Reply = field(default_factory=Reply)


async def transcribe(configuration: Configuration, question: Question) -> Transcript:
    """Asks an HTTP target once, along the same path as the load does."""
    target, transcript = HttpTarget(configuration), Transcript()
    target.transport = _RecordingTransport(target.transport, transcript)
    try:
        transcript.reply = await target.ask(question)
    finally:
        await target.close()
    return transcript


class _RecordingTransport:
    """Stands between a transport and its receiver, and notes all that passes."""

    def __init__(self, transport: Transport, transcript: Transcript) -> None:
        self._transport, self._transcript = transport, transcript

    async def send(self, request: Request, receiver: Receiver) -> Outcome:
        self._transcript.request, self._receiver = request, receiver
        return await self._transport.send(request, self)

    async def close(self) -> None:
        await self._transport.close()

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self._transcript.status, self._transcript.headers = status, list(headers.items())
        self._receiver.begin(status, headers)

    def feed(self, stamp: float, data: bytes) -> bool:
        self._transcript.chunks.append((stamp, data))
        return self._receiver.feed(stamp, data)
