import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import msgspec
import pytest

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.scenario.schema import Configuration, Scenario
from bench.targets.checks import check_target
from bench.targets.connect import connect
from bench.targets.target import Question

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".services/postgres/bin"
PASSWORD = "tr0ub4dor-and-3"
ITEM = Item(id="q", query="Near?", vector=(1.0, 0.1))
ODD_TABLE = 'Odd"; DROP TABLE points; --'


@pytest.fixture(scope="module")
def dsn(missing):
    if not PROGRAMS.exists():
        missing(".services/postgres is missing: run .ci/install-services")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [PROGRAMS / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, env={"LC_ALL": "C"}, check=True)

        call("initdb", "--username=tester", "--pwfile=password", "--auth=password", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        call("pg_ctl", "start", "--log=log", "--options", options)
        try:
            url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
            psql(
                url,
                """CREATE EXTENSION vector;
                CREATE TABLE points (id int, embedding vector(2));
                INSERT INTO points VALUES (1, '[1,0.5]'), (2, '[3,0.3]'), (3, '[9,9]'), (4, NULL);
                CREATE TABLE "Odd""; DROP TABLE points; --" AS
                    SELECT id AS "Key", embedding::halfvec(2) AS "a b", 'text ' || id AS body
                    FROM points;
                CREATE VIEW slow AS SELECT id, embedding FROM points, pg_sleep(30);""",
            )
            yield url
        finally:
            call("pg_ctl", "stop", "--mode=immediate")


def psql(url, sql):
    return subprocess.check_output([PROGRAMS / "psql", url, "-qAtc", sql], text=True).strip()


def configure(url, **target):
    target = {"kind": "pgvector", "url": url, "collection": "points"} | target
    scenario = msgspec.convert({"golden": {"path": "golden.jsonl"}, "target": target}, Scenario)
    return Configuration("test", {}, scenario, ".")


async def ask(url, **target):
    async with connect(configure(url, **target)) as client:
        return await client.ask(Question(ITEM.query, ITEM))


@pytest.mark.parametrize(("space", "order"), [("l2", "123"), ("cosine", "213"), ("dot", "321")])
async def test_each_space_ranks_by_its_own_distance(dsn, space, order):
    reply = await ask(dsn, space=space)
    assert reply.context_ids == tuple(order)
    assert list(reply.context_scores) == sorted(reply.context_scores, reverse=True)


async def test_names_are_only_ever_names(dsn):
    columns = {"id": "Key", "vector": "a b", "text": "body"}
    params = {"application_name": "x'; DROP TABLE points; --"}
    table = f"public.{ODD_TABLE}"
    reply = await ask(dsn, collection=table, columns=columns, limit=2, params=params)
    assert reply.contexts == ("text 1", "text 2")
    assert psql(dsn, "SELECT count(*) FROM points") == "4"


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"collection": "pints"}, '"pints" does not exist'),
        ({"params": {"hnsw.ef_serch": 40}}, "hnsw.ef_serch"),
        ({"params": {"hnsw": {"ef_search": 5000}}}, "outside the valid range"),
    ],
)
async def test_a_wrong_name_or_setting_fails_in_the_servers_words(dsn, target, words):
    reply = await ask(dsn, **target)
    assert reply.error == "connect"
    assert words in reply.detail


async def test_a_search_that_times_out_ends_on_the_server_too(dsn):
    assert (await ask(dsn, collection="slow", timeout=1)).error == "timeout"
    async with asyncio.timeout(20):
        while psql(dsn, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
            await asyncio.sleep(0.1)


@pytest.mark.parametrize(
    "url", ["postgresql://me:se/cret@db/x", "postgresql://me:se@cret@db/x", "password=secret"]
)
def test_a_dsn_whose_password_could_not_be_hidden_is_refused(url):
    with pytest.raises(BadSetting, match="percent-encoded") as caught:
        check_target(configure(url), [ITEM])
    assert "cret" not in str(caught.value)
