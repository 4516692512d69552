"""A cache of what was read from texts, which goes on in a temporary file when memory is full."""

import pickle
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

V = TypeVar("V")

_MOST_PAGES = 1 << 19  # of 4 kB, so 2 GiB


class SpillingMemo(dict[str, V]):
    """`memo[text]` is `read(text)`. The first texts stay in memory, up to sizes of `limit`."""

    def __init__(self, read: Callable[[str], V], size: Callable[[str], int], limit: int) -> None:
        self._read, self._size, self._room = read, size, limit

    @cached_property
    def _file(self) -> sqlite3.Connection:
        # With no name, the file is private to this process and goes when it ends.
        file = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        file.execute(f"PRAGMA max_page_count = {_MOST_PAGES}")
        file.execute("CREATE TABLE memo (key INTEGER PRIMARY KEY, value BLOB)")
        return file

    def __missing__(self, text: str) -> V:
        if self._room > 0:
            self._room -= self._size(text)
            self[text] = value = self._read(text)
            return value
        # A full disk costs only time, since a text can always be read again.
        with suppress(sqlite3.Error):
            found = self._file.execute("SELECT value FROM memo WHERE key = ?", (hash(text),))
            if row := found.fetchone():
                stored: V = pickle.loads(row[0])
                return stored
        value = self._read(text)
        with suppress(sqlite3.Error):
            self._file.execute("INSERT INTO memo VALUES (?, ?)", (hash(text), pickle.dumps(value)))
        return value
