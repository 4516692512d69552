"""Appends records as a trial runs, without any secret that the service echoed."""

from pathlib import Path

import msgspec

from bench.records.directory import writing
from bench.records.record import Record
from bench.scenario.secrets import Secrets, scrub


class RecordWriter:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path = path
        self._in_messages, self._in_answers = secrets.for_messages(), secrets.for_answers()
        self._encoded = [msgspec.json.encode(secret)[1:-1] for secret in self._in_messages]
        with writing(path):
            self._file = path.open("xb", buffering=0)

    def write(self, lines: bytes) -> None:
        if any(secret in lines for secret in self._encoded):
            lines = self._scrubbed(lines)
        with writing(self._path):
            while lines:  # a nearly full disk takes only part, and then says why
                lines = lines[self._file.write(lines) :]

    def close(self) -> None:
        self._file.close()

    def _scrubbed(self, lines: bytes) -> bytes:
        records = msgspec.json.Decoder(Record).decode_lines(lines)
        for reply in (record.reply for record in records):
            reply.detail = reply.detail and scrub(reply.detail, self._in_messages)
            reply.answer = scrub(reply.answer, self._in_answers)
            reply.contexts = reply.contexts and tuple(
                scrub(context, self._in_answers) for context in reply.contexts
            )
        return msgspec.json.Encoder().encode_lines(records)
