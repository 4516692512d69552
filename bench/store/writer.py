"""Appends records as a trial runs, without any secret that the service echoed."""

from pathlib import Path

import msgspec

from bench.scenario.mask import Mask
from bench.store.directory import writing
from bench.store.record import Record


class RecordWriter:
    def __init__(self, path: Path, mask: Mask) -> None:
        self._path, self._mask = path, mask
        with writing(path):
            self._file = path.open("xb", buffering=0)

    def write(self, lines: bytes) -> None:
        if self._mask.may_change(lines):
            lines = msgspec.json.Encoder().encode_lines(masked_records(lines, self._mask))
        with writing(self._path):
            while lines:  # a nearly full disk takes only part, and then says why
                lines = lines[self._file.write(lines) :]

    def close(self) -> None:
        self._file.close()


def masked_records(lines: bytes | bytearray, mask: Mask) -> list[Record]:
    records = msgspec.json.Decoder(Record).decode_lines(lines)
    for reply in (record.reply for record in records):
        reply.detail = reply.detail and mask(reply.detail)
        reply.answer = mask.answer(reply.answer)
        reply.contexts = reply.contexts and tuple(map(mask.answer, reply.contexts))
    return records
