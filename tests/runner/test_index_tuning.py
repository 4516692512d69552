import sys

import pytest
from aiohttp import web

import bench
from bench.report.tables import by_number, headline
from bench.runner.plan import make_plan

BUILD = """
import json, sys
print(sys.argv[1], file=open("builds", "a"))
print("[1/1] building")
print(json.dumps({"size": 10 * int(sys.argv[1])}, indent=1))
"""


@pytest.mark.slow
def test_an_index_is_built_once_for_all_its_ef_values(project):
    command = [sys.executable, "-S", "-c", BUILD, "{{target.vars.m}}"]
    step = {"command": command, "once": True, "measure": {"index_mb": "size", "other": "absent"}}
    scenario = project.scenario(
        {"setup": [step]},
        matrix={"target.vars.ef": [10, 40], "target.vars.m": [8, 16]},
        slo=["setup.index_mb <= 100"],
    )
    results = bench.run(scenario, out=project.out, progress=False).summary.configurations

    assert (project.folder / "builds").read_text().split() == ["8", "16"]
    assert [each.metrics["setup.index_mb"] for each in results] == [80, 160, 80, 160]
    assert [each.verdict for each in results] == ["pass", "fail", "pass", "fail"]
    assert results[2].metrics["setup_s"] == results[0].metrics["setup_s"] > 0
    assert results[0].metrics["setup.other"] is None
    assert "Setup: index_mb" in (project.out / "summary.md").read_text("utf-8")


@pytest.mark.slow
def test_exact_neighbours_are_found_once_for_each_set_of_data(project, serve):
    exact = []

    async def search(request):
        body = await request.json()
        exact.extend([body["shelf"]] * ("exact" in body))
        found = 10 if "exact" in body else body["ef"]
        return web.json_response(
            [f"{body['shelf']}{n}" for n in [*range(found), *range(20, 30)]][:10]
        )

    target = {"url": serve(search), "reply": {"context_ids": "@"}}
    scenario = project.scenario(
        target | {"exact": {"params": {"exact": True}}},
        ann={"truth": "target"},
        matrix={"target.params.shelf": ["a", "b"], "target.params.ef": [3, 8]},
    )
    results = bench.run(scenario, out=project.out, progress=False).summary.configurations

    assert exact == ["a"] * 9 + ["b"] * 9
    assert [each.metrics["ann_recall@10"] for each in results] == [0.3, 0.8, 0.3, 0.8]


@pytest.mark.parametrize(
    ("target", "keys", "words"),
    [
        ({"teardown": [{"url": "/x", "once": True}]}, {}, "only for a setup step"),
        ({"setup": [{"url": "/x", "measure": {"a": "b["}}]}, {}, "measure.a"),
        ({}, {"slo": ["setup.index_mb < 5"]}, "Add `measure`"),
        ({"space": "cosine"}, {}, "does not apply"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, target, keys, words):
    with pytest.raises(bench.BadInput, match=words):
        make_plan(project.scenario(target, **keys))


@pytest.mark.slow
def test_a_callable_that_only_retrieves_is_scored_on_retrieval(project):
    results = [
        "[7, 1]",
        "numpy.array([7, 1])",
        "[('7', 0.9), ('1', 0.2)]",
        "[{'id': 7, 'text': 'x'}, {'id': 1, 'text': 'y'}]",
        "{'context_ids': [7, 1]}",
    ]
    code = f"import numpy\ndef search(query, form):\n    return [{', '.join(results)}][form]"
    (project.folder / "only_retrieves.py").write_text(code)
    project.golden([{"query": "Which?", "expected_answer": "this", "source": "1"}])
    target = {"kind": "python", "callable": "only_retrieves:search"}
    scenario = project.scenario(
        target | dict.fromkeys(["url", "body", "reply"]),
        matrix={"target.params.form": list(range(len(results)))},
    )
    summary = bench.run(scenario, out=project.out, progress=False).summary

    figures = [(c.metrics["mrr"], c.metrics["accuracy"], c.verdict) for c in summary.configurations]
    assert figures == [(0.5, None, "pass")] * len(results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("returned", "item", "accuracy", "mrr"),
    [
        (["Par", "is"], {"expected_answer": "Paris"}, 1, None),
        (["It is ", "Lyon."], {"expected_answer": "Paris", "source": "a"}, 0, None),
        (["首都是", "巴黎"], {"expected_answer": "巴黎", "source": "a"}, 1, None),
        (["b", "City guide"], {"expected_answer": "Paris", "source": "City guide"}, None, 0.5),
        (["b", "c"], {"expected_answer": "Paris", "source": "a"}, None, 0),
        (["City guide"], {"source": "a"}, None, 0),
    ],
)
def test_the_golden_set_tells_a_list_of_ids_from_an_answer_in_pieces(
    project, returned, item, accuracy, mrr
):
    (project.folder / "returns_a_list.py").write_text("def ask(query, texts):\n    return texts")
    project.golden([{"query": "Which city?"} | item])
    target = {"kind": "python", "callable": "returns_a_list:ask", "params": {"texts": returned}}
    scenario = project.scenario(target | dict.fromkeys(["url", "body", "reply"]))
    (result,) = bench.run(scenario, out=project.out, progress=False).summary.configurations

    assert (result.metrics["accuracy"], result.metrics.get("mrr")) == (accuracy, mrr)


@pytest.mark.slow
def test_a_search_with_no_known_sources_shows_no_answer_columns(project):
    (project.folder / "no_sources.py").write_text("def search(query):\n    return ['a', 'b']")
    project.golden([{"query": "Which?"}])
    target = {"kind": "python", "callable": "no_sources:search"}
    scenario = project.scenario(target | dict.fromkeys(["url", "body", "reply"]))
    table = headline(by_number(bench.run(scenario, out=project.out, progress=False).summary))

    assert [column.metric for column in table.columns][-2:] == ["qps", "error_rate"]
    assert "`source`" in table.notes[-1]
