"""`compare` and `capacity` as users run them, against services on real sockets."""

import json
import shutil


def test_a_regression_is_found_named_and_never_hidden(scenario, goldbench, tmp_path):
    asked = scenario(lambda body: body["n"] < body["wrong"])
    assert goldbench("run", "--out", "base").returncode == 0
    worse = goldbench(
        "run", "--out", "new", "--baseline", "base", "--set", "target.params.wrong=12"
    )
    assert worse.returncode == 1, worse.stderr
    assert "问题" in worse.stdout
    assert (tmp_path / "new/compare.html").exists()

    found = json.loads(goldbench("compare", "base", "new", "--json").stdout)
    (pair,) = found["pairs"]
    accuracy = pair["metrics"]["accuracy"]
    assert (found["verdict"], accuracy["change"]) == ("fail", "worse")
    assert (accuracy["base"], accuracy["new"]) == (1, 0.7)
    assert accuracy["interval"][0] < -0.3 < accuracy["interval"][1] < 0
    assert pair["settings"] == [{"key": "target.params.wrong", "base": 0, "new": 12}]
    assert {(flip["id"], flip["new_answer"]) for flip in pair["flipped"]} == {
        (f"q{n}", "banana") for n in range(12)
    }
    assert goldbench("compare", "base", "new", "--tolerance", "accuracy=40%").returncode == 0

    shutil.copytree(tmp_path / "base", tmp_path / "edited")
    for golden in (tmp_path / "edited/golden.jsonl", tmp_path / "golden.jsonl"):
        golden.write_text(golden.read_text("utf-8").replace("word39x", "other"), "utf-8")
    refused = goldbench("compare", "base", "edited")
    assert (refused.returncode, "39 are the same" in refused.stderr) == (2, True)
    found = json.loads(goldbench("compare", "base", "edited", "--allow-different", "--json").stdout)
    assert (found["warnings"][0]["code"], found["pairs"][0]["questions"]) == (
        "different_golden_sets",
        39,
    )
    asked.clear()
    assert (goldbench("run", "--baseline", "base").returncode, asked) == (2, [])


def test_configurations_pair_by_settings_or_by_choice(scenario, goldbench):
    scenario(lambda body: body["n"] < body["wrong"], matrix={"target.params.wrong": [0, 12]})
    goldbench("run", "--out", "a")
    assert goldbench("compare", "a:1", "a:2").returncode == 1
    found = json.loads(goldbench("compare", "a", "a:2", "--json").stdout)
    assert (found["verdict"], len(found["pairs"])) == ("pass", 1)
    assert [warning["code"] for warning in found["warnings"]] == ["unpaired_configuration"]
    assert "It has 1 (" in goldbench("compare", "a", "a:3").stderr


def test_an_invalid_baseline_is_refused_before_any_load(scenario, goldbench):
    asked = scenario(lambda body: body["absent"])  # the service answers 500
    assert goldbench("run", "--out", "base").returncode == 3
    asked.clear()
    refused = goldbench("run", "--baseline", "base")
    assert (refused.returncode, asked) == (2, []) and "No request succeeded" in refused.stderr
