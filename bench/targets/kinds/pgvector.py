"""PostgreSQL's pgvector: a nearest-neighbour query on one table, through asyncpg."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import msgspec

from bench.errors import BadSetting, MissingExtra, describe_error
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.target import Overlay, ReplySelectors, TableColumns, TargetSettings
from bench.store.reply import ErrorKind, Reply, now
from bench.targets.errors import redactor
from bench.targets.http.calls import reset_cache
from bench.targets.request import split_url
from bench.targets.service import Service, with_defaults
from bench.targets.target import Question, Sessions
from bench.targets.templates import fill, scenario_values, to_json
from bench.targets.values import as_numbers

_OPERATORS = {"l2": "<->", "cosine": "<=>", "dot": "<#>"}
_QUERY_CANCELED = "57014"  # the SQLSTATE of a statement that ran out of time


class _Connection(NamedTuple):
    link: Any  # asyncpg has no type annotations
    search: Any  # the prepared statement


class PgvectorTarget:
    """Each search in flight has a connection, which is kept for the next."""

    sessions: Sessions | None = None

    def __init__(self, configuration: Configuration) -> None:
        import asyncpg

        self._connect = asyncpg.connect
        self._configuration = configuration
        self._target = with_defaults(configuration.scenario.target)
        self._sql = search_sql(configuration.scenario)
        self._redact = redactor(self._target)
        self._vectors: dict[str, str] = {}  # by item, as pgvector writes them
        self._idle: defaultdict[bool, list[_Connection]] = defaultdict(list)  # by `exact`

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        if not find_spec("asyncpg"):
            raise MissingExtra("kind: pgvector", "pgvector")
        _check(configuration.scenario)
        return {False}

    def prepare(self, question: Question) -> None:
        if (item := question.item) and item.vector and item.id not in self._vectors:
            self._vectors[item.id] = msgspec.json.encode(item.vector).decode()

    async def ask(self, question: Question) -> Reply:
        self.prepare(question)
        vector, sent = question.item and self._vectors.get(question.item.id), now()
        if not vector:
            return self._failed(sent, "generator", "the question has no vector")
        idle, connection = self._idle[question.exact], None
        try:
            async with asyncio.timeout(self._target.timeout):
                connection = idle.pop() if idle else await self._open(question.exact)
                rows = await connection.search.fetch(vector, self._target.limit)
        except Exception as error:
            if connection is None:
                return self._failed(sent, "connect", describe_error(error))
            if isinstance(error, TimeoutError) or getattr(error, "sqlstate", "") == _QUERY_CANCELED:
                connection.link.terminate()
                return self._failed(sent, "timeout", "no result within the time limit")
            kind: ErrorKind = "disconnected" if connection.link.is_closed() else "service_error"
            return self._failed(sent, kind, describe_error(error))
        except asyncio.CancelledError:
            if connection:
                connection.link.terminate()
            raise
        finally:
            if connection and not connection.link.is_closed():
                idle.append(connection)
        return _reply(sent, now(), rows)

    async def reset(self) -> None:
        await reset_cache(self._configuration)

    async def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().link.terminate()

    async def _open(self, exact: bool) -> _Connection:
        target = self._target
        # With `statement_timeout`, the server too gives up a search that has timed out.
        settings = {"statement_timeout": f"{target.timeout * 1000 + 100:.0f}"}
        for params in (target.params, target.exact.params if exact and target.exact else {}):
            filled = fill(params, scenario_values(self._configuration.scenario))
            settings.update(_flat_settings(filled))
        link = await self._connect(target.url)
        try:
            # Until pgvector is loaded, the server would accept a misspelt setting of its own.
            await link.execute("SELECT '[1]'::vector")
            await link.executemany("SELECT set_config($1, $2, false)", settings.items())
            return _Connection(link, await link.prepare(self._sql))
        except BaseException:
            link.terminate()
            raise

    def _failed(self, sent: float, kind: ErrorKind, detail: str) -> Reply:
        return Reply(sent=sent, end=now(), error=kind, detail=self._redact(detail))


def search_sql(scenario: Scenario) -> str:
    """Takes the question's vector as $1, and the number of neighbours as $2."""
    target = scenario.target
    columns = target.columns or TableColumns()
    space = target.space or (scenario.ann.space if scenario.ann else "l2")
    table = ".".join(map(_quoted, (target.collection or "").split(".", 1)))
    distance = f"{_quoted(columns.vector)} {_OPERATORS[space]} $1"
    text = _quoted(columns.text) if columns.text else "NULL"
    return (
        f"SELECT {_quoted(columns.id)}::text, {distance}, {text}::text "
        f"FROM {table} ORDER BY 2 LIMIT $2"
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _flat_settings(params: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """`hnsw: {ef_search: 40}` is `hnsw.ef_search`. A matrix writes it so, so it comes last."""
    for name, value in sorted(params.items(), key=lambda pair: isinstance(pair[1], dict)):
        if isinstance(value, dict):
            yield from _flat_settings(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, to_json(value)


def _reply(sent: float, end: float, rows: list[tuple[str | None, float | None, str]]) -> Reply:
    found = [
        (id or "", -distance, text or "") for id, distance, text in rows if distance is not None
    ]
    texts = tuple(text for _, _, text in found)
    return Reply(
        sent=sent,
        first_text=end,
        first_answer=end,
        end=end,
        context_ids=tuple(id for id, _, _ in found),
        context_scores=as_numbers([score for _, score, _ in found]),
        contexts=texts if any(texts) else None,
    )


def _check(scenario: Scenario) -> None:
    target, ann = scenario.target, scenario.ann
    url = target.url or ""
    # A password that is not escaped would be read, shown and stored as part of the address.
    escaped = url.count("@") == min(split_url(url)[0].count("@"), 1)
    if not (url.startswith(("postgresql://", "postgres://")) and escaped):
        raise BadSetting(
            "target.url",
            "write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any @, /, ? or # "
            "in the password percent-encoded.",
        )
    if not target.collection:
        raise BadSetting("target.collection", "name the table to search.")
    if "limit" in target.params:
        raise BadSetting("target.params.limit", "is no setting of PostgreSQL. Use target.limit.")
    if scenario.stream:
        raise BadSetting("stream", "a database returns its rows whole. Set stream: false.")
    if target.cache and target.cache.bypass:
        raise BadSetting("target.cache.bypass", "does not apply to kind: pgvector. Remove it.")
    if ann and ann.truth == "vectors" and target.space not in (None, ann.space):
        raise BadSetting("ann.space", f"is {ann.space}, but target.space is {target.space}.")


SERVICE = Service(
    defaults=TargetSettings(
        kind="pgvector",
        limit=10,
        # These two tell the usual checks that it needs each item's vector, and only retrieves.
        body={"vector": "{{vector}}"},
        reply=ReplySelectors(context_ids="id"),
        exact=Overlay(params={"enable_indexscan": "off", "enable_seqscan": "on"}),
    ),
    own_keys=("collection", "columns", "limit", "space"),
    unused_keys=(
        *("path", "stream_path", "model", "method", "headers", "body", "reply", "events"),
        *("traceparent", "tls", "proxy", "auth"),
    ),
    client=PgvectorTarget,
)
