"""A cache of what was read from texts, in memory and in a file that processes may share."""

import pickle
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

V = TypeVar("V")

_MOST_PAGES = 1 << 19  # of 4 kB, so 2 GiB


class SpillingMemo(dict[str, V]):
    """`memo[text]` is `read(text)`. The first texts stay in memory, up to sizes of `limit`.

    The others go to a temporary file. With a `shared_file` all do, for other processes to find.
    Those must have the same PYTHONHASHSEED.
    """

    def __init__(self, read: Callable[[str], V], size: Callable[[str], int], limit: int) -> None:
        self._read, self._size, self._room = read, size, limit
        self.shared_file = ""

    @cached_property
    def _file(self) -> sqlite3.Connection:
        # With no name, the file is private to this process and goes when it ends.
        file = sqlite3.connect(self.shared_file, isolation_level=None, check_same_thread=False)
        file.execute("PRAGMA synchronous = OFF")
        file.execute("PRAGMA journal_mode = WAL")  # readers then never wait for a writer
        file.execute(f"PRAGMA max_page_count = {_MOST_PAGES}")
        file.execute("CREATE TABLE IF NOT EXISTS memo (key INTEGER PRIMARY KEY, value BLOB)")
        return file

    def __missing__(self, text: str) -> V:
        if self._room <= 0:
            return self._through_file(text)
        self._room -= self._size(text)
        self[text] = value = self._through_file(text) if self.shared_file else self._read(text)
        return value

    def _through_file(self, text: str) -> V:
        """A full disk costs only time, since a text can always be read again."""
        with suppress(sqlite3.Error):
            found = self._file.execute("SELECT value FROM memo WHERE key = ?", (hash(text),))
            if row := found.fetchone():
                stored: V = pickle.loads(row[0])
                return stored
        value = self._read(text)
        with suppress(sqlite3.Error):
            self._file.execute("INSERT INTO memo VALUES (?, ?)", (hash(text), pickle.dumps(value)))
        return value
