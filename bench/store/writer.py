"""Appends records as a trial runs, without any secret that the service echoed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bench.golden.item import Item
from bench.scenario.mask import Mask
from bench.store.directory import writing
from bench.store.lines import LineAppender
from bench.store.record import Record
from bench.store.reply import Reply
from bench.text.nested import map_texts


class RecordWriter:
    def __init__(self, path: Path, mask: Mask, expected: Mapping[str | None, str]) -> None:
        self._path, self._mask, self._expected = path, mask, expected
        with writing(path):
            self._file = LineAppender(path)

    def write(self, lines: bytes) -> None:
        if self._mask.may_change(lines):
            records = masked_records(lines, self._mask, self._expected)
            lines = msgspec.json.Encoder().encode_lines(records)
        with writing(self._path):
            self._file.append(lines)

    def call(self, function: Callable[[], None]) -> None:
        """It runs in the writer's thread, before any later record is written."""
        with writing(self._path):
            self._file.call(function)

    def close(self) -> None:
        """Returns once every record is written. It may be called again."""
        with writing(self._path):
            self._file.close()


def masked_records(
    lines: bytes | bytearray, mask: Mask, expected: Mapping[str | None, str]
) -> list[Record]:
    """The records, with secrets hidden in every field of their replies."""
    records = msgspec.json.Decoder(Record).decode_lines(lines)
    for record in records:
        if mask.may_change(msgspec.json.encode(reply := record.reply)):
            hide = partial(mask.answer, expected=expected.get(record.item, ""))
            fields = msgspec.to_builtins(replace(reply, detail=reply.detail and mask(reply.detail)))
            hidden = {name: map_texts(hide, value, keys=True) for name, value in fields.items()}
            record.reply = msgspec.convert(hidden | {"error": reply.error}, Reply)
            answer, contexts = record.reply.answer, record.reply.contexts
            if contexts and answer != reply.answer:
                record.reply.masked = True
            elif contexts != reply.contexts:
                record.reply.masked = mask.shares_a_word(answer)
    return records


def expected_texts(items: Iterable[Item], refusal_markers: Sequence[str]) -> dict[str | None, str]:
    """For each item's id, all that its replies are scored against. See `Mask.answer`."""
    texts: dict[str | None, str] = {}
    for item in (one for parent in items for one in (parent, *parent.near_misses)):
        answers = [*(item.expected_answer or ()), *(item.updated_answer or ()), *item.key_points]
        texts[item.id] = "\n".join([*answers, *item.source, *item.neighbours, *refusal_markers])
    return texts
