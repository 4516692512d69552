"""One exchange in full, for showing to a person. It may hold secrets, and is never saved."""

from msgspec import Struct
from multidict import CIMultiDictProxy

from bench.scenario.schema import Configuration
from bench.store.reply import Reply, now
from bench.targets.http.target import HttpTarget
from bench.targets.parse.reader import ReplyReader
from bench.targets.target import Question


class Transcript(Struct, kw_only=True):
    """Its times are on the same clock as `reply.sent`."""

    request: bytes  # exactly as it was sent
    status: int | None = None
    headers: list[tuple[str, str]] = []
    chunks: list[tuple[float, bytes]] = []  # the body, as it was read
    reply: Reply


async def transcribe(configuration: Configuration, question: Question) -> Transcript:
    """Asks an HTTP target once, along the same path as the load does."""
    target = HttpTarget(configuration)
    try:
        message, trace_id = target.message(question)
        transcript = Transcript(request=message, reply=Reply())
        reader = _RecordingReader(target.spec, question.stream, now())
        reader.transcript = transcript
        outcome = await target.pool.exchange(message, reader, configuration.scenario.target.timeout)
    finally:
        await target.pool.close()
    transcript.reply = reader.finish(*outcome)
    transcript.reply.trace_id = trace_id
    return transcript


class _RecordingReader(ReplyReader):
    transcript: Transcript

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self.transcript.status, self.transcript.headers = status, list(headers.items())
        super().begin(status, headers)

    def feed(self, stamp: float, data: bytes) -> bool:
        self.transcript.chunks.append((stamp, data))
        return super().feed(stamp, data)
