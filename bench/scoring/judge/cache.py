"""The judge's replies on disk: each is paid for once, and a report can be rebuilt offline."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from bench.errors import GoldbenchError
from bench.scenario.scoring import Judge
from bench.scenario.secrets import ENV_REFERENCE, MASK, is_secret_name
from bench.scoring.judge.response import Messages


def is_concealed(value: object) -> bool:
    """Whether a stored scenario has a mask where the value's secret was."""
    return MASK in str(value) or bool(ENV_REFERENCE.search(str(value)))


class JudgeCache:
    def __init__(self, database: sqlite3.Connection, judge: Judge) -> None:
        self._database, self._model = database, judge.model
        # Two servers may use one name for different models, so the address and the settings
        # count too, unless a stored scenario no longer shows them.
        parts = urlsplit(judge.url)
        params = {key: value for key, value in judge.params.items() if not is_secret_name(key)}
        server = [parts.netloc.rpartition("@")[2], parts.path.rstrip("/"), params]
        self._server = None if is_concealed(server) else _digest(server)

    def get(self, messages: Messages) -> str | None:
        found = self._database.execute(
            "SELECT reply FROM replies WHERE request = ? AND server = coalesce(?, server)",
            (_digest([self._model, messages]), self._server),
        ).fetchall()
        return str(found[0][0]) if len(set(found)) == 1 else None

    def put(self, messages: Messages, reply: str) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?, ?)",
            (_digest([self._model, messages]), self._server, reply),
        )


@contextmanager
def open_cache(folder: Path, judge: Judge) -> Iterator[JudgeCache]:
    file = folder / "judge.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Each reply is committed as it comes, so an interrupt loses nothing that was paid for.
        with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS replies"
                " (request TEXT, server TEXT, reply TEXT, PRIMARY KEY (request, server))"
            )
            yield JudgeCache(database, judge)
    except (OSError, sqlite3.Error) as error:
        raise GoldbenchError(
            f"cannot use the judge's cache {file}: {error}. "
            "Delete it if it is damaged, or set scoring.judge.cache to another folder."
        ) from None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
