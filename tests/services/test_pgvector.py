import asyncio
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import msgspec
import pytest

import bench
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


def test_the_guide_runs_as_written(dsn, tmp_path, monkeypatch):
    """With a smaller table and less load, and the DSN written into the file."""
    guide = (ROOT / "docs/ann-tuning.md").read_text("utf-8").partition("## Tuning pgvector")[2]
    shell, scenario = re.findall(r"^```\w+\n(.*?)^```", guide, re.M | re.S)[:2]
    monkeypatch.setenv("DATABASE_URL", dsn)
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(["sh", "-ec", shell.replace("20000", "2000")], cwd=tmp_path, check=True)
    (tmp_path / "pgvector.yaml").write_text(re.sub(r"\$\{.*\}", dsn, scenario))
    # On so small a table, the planner would rather read it all.
    small = {
        "load.passes": 1,
        "load.warmup": 0,
        "repeats": 1,
        "target.params.enable_seqscan": "off",
    }

    run = bench.run(tmp_path / "pgvector.yaml", out=tmp_path / "out", overrides=small)

    figures = [each.metrics for each in run.summary.configurations]
    recalls = [each["ann_recall@10"] for each in figures]
    assert recalls[0] < recalls[1] < recalls[2]
    assert recalls[0] < 0.8
    assert recalls[5] > 0.98
    assert len({each["setup_s"] for each in figures}) == 2
    assert figures[0]["setup.index_mb"] < figures[5]["setup.index_mb"]
    size = int(psql(dsn, "SELECT pg_relation_size('tuned')"))
    assert figures[5]["setup.index_mb"] == pytest.approx(size / 1e6)
    assert sum(record.phase == "exact" for _, record in run.records()) == 100
    files = [file for file in run.path.rglob("*") if file.is_file()]
    assert not [file for file in files if PASSWORD.encode() in file.read_bytes()]
