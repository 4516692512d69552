"""The score of each distinct reply, kept on disk while a run is scored, so memory stays flat."""

import sqlite3
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from bench.errors import GoldbenchError

Keys = NDArray[np.int64]


class DistinctScores:
    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file, which goes when it is closed.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE scores (key INTEGER UNIQUE, score BLOB)")

    def add(self, scores: Iterable[tuple[int, bytes]]) -> None:
        """Each key with its score as JSON."""
        try:
            self._database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", scores)
        except sqlite3.OperationalError as error:
            raise GoldbenchError(
                f"cannot keep scores in the temporary folder: {error}. Make room or set TMPDIR, "
                "then use `goldbench report` on the run."
            ) from None

    def get(self, keys: Collection[int]) -> dict[int, bytes]:
        """Of up to 30,000 keys."""
        marks = ",".join("?" * len(keys))
        query = f"SELECT key, score FROM scores WHERE key IN ({marks})"
        return dict(self._database.execute(query, list(keys)))

    def missing(self, keys: Keys) -> Keys:
        """Those of the keys that have no score yet, each once, and without 0."""
        return np.setdiff1d(keys[keys != 0], self._keys("SELECT key FROM scores"))

    def unsure(self) -> Keys:
        query = "SELECT key FROM scores WHERE json_extract(CAST(score AS TEXT), '$.sure') = 0"
        return self._keys(query)

    def _keys(self, query: str) -> Keys:
        return np.fromiter((key for (key,) in self._database.execute(query)), np.int64)

    def close(self) -> None:
        self._database.close()
