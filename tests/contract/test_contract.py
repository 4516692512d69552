"""What a release offered or stored keeps working. Never edit the pinned files to pass."""

import json
import shutil
from pathlib import Path

import pytest

import bench
from tests.contract.surface import surface

HERE = Path(__file__).parent
FORMAT_1 = HERE.parent / "runs/format-1"


@pytest.mark.parametrize("release", sorted(HERE.glob("releases/*.txt")), ids=lambda path: path.stem)
def test_no_command_key_or_python_name_is_lost(release):
    pinned = release.read_text("utf-8").splitlines()
    assert sorted(set(pinned) - set(surface())) == []


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}/{key}"
            yield from key_paths(child, f"{path}/{key}")
    elif isinstance(value, list):
        for child in value:
            yield from key_paths(child, f"{path}[]")


@pytest.fixture
def summaries(goldbench, tmp_path):
    """The summary that the release wrote, and today's from the same records."""
    stored = shutil.copytree(FORMAT_1, tmp_path / "stored")
    (stored / "summary.json").unlink()
    done = goldbench("report", stored)
    assert done.returncode == 0, done.stderr
    return [json.loads((folder / "summary.json").read_bytes()) for folder in (FORMAT_1, stored)]


def test_a_format_1_run_keeps_every_key_of_its_summary(summaries):
    before, after = summaries
    assert sorted(set(key_paths(before)) - set(key_paths(after))) == []


def test_a_format_1_run_keeps_its_figures(summaries):
    before, after = (summary["configurations"] for summary in summaries)
    for old, new in zip(before, after, strict=True):
        for key in ("name", "settings", "verdict", "confusion"):
            assert new[key] == old[key]
        # The release promised its percentiles to 0.1%.
        for name, value in old["metrics"].items():
            expected = None if value is None else pytest.approx(value, rel=1e-3)
            assert new["metrics"][name] == expected, name


def test_a_format_1_summary_opens_as_it_was_stored():
    summary = bench.load_run(FORMAT_1).summary
    stored = json.loads((FORMAT_1 / "summary.json").read_bytes())
    assert summary.configurations[0].metrics == stored["configurations"][0]["metrics"]
