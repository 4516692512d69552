import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import bench
from bench.errors import BadInput
from bench.features.trend.command import find_trend
from bench.features.trend.history import read_history
from bench.features.trend.render import render_page, render_trend
from bench.features.trend.result import Mark
from bench.features.trend.steps import find_steps
from bench.features.trend.tracks import follow
from bench.scenario.decisions import Tolerance
from benchmarks.trend import history, night

RELEASED = Path(__file__).parents[2] / "runs/format-1"
SERVICE = """
def answer(query):
    return "I don't know." if query == "Colour 0?" else "It is blue."
"""


def trend_of(runs):
    return find_trend(runs, follow(runs), [])


def nights(*stretches):
    """Each stretch is a number of nights, and what `night` takes."""
    random = np.random.default_rng(1)
    settings = [options for count, options in stretches for _ in range(count)]
    return [night(random, day, **options) for day, options in enumerate(settings)]


def steps_in(values):
    return [step.at for step in find_steps(np.array(values, float), Tolerance(5, 0.1), 0.003)]


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([100, 101, 99, 200, 202, 199], [3]),
        ([100, 101, 99, 100, 102, 200, 202], []),
        ([100, 101, 99, 300, 310, 100, 102, 99], []),
        ([100, 101, 99, 100, 300, 100, 300, 300, 99, 101, 100, 99], []),
        ([100, 101, 99, 300, 310, 305, 100, 102, 99], [3, 6]),
        ([100, 101, 99, 100, 400, 100, 200, 202, 199, 201], [6]),
        ([100] * 6 + [105] * 6, []),
        ([100] * 9, []),
    ],
)
def test_a_step_must_last_three_runs_and_pass_the_tolerance(values, steps):
    assert steps_in(values) == steps


def test_two_bad_nights_beside_a_slightly_slow_one_are_no_change():
    steady = (100 * np.random.default_rng(0).lognormal(0, 0.1, 100)).tolist()
    assert steps_in([*steady, 360, 250, 145, *steady]) == []


def test_a_steady_noisy_service_seldom_seems_to_change():
    assert sum(bool(history(seed, 30).changes) for seed in range(40)) <= 2


def test_broken_questions_are_a_change_and_only_the_unsteady_ones_are_flaky():
    found = history(0, 20, 6, broken=4)
    assert [(c.metric, c.at, c.change) for c in found.changes] == [("accuracy", 20, "worse")]
    assert {"q0", "q1"} <= {each.id for each in found.flaky} <= {"q0", "q1", "q2", "q3", "q4"}


@pytest.mark.parametrize(("field", "mark"), [("scorer", "scorer"), ("golden_digest", "golden_set")])
def test_a_new_method_is_marked_and_is_no_change_in_the_service(field, mark):
    runs = nights((8, {}), (8, {"broken": 10}))
    for run in runs[8:]:
        setattr(run.summary, field, "other")
    found = trend_of(runs)
    assert "accuracy" not in [change.metric for change in found.changes]
    assert found.marks == [Mark(8, mark)]


def test_asking_harder_questions_is_no_change():
    runs = nights((12, {"broken": 10}))
    for day, run in enumerate(runs):
        tally = run.tallies[0]
        for left_out in range(20, 28) if day < 6 else range(5, 13):
            tally.scored[left_out] = tally.right[left_out] = 0
        run.summary.configurations[0].metrics["accuracy"] = sum(tally.right) / sum(tally.scored)
    assert trend_of(runs).changes == []


def test_invalid_runs_keep_their_place_and_count_for_nothing():
    runs = nights((8, {}), (3, {"slower": 9}), (2, {}), (5, {"slower": 3}))
    for run in runs[8:11]:
        run.summary.configurations[0].verdict = "invalid"
    assert {change.at for change in trend_of(runs).changes} == {13}


def test_configurations_pair_by_their_settings_in_any_order():
    fast, slow = nights((12, {})), nights((6, {"slower": 2}), (6, {"slower": 40}))
    for day, (run, other) in enumerate(zip(fast, slow, strict=True)):
        second = replace(other.summary.configurations[0], name="big", settings={"top_k": 9})
        run.summary.configurations.insert(day % 2, second)
        run.tallies.insert(day % 2, other.tallies[0])
    assert {(c.configuration, c.at) for c in trend_of(fast).changes} == {("big", 6)}


def test_the_outputs_name_the_run_and_keep_its_tags_as_text():
    runs = nights((8, {}), (4, {"slower": 3}))
    runs[8].summary.tags = {"commit": "<b>\x1b[2J"}
    found, tracks = trend_of(runs), follow(runs)
    page, text = render_page(found, tracks), render_trend(found, tracks)
    assert "Worse since run #9" in text
    assert "\x1b" not in text
    assert "commit=&lt;b&gt;" in page


def test_a_slowdown_that_was_mended_is_not_the_headline():
    runs = nights((20, {}), (5, {"slower": 3}), (20, {}))
    assert "nothing has stayed worse" in render_trend(trend_of(runs), follow(runs))


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trend")
    (folder / "colours.py").write_text(SERVICE)
    rows = (f"Colour {number}?,blue\n" for number in range(4))
    (folder / "golden.csv").write_text("query,expected_answer\n" + "".join(rows))
    scenario = folder / "s.yaml"
    scenario.write_text("golden: golden.csv\ntarget: {kind: python, callable: 'colours:answer'}")
    return bench.run(scenario, out=folder / "run", progress=False, tags={"commit": "abc"}).path


@pytest.mark.slow
def test_a_run_keeps_its_tags_and_version_when_it_is_reported_again(real_run):
    summary = bench.load_run(real_run, rescore=True).summary
    assert summary.tags == {"commit": "abc"}
    assert summary.goldbench_version[0].isdigit()


@pytest.mark.slow
def test_an_older_run_gives_the_same_tally_from_its_requests(real_run, tmp_path):
    shutil.copytree(real_run, tmp_path / "old")
    (tmp_path / "old/questions.json").unlink()
    (new, old), _warnings = read_history([real_run, tmp_path])
    tallies = [run.tallies[0] for run in (new, old)]
    counts = [sorted(zip(t.queries, t.scored, t.right, strict=True)) for t in tallies]
    assert counts[0] == counts[1]
    assert counts[0][:2] == [("Colour 0?", 1, 0), ("Colour 1?", 1, 1)]


def test_the_command_reads_every_release_and_goes_past_a_damaged_run(goldbench, real_run, tmp_path):
    shutil.copytree(RELEASED, tmp_path / "runs/released")
    shutil.copytree(real_run, tmp_path / "runs/killed")
    (tmp_path / "runs/killed/summary.json").unlink()
    (tmp_path / "runs/damaged").mkdir()
    (tmp_path / "runs/damaged/summary.json").write_text("{")
    before = set((tmp_path / "runs").rglob("*"))
    result = goldbench("trend", real_run, "runs", "--json", "--out", "page")
    found = json.loads(result.stdout)
    assert result.returncode == 0
    assert sorted(Path(run["path"]).name for run in found["runs"]) == ["killed", "released", "run"]
    assert "damaged is left out" in found["warnings"][0]
    assert "commit=abc" in (tmp_path / "page/trend.html").read_text()
    assert set((tmp_path / "runs").rglob("*")) == before


def test_a_folder_without_runs_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="found no run"):
        read_history([tmp_path])
