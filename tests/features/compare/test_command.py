"""`compare` and `capacity` as users run them, against services on real sockets."""

import json
import shutil

import pytest

import bench

pytestmark = pytest.mark.slow


@pytest.fixture
def asked(scenario, tmp_path):
    """Makes the run `base`, in which every answer is right."""
    asked = scenario(lambda body: body["n"] < body["wrong"])
    bench.run(tmp_path / "goldbench.yaml", out=tmp_path / "base", progress=False)
    asked.clear()
    return asked


@pytest.fixture
def worse(asked, tmp_path):
    """Also makes the run `new`, in which 12 of the 40 are wrong."""
    overrides = {"target.params.wrong": 12}
    bench.run(
        tmp_path / "goldbench.yaml", out=tmp_path / "new", overrides=overrides, progress=False
    )
    return tmp_path / "base", tmp_path / "new"


def reword(golden):
    golden.write_text(golden.read_text("utf-8").replace("word39x", "other"), "utf-8")


def test_a_run_fails_against_its_baseline_and_shows_the_questions(asked, goldbench, tmp_path):
    done = goldbench("run", "--out", "new", "--baseline", "base", "--set", "target.params.wrong=12")
    assert done.returncode == 1, done.stderr
    assert "问题" in done.stdout
    assert (tmp_path / "new/compare.html").exists()


def test_the_json_has_the_change_its_setting_and_its_questions(worse, goldbench):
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


def test_a_wide_tolerance_on_accuracy_does_not_excuse_broken_questions(worse):
    assert bench.compare(*worse, tolerances={"accuracy": "40%"}).exit_code == 1
    assert bench.compare(*worse, tolerances={"accuracy": "40%", "broken": "off"}).exit_code == 0


def test_different_golden_sets_are_compared_only_on_request(asked, tmp_path):
    base, edited = tmp_path / "base", shutil.copytree(tmp_path / "base", tmp_path / "edited")
    reword(edited / "golden.jsonl")
    with pytest.raises(bench.BadInput, match="39 are the same"):
        bench.compare(base, edited)
    found = bench.compare(base, edited, allow_different=True)
    assert (found.warnings[0].code, found.pairs[0].questions) == ("different_golden_sets", 39)


def test_a_baseline_with_another_golden_set_is_refused_before_any_load(asked, goldbench, tmp_path):
    reword(tmp_path / "golden.jsonl")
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
    assert (refused.returncode, asked) == (2, [])
    assert "No request succeeded" in refused.stderr
