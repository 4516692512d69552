import shutil
from types import SimpleNamespace

import pytest

import bench

pytestmark = pytest.mark.slow


def test_a_compressed_run_reads_like_a_plain_one(project):
    scenario = project.scenario(load={"passes": 3})
    plain = bench.run(scenario, out=project.folder / "plain")
    small = bench.run(scenario, out=project.out, overrides={"compress": True})
    stored = sorted(str(file.relative_to(project.out)) for file in project.out.glob("*/*.jsonl*"))
    assert stored == ["records/001.jsonl.zst", "scores/001.jsonl.zst"]
    answers = [[record.reply.answer for _, record in run.records()] for run in (plain, small)]
    assert len(answers[0]) == 27
    assert answers[0] == answers[1]
    (project.out / "summary.json").unlink()
    assert bench.load_run(project.out).summary == small.summary


@pytest.mark.parametrize(("free", "warnings"), [(1_000_000, 1), (10**12, 0)])
def test_a_run_that_will_outgrow_the_disk_says_so_once(
    project, monkeypatch, capsys, free, warnings
):
    monkeypatch.setattr("bench.runner.disk.CHECK_EVERY", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    scenario = project.scenario(load={"rate": 50, "duration": 3600}, abort_if="latency_ms.p50 > 0")
    bench.run(scenario, out=project.out)
    assert capsys.readouterr().err.count("its disk has") == warnings
