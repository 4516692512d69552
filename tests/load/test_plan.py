import pytest

from bench.errors import BadSetting, MissingExtra
from bench.load import limits

COLD = {"mode": "cold"}
STAGE = {"duration": 1, "rate": 1}


@pytest.mark.parametrize(
    ("key", "scenario"),
    [
        ("load.rate", {"load": {"concurrency": 2, "rate": 5}}),
        ("load.requests", {"load": {"duration": 2, "requests": 5}}),
        ("load.max_rate", {"load": {"rate": 2, "max_rate": 5}}),
        ("load.think_time", {"load": {"stages": [STAGE], "think_time": 5}}),
        ("load.max_in_flight", {"load": {"max_in_flight": 5}}),
        ("load.rate", {"load": {"rate": float("inf")}}),
        ("load.rate", {"load": {"rate": 1e-300}}),
        ("load.concurrency", {"load": {"concurrency": 10**400}}),
        ("load.duration", {"load": {"rate": 0.1, "duration": 1}}),
        ("load.workers", {"load": {"workers": 1000}}),
        ("load.stages", {"load": {"stages": [STAGE, {"duration": 1, "concurrency": 1}]}}),
        ("load.stages", {"load": {"stages": [STAGE | {"rate": 0}]}}),
        ("load.paraphrases", {"load": {"paraphrases": 0.5}}),
        ("load.warmup_queries", {"load": {"warmup_queries": ["hi"]}}),
        ("cache.mode", {"cache": {"mode": "bypass"}, "able": ()}),
        ("cache.mode", {"cache": COLD, "able": ("bypass",)}),
        ("cache.mode", {"cache": COLD, "load": {"concurrency": 11}}),
        ("cache.mode", {"cache": COLD, "load": {"rate": 11, "duration": 1}}),
        ("cache.mode", {"cache": COLD, "load": {"popularity": {"zipf": 1}}}),
        ("cache.mode", {"cache": {"mode": "mixed"}}),
        ("cache.hit_ratio", {"cache": {"hit_ratio": 0.5}}),
        ("cache.probe", {"cache": {"probe": True}, "able": ()}),
        ("cache.update.at", {"cache": {"update": {"at": 9, "call": {"url": "/"}}}, "load": STAGE}),
        ("ann.truth", {"ann": {"truth": "target"}}),
        ("budget.cost", {"budget": {"cost": 1}}),
        ("abort_if", {"abort_if": ["coverage < 50%"]}),
        ("abort_if", {"abort_if": ["error_rate < 50%"]}),
        ("abort_if", {"abort_if": ["error_rate > 50"]}),
    ],
)
def test_bad_settings_are_named(plan, key, scenario):
    with pytest.raises(BadSetting) as caught:
        plan(**scenario)
    assert caught.value.key == key


@pytest.mark.parametrize(
    ("load", "requests", "seconds"),
    [
        ({}, 10, None),
        ({"duration": 5, "warmup": 1}, None, 6),
        ({"passes": 3, "warmup": 1}, None, None),
        ({"rate": 4, "passes": 2, "warmup": 1}, 24, 6),
        ({"rate": 100_000, "duration": 10_000}, 10**9, 10_000),
    ],
)
def test_the_plan_is_exact(plan, load, requests, seconds):
    planned = plan(load=load)
    assert (planned.requests, planned.seconds) == (requests, seconds)


def test_connections_must_fit_the_limit_on_open_files(plan, monkeypatch):
    monkeypatch.setattr(limits, "allow_connections", lambda: 100)
    with pytest.raises(BadSetting, match="ulimit"):
        plan(load={"concurrency": 101})
    assert plan(load={"concurrency": 101, "workers": 2}).workers == 2
    assert plan(load={"rate": 5}).max_in_flight == 100


def test_dask_is_an_extra(plan, monkeypatch):
    monkeypatch.setattr("bench.load.plan.find_spec", lambda name: None)
    with pytest.raises(MissingExtra):
        plan(load={"scheduler": "tcp://127.0.0.1:8786"})


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.jsonl", '{"time": 7.5, "query": "再问"}\n\n{"time": 6, "query": "问题 1"}', "utf-8"),
        (
            "a.csv",
            "Timestamp,Query\r\n1767225600000,问题 1\r\n1767225601500,再问\r\n,\r\n",
            "utf-8-sig",
        ),
        (
            "a.tsv",
            "时间\t问题\n2026-03-01T09:00:00Z\t问题 1\n2026-03-01 17:00:01.5+08:00\t再问",
            "utf-16",
        ),
    ],
)
async def test_a_log_is_replayed_however_it_was_saved(run, service, tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    load = {"replay": str(tmp_path / name), "replay_speed": 100}
    known, unknown = (await run(service(), load=load)).load
    assert (known.item, known.query, unknown.item, unknown.query) == ("q1", None, None, "再问")
    assert unknown.due - known.due == pytest.approx(0.015)
