"""Files of JSON lines, plain or compressed with Zstandard."""

import io
import mmap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import BinaryIO

import zstandard

from bench.files.replace import replacing

COMPRESSED = ".zst"
LOST_FRAME = b"(a damaged frame)"  # the one line that is read in place of all that it held
_BLOCK_BYTES = 1 << 20
_COMPRESSED_READ_BYTES = 1 << 11  # may hold fifty times as much
_FRAME_HEADER = zstandard.FRAME_HEADER + b"\x04"  # of a frame with a checksum and no stated size

# Damage costs a whole frame, but each frame stores the passages anew. So frames are long only
# where the lines are long enough to hold passages.
_FRAME_BYTES = 1 << 26
_SHORT_LINE_BYTES, _SHORT_FRAME_LINES = 1000, 50
_RECORD_COMPRESSION = zstandard.ZstdCompressionParameters(
    compression_level=3,
    window_log=26,
    enable_ldm=True,
    write_checksum=True,
    write_content_size=False,
)

_Job = bytes | Callable[[], None] | None  # lines to append, something to call, or the end


def compressed(path: Path) -> Path:
    return path.with_name(path.name + COMPRESSED)


def either_form(path: Path) -> Path:
    """The compressed form of a file if there is one, or else the plain one, which may not exist."""
    return compressed(path) if compressed(path).exists() else path


def read_blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, about a megabyte at a time. A last line that a crash cut is given an end."""
    with path.open("rb") as file:
        if path.suffix == COMPRESSED:
            chunks = _decompressed(file)
        else:
            chunks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        pending: list[bytes | memoryview] = []
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size >= _BLOCK_BYTES and (end := chunk.rfind(b"\n") + 1):
                yield b"".join([*pending, memoryview(chunk)[:end]])
                pending, size = [chunk[end:]], len(chunk) - end
            else:
                pending.append(chunk)
        if rest := b"".join(pending):
            yield rest if rest.endswith(b"\n") else rest + b"\n"


def lines_of(block: bytes) -> list[bytes]:
    return block.split(b"\n")[:-1]


def _decompressed(file: BinaryIO) -> Iterator[bytes]:
    """Each frame is read twice, since only the checksum at its end shows that it is sound."""
    decompressor = zstandard.ZstdDecompressor()  # one for all frames: its window is slow to make
    start, size = 0, file.seek(0, io.SEEK_END)
    while start < size:
        try:
            for _ in _frame(file, start, decompressor):
                pass
        except zstandard.ZstdError:
            yield LOST_FRAME + b"\n"
            start = _next_frame(file, start) or size
        else:
            yield from _frame(file, start, decompressor)
            start = file.tell()


def _frame(file: BinaryIO, start: int, decompressor: zstandard.ZstdDecompressor) -> Iterator[bytes]:
    """Leaves the file at the frame's end. A killed run never ends its last frame."""
    file.seek(start)
    frame = decompressor.decompressobj()
    while not frame.eof and (chunk := file.read(_COMPRESSED_READ_BYTES)):
        yield frame.decompress(chunk)
    if not frame.eof and _next_frame(file, start):
        raise zstandard.ZstdError("the frame runs into the next")
    file.seek(-len(frame.unused_data), io.SEEK_CUR)


def _next_frame(file: BinaryIO, after: int) -> int | None:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(_FRAME_HEADER, after + 1)
    return found if found > 0 else None


def write_lines(path: Path, chunks: Iterable[bytes], *, compress: bool) -> None:
    """Replaces a file whole, in whichever form it was kept. `path` is its plain name."""
    path.parent.mkdir(exist_ok=True)
    with replacing(compressed(path) if compress else path) as file:
        if compress:
            compressor = zstandard.ZstdCompressor(write_checksum=True).compressobj()
            file.writelines(map(compressor.compress, chunks))
            file.write(compressor.flush())
        else:
            file.writelines(chunks)
    (path if compress else compressed(path)).unlink(missing_ok=True)


class FrameCompressor:
    """Compresses batches of whole lines, each readable at once, into a series of frames."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(compression_params=_RECORD_COMPRESSION)
        self._start_frame()

    def _start_frame(self) -> None:
        self._frame = self._compressor.compressobj()
        self._bytes = self._lines = 0

    def compress(self, lines: bytes, last: bool) -> bytes:
        self._bytes += len(lines)
        self._lines += lines.count(b"\n")
        content = self._frame.compress(lines)
        if self._bytes < _SHORT_LINE_BYTES * self._lines:
            full = self._lines >= _SHORT_FRAME_LINES
        else:
            full = self._bytes >= _FRAME_BYTES
        if not (full or last):
            return content + self._frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        content += self._frame.flush()
        self._start_frame()
        return content


class LineAppender:
    """Writes a new file from a thread, so that neither compression nor a slow disk delays a stamp.

    Each batch goes to the operating system at once, in a form that can be read after a kill.
    A failure of the thread is raised by the next call.
    """

    def __init__(self, path: Path) -> None:
        self.size = 0  # bytes written so far
        self._file = path.open("xb", buffering=0)
        self._compressor = FrameCompressor() if path.suffix == COMPRESSED else None
        self._queue: SimpleQueue[_Job] = SimpleQueue()
        self._failure: Exception | None = None
        self._thread = Thread(target=self._write_queued, name="records", daemon=True)
        self._thread.start()

    def append(self, lines: bytes) -> None:
        self._put(lines)

    def call(self, function: Callable[[], None]) -> None:
        """Has the thread do other work on the disk, between the earlier lines and the later."""
        self._put(function)

    def _put(self, job: _Job) -> None:
        if self._failure:
            raise self._failure
        self._queue.put(job)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        if self._failure:
            raise self._failure

    def _write_queued(self) -> None:
        try:
            with self._file:
                last = False
                while not last:
                    # Take all that is waiting: a busy event loop gives this thread few turns.
                    jobs = [self._queue.get()]
                    while not self._queue.empty():
                        jobs.append(self._queue.get())
                    last, lines = jobs[-1] is None, []
                    for job in jobs:
                        if isinstance(job, bytes):
                            lines.append(job)
                        elif job:
                            self._write(lines, last=False)
                            job()
                            lines = []
                    self._write(lines, last)
        except Exception as failure:
            self._failure = failure

    def _write(self, lines: list[bytes], last: bool) -> None:
        content = b"".join(lines)
        if self._compressor and (content or last):
            content = self._compressor.compress(content, last)
        while content:  # a nearly full disk takes only a part, and refuses the next
            written = self._file.write(content)
            self.size += written
            content = content[written:]
