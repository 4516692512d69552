import json
import os
import subprocess
import sys

import pytest

from benchmarks.page import ROOT
from benchmarks.watch import Usage

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2,
        reason="needs Linux and two cores",
    ),
]

WATCH = """
import json, os, pathlib, sys
from benchmarks.watch import watch
command, folder = [sys.executable, "-c", sys.argv[1]], pathlib.Path(sys.argv[2])
usage = watch(command, folder, core=max(os.sched_getaffinity(0)), limit=float(sys.argv[3]))
print(json.dumps(vars(usage)))
"""
ORPHAN = """
import os, time
done, held = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        while time.process_time() < 0.3:
            pass
        print(os.getpid(), flush=True)
        os.close(held)
        time.sleep(200)
    os._exit(0)
os.close(held)
os.read(done, 1)
"""


def python(*words):
    """In a process of its own, because measuring adopts orphans and pins a core."""
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")


def test_an_orphan_is_counted_and_ended(tmp_path):
    usage = json.loads(python("-c", WATCH, ORPHAN, tmp_path, 100).stdout)
    assert usage["exit_code"] == 0
    assert usage["cpu"] >= 0.3
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "output.txt").read_text()), 0)


def test_a_command_that_hangs_is_ended(tmp_path):
    usage = json.loads(python("-c", WATCH, "import time; time.sleep(200)", tmp_path, 0.2).stdout)
    assert usage["exit_code"] is None


def test_cpu_before_a_moment_is_left_out():
    usage = Usage(started=100, seconds=20, cpu=14, samples=[(110, 9), (111, 10)])
    assert usage.cpu_after(110.5) == 4.5


def test_results_are_kept_and_redrawn(tmp_path):
    peers = ("-m", "benchmarks.peers", "--results", tmp_path)
    for tool, test, scale in (("aiohttp", "streams-256", 0.1), ("goldbench", "streams-16", 0.2)):
        done = python(*peers, "--tools", tool, "--tests", test, "--scale", scale, "--repeats", 1)
        assert done.returncode == 0, done.stderr
    assert python(*peers, "--draw").stdout == done.stdout
    assert "bare aiohttp 3." in done.stdout
    folder = tmp_path / "goldbench/streams-16/1-long"
    run = json.loads((folder / "run.json").read_text())
    assert run["replies"] == len((folder / "report/records/001.jsonl").read_text().splitlines())
    assert min(run["reported"]["ttft_ms.p50"], run["logged"]["ttft_ms.p50"]) >= 50


def test_the_whole_job_is_measured_and_agrees_with_numpy(shared):
    done = python("-m", "benchmarks.whole_job", "--replies", 100, "--only", "memory")
    assert done.returncode == 0, done.stderr
    rows = [line.split("|") for line in done.stdout.splitlines() if line.startswith("|")]
    figures = {row[1].strip(): row[2] for row in rows}
    assert float(figures["Worst error of a latency percentile, %"]) <= 0.1
    assert 0 < float(figures["Disk for a reply, compressed, with its score, kB"]) < 11
