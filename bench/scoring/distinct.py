"""The score of each distinct reply, kept on disk while a run is scored, so memory stays flat."""

import json
import sqlite3
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from bench.errors import GoldbenchError

Keys = NDArray[np.int64]

_ADD = (
    "INSERT INTO scores VALUES (?, ?) "
    "ON CONFLICT (key) DO UPDATE SET score = excluded.score WHERE length(score) = 0"
)


class DistinctScores:
    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file, which goes when it is closed.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE scores (key INTEGER UNIQUE, score BLOB)")

    def reserve(self, keys: Collection[int]) -> list[int]:
        """Those of the keys that are new here. The caller must `add` a score for each."""
        known = self.get(keys)
        new = [key for key in keys if key not in known]
        self.add((key, b"") for key in new)
        return new

    def add(self, scores: Iterable[tuple[int, bytes]]) -> None:
        """Each key with its score as JSON. The first score for a key stands."""
        try:
            self._database.executemany(_ADD, scores)
        except sqlite3.OperationalError as error:
            raise GoldbenchError(
                f"cannot keep scores in the temporary folder: {error}. Make room or set TMPDIR, "
                "then use `goldbench report` on the run."
            ) from None

    def get(self, keys: Collection[int]) -> dict[int, bytes]:
        query = "SELECT key, score FROM scores WHERE key IN (SELECT value FROM json_each(?))"
        return dict(self._database.execute(query, [json.dumps(list(keys))]))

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
