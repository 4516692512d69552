import numpy as np
import pytest

COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
HEARTBEAT = "/api/v2/heartbeat"
SET_EF = {
    "method": "PUT",
    "url": COLLECTIONS + "/{{collection_id}}",
    "body": {"new_configuration": {"hnsw": {"ef_search": "{{target.vars.ef}}"}}},
}

_random = np.random.default_rng(1)
VECTORS = _random.normal(size=(5000, 64)).astype(np.float32)
QUERIES = _random.normal(size=(80, 64)).astype(np.float32)
ITEMS = [{"id": f"q{n}", "query": f"q{n}", "vector": row.tolist()} for n, row in enumerate(QUERIES)]


@pytest.fixture
def chroma(start, tmp_path, monkeypatch):
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")  # for the servers that hooks start
    quiet = {"ANONYMIZED_TELEMETRY": "False"}
    server = start("chroma", "run", "--path", "db", ready=HEARTBEAT, env=quiet)
    index = {"hnsw": {"space": "l2", "ef_search": 10}}
    collection = server.call(COLLECTIONS, {"name": "handbook", "configuration": index})["id"]
    rows = {"ids": [str(n) for n in range(len(VECTORS))], "embeddings": VECTORS.tolist()}
    server.call(f"{COLLECTIONS}/{collection}/add", rows)
    np.save(tmp_path / "vectors.npy", VECTORS)
    return server


def sweep(server, setup):
    target = {"kind": "chroma", "url": server.url, "collection": "handbook"}
    return {
        "target": target | {"setup": setup, "ready": HEARTBEAT},
        "load": {"concurrency": 2, "passes": 1},
        "cache": "none",
        "ann": {"truth": "vectors", "vectors": "vectors.npy"},
        "matrix": {"target.vars.ef": [10, 50, 400]},
    }


def recall_by_numpy(records):
    assert len(records) == len(QUERIES)
    found = 0
    for record in records:
        distances = np.linalg.norm(VECTORS - QUERIES[int(record.item[1:])], axis=1)
        found += np.isin(distances.argsort()[:10], list(map(int, record.reply.context_ids))).sum()
    return found / (10 * len(records))


def recalls(result):
    return [each["metrics"]["ann_recall@10"] for each in result.summary["configurations"]]


def notices(result):
    return {each["code"] for each in result.summary["warnings"] + result.summary["findings"]}


def test_an_ef_sweep_raises_recall_only_with_a_restart(chroma, run):
    ignored = run("no-restart", ITEMS, sweep(chroma, [SET_EF]))
    assert len(set(recalls(ignored))) == 1
    assert "setting_ignored" in notices(ignored)
    assert "may need a restart" in ignored.output

    chroma.stop()
    launch = {"command": chroma.command, "background": True}
    steps = [launch, {"url": HEARTBEAT, "poll": True}, SET_EF, launch]
    swept = run("ef-search", ITEMS, sweep(chroma, steps))
    low, middle, high = recalls(swept)
    assert low + 0.1 < middle < high
    assert high > 0.95
    assert recalls(swept) == pytest.approx([recall_by_numpy(each) for each in swept.records])
    assert "setting_ignored" not in notices(swept)
    with pytest.raises(OSError, match="refused"):
        chroma.call(HEARTBEAT)
