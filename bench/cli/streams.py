"""Standard streams whose failure, such as a closed pipe, never stops a command halfway."""

import io
import os
import sys
from typing import TextIO


class Output(io.TextIOWrapper):
    """After a failed write it discards its text, and keeps the error in `failure`."""

    failure: OSError | None = None

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError as error:
            self._discard(error)
            return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self._discard(error)

    def _discard(self, error: OSError) -> None:
        self.failure = error
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), self.fileno())


def protect_streams() -> Output:
    """Replaces stdout and stderr, and returns stdout."""
    # The number of a stream that was closed would go to the next file opened, such as the records.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stderr = _protected(sys.stderr, 2)
    sys.stdout = stdout = _protected(sys.stdout, 1)
    return stdout


def _protected(stream: TextIO | None, descriptor: int) -> Output:
    if stream is None:
        return Output(os.fdopen(descriptor, "wb", closefd=False), "utf-8", "backslashreplace")
    # A console may not have Chinese.
    return Output(stream.buffer, stream.encoding, "backslashreplace", line_buffering=True)
