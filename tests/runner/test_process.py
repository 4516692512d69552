"""Signals, broken streams and a second command, met by the real program."""

import os
import signal
import subprocess
import sys
import time

import pytest

import bench
from bench.errors import BadInput
from bench.runner.plan import make_plan

pytestmark = pytest.mark.slow

SLOW_SCORER = """
import pathlib, time

def score(*args, **named):
    pathlib.Path(__file__).with_name("scoring").touch()
    while True:
        time.sleep(0.01)
"""


def test_a_live_run_is_locked_and_a_hangup_ends_it_in_good_order(project):
    project.delay = 0.02
    teardown = [{"command": [sys.executable, "-c", "open('torn-down', 'w')"]}]
    project.scenario({"teardown": teardown}, load={"duration": 600})
    with project.start() as process:
        try:
            project.wait_for_records("001.jsonl", 1)
            with pytest.raises(BadInput, match="in use"):
                bench.load_run(project.out)
        finally:
            process.send_signal(signal.SIGHUP)
        process.communicate(timeout=60)
    assert (process.returncode, project.summary()["exit_code"]) == (130, 130)
    assert (project.folder / "torn-down").exists()


def test_a_signal_stops_the_scoring_and_keeps_the_records(project):
    (project.folder / "slow.py").write_text(SLOW_SCORER)
    project.scenario(scoring={"scorer": "slow:score"})
    process, deadline = project.start(), time.monotonic() + 60
    try:
        while not (project.folder / "scoring").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        process.terminate()
        _, said = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == 130
    assert "goldbench report" in said
    assert "Traceback" not in said
    assert not (project.out / "summary.json").exists()
    assert (project.out / "records/001.jsonl").read_text().count("\n") == 9


def test_a_closed_pipe_and_a_closed_stream_leave_the_exit_code_alone(project):
    project.scenario()
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", "bench", "run", "--out", "out"],
        cwd=project.folder,
        stdout=writing,
        preexec_fn=lambda: os.close(2),
    )
    os.close(writing)
    assert (done.returncode, project.summary()["verdict"]) == (0, "pass")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_is_lost_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "bench", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 4
    assert done.stderr == "error: cannot write to standard output: No space left on device.\n"


@pytest.mark.parametrize(
    "keys",
    [
        {"repeats": 100_000_000},
        {"repeats": 100_000_000, "load": {"duration": 1}},
        {"repeats": 10, "load": {"requests": 200_000_000}},
        {"matrix": {"load.requests": [600_000_000, 700_000_000]}},
    ],
)
def test_a_plan_over_the_limit_is_refused(project, keys):
    with pytest.raises(BadInput, match="over the limit"):
        make_plan(project.scenario(**keys))
