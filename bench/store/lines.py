"""Files of JSON lines, plain or compressed with Zstandard."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import BinaryIO

import zstandard

from bench.errors import BadInput
from bench.files.replace import replacing

COMPRESSED = ".zst"
_BATCH_BYTES = 1 << 20
_COMPRESSED_READ_BYTES = 1 << 14

# Long-distance matching stores a passage once, while it recurs within the window. 128 MiB is the
# largest window that the `zstd` program opens without a flag.
_RECORD_COMPRESSION = zstandard.ZstdCompressionParameters(
    compression_level=3, window_log=27, enable_ldm=True, write_checksum=True
)


def compressed(path: Path) -> Path:
    return path.with_name(path.name + COMPRESSED)


def either_form(path: Path) -> Path:
    """The compressed form of a file if there is one, or else the plain one, which may not exist."""
    return compressed(path) if compressed(path).exists() else path


def read_lines(path: Path) -> Iterator[list[bytes]]:
    """Batches of lines, without their line ends. After a crash, the last line may be cut short."""
    with path.open("rb") as file:
        if path.suffix == COMPRESSED:
            chunks = _decompressed(file, path)
        else:
            chunks = iter(lambda: file.read(_BATCH_BYTES), b"")
        pending = bytearray()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= _BATCH_BYTES and b"\n" in chunk:
                *lines, rest = bytes(pending).split(b"\n")
                pending = bytearray(rest)
                yield lines
        if pending:
            yield bytes(pending).removesuffix(b"\n").split(b"\n")


def _decompressed(file: BinaryIO, path: Path) -> Iterator[bytes]:
    """Everything up to the last whole block, since a killed run never ends its frame."""
    decompressor = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    try:
        while chunk := file.read(_COMPRESSED_READ_BYTES):
            yield decompressor.decompress(chunk)
    except zstandard.ZstdError as error:
        raise BadInput(f"is damaged ({error}). Restore it from a copy.", path) from None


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


class LineAppender:
    """Writes a new file from a thread, so that neither compression nor a slow disk delays a stamp.

    Each batch goes to the operating system at once, in a form that can be read after a kill.
    A failure of the thread is raised by the next call.
    """

    def __init__(self, path: Path) -> None:
        self.size = 0  # bytes written so far
        self._file = path.open("xb", buffering=0)
        self._compressor = None
        if path.suffix == COMPRESSED:
            compressor = zstandard.ZstdCompressor(compression_params=_RECORD_COMPRESSION)
            self._compressor = compressor.compressobj()
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._failure: Exception | None = None
        self._thread = Thread(target=self._write_queued, name="records", daemon=True)
        self._thread.start()

    def append(self, lines: bytes) -> None:
        if self._failure:
            raise self._failure
        self._queue.put(lines)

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
                    batches = [self._queue.get()]
                    while not self._queue.empty():
                        batches.append(self._queue.get())
                    last = batches[-1] is None
                    self._write(b"".join(filter(None, batches)), last)
        except Exception as failure:
            self._failure = failure

    def _write(self, content: bytes, last: bool) -> None:
        if self._compressor:
            end = zstandard.COMPRESSOBJ_FLUSH_FINISH if last else zstandard.COMPRESSOBJ_FLUSH_BLOCK
            content = self._compressor.compress(content) + self._compressor.flush(end)
        while content:  # a nearly full disk takes only a part, and refuses the next
            written = self._file.write(content)
            self.size += written
            content = content[written:]
