"""Reads a trial's records, and checks them against the number of requests that it sent."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from bench.errors import BadInput
from bench.store.lines import LOST_FRAME, lines_of, read_blocks
from bench.store.record import Record
from bench.store.trial import Trial

MAX_DAMAGED_SHARE = 0.05  # with more lost than this, and more than two lines, rates would mislead
_ALL_RECORDED = ("done", "budget", "aborted", "fell_behind", "hopeless")  # these wait for replies
_DECODER = msgspec.json.Decoder(Record)
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


def read_records(path: Path, trial: Trial, damaged: set[int]) -> Iterator[list[Record]]:
    """Batches of records. A line that cannot be read is left out, and its number put in `damaged`.

    Raises BadInput after the last batch if the file has been cut or added to.
    """
    number = sent = lost = 0
    lost_frame = None  # the line at which the first began
    for block in read_blocks(path) if path.exists() else ():
        records, unreadable = _decode(block)
        for place, line in unreadable.items():
            if line == LOST_FRAME:
                lost_frame = lost_frame or number + place
            elif line.strip():
                damaged.add(number + place)
                lost += max(1, line.count(b'"phase":'))  # a lost line end joins two records
        number += len(records) + len(unreadable)
        sent += len(records) - [record.reply.error for record in records].count("not_sent")
        yield records
    if trial.ending in (None, "fault"):
        damaged.discard(number)  # a kill or a full disk may tear the last line
    if lost_frame:  # it held whatever is missing
        in_frames = max(1, trial.sent - sent - lost)
        damaged.update(range(lost_frame, lost_frame + in_frames))
        lost += in_frames
    if problem := _mismatch(path, trial, sent, lost):
        raise BadInput(
            f"{problem}, so the run's figures would be wrong. Restore the file from a copy. Or "
            f"delete it and trials/{trial.number:03}.json, and repeat the trial with `--resume`.",
            path,
        )


def _decode(block: bytes) -> tuple[list[Record], dict[int, bytes]]:
    """Its records, and each line that holds none, by its number in the block."""
    with suppress(*_UNREADABLE):
        records = _DECODER.decode_lines(block)  # far quicker than line by line
        if len(records) == block.count(b"\n"):
            return records, {}
    records, unreadable = [], {}
    for place, line in enumerate(lines_of(block), 1):
        try:
            records.append(_DECODER.decode(line))
        except _UNREADABLE:
            unreadable[place] = line
    return records, unreadable


def _mismatch(path: Path, trial: Trial, found: int, lost: int) -> str | None:
    if not trial.sent:
        return None
    if not path.exists():
        return "is missing"
    missing = trial.sent - found
    too_many = missing < 0 and trial.ending is not None  # a killed trial's count is out of date
    excused = min(lost, max(2, MAX_DAMAGED_SHARE * trial.sent))
    if too_many or (missing > excused and trial.ending in _ALL_RECORDED):
        holds = "is damaged: it holds" if lost else "holds"
        return f"{holds} {found:,} readable records, but the trial sent {trial.sent:,} requests"
    return None
