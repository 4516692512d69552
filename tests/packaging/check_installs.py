"""Installs goldbench as a user would, and uses it far from the checkout.

It takes minutes, so `make test` leaves it out. Run: pytest tests/packaging/check_installs.py
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
import zipfile
from itertools import chain
from pathlib import Path

import pytest

pytestmark = pytest.mark.timeout(900)

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSIONS = ("3.11", "3.13")
NEEDS_EXTRA = {
    "bleu": "scoring.metrics=[bleu]",
    "dask": "load.scheduler=tcp://127.0.0.1:{port}",
    "models": "target.params.embedder=minilm",
    "parquet": "golden=golden.parquet",
    "pgvector": "target={{kind: pgvector, url: 'postgresql://127.0.0.1:{port}/db', collection: t}}",
    "redis": "target.params.redis_url=redis://127.0.0.1:{port}",
}


def attempt(*command, cwd=None, env=None):
    outside = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.run(
        command, cwd=cwd, env=outside | (env or {}), capture_output=True, encoding="utf-8"
    )


def call(*command, cwd=None, exit_code=0):
    done = attempt(*command, cwd=cwd)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("goldbench-*-py3-none-any.whl"))


@pytest.fixture(scope="module")
def install(tmp_path_factory, missing):
    """Returns the programs' folder of a new environment."""

    def install_from(source, version, *more):
        if not (python := ROOT / f".services/bin/python{version}").exists():
            missing(f"there is no Python {version}: run .ci/install-services")
        folder = tmp_path_factory.mktemp("environment")
        call(python, "-m", "venv", folder)
        assert call(folder / "bin/python", "--version").startswith(f"Python {version}.")
        call(folder / "bin/pip", "install", source, *more, cwd=folder)
        return folder / "bin"

    return install_from


@pytest.fixture(scope="module", params=VERSIONS)
def programs(request, install, wheel):
    return install(wheel, request.param)


@pytest.fixture
def samples(tmp_path):
    folder = tmp_path / "样例 and spaces"
    for name in ("scenarios", "golden"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def assert_run_passes(programs, folder, *arguments, env=None):
    for _ in range(5):
        shutil.rmtree(folder / "runs", ignore_errors=True)
        done = attempt(programs / "goldbench", "run", *arguments, cwd=folder, env=env)
        # A busy machine rightly voids a run. Nothing else earns another try.
        if not re.search(r"^invalid .*The generator ran late", done.stdout, re.MULTILINE):
            break
    assert done.returncode == 0, done.stdout + done.stderr
    (summary,) = folder.glob("runs/*/summary.json")
    assert json.loads(summary.read_bytes())["verdict"] == "pass"
    assert "<svg" in summary.with_name("report.html").read_text(encoding="utf-8")


def init_and_run(programs, folder):
    call(programs / "goldbench", "init", cwd=folder)
    assert_run_passes(programs, folder)


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    paths = [*ROOT.glob("bench/**/*"), *ROOT.glob("goldbench/*")]
    files = (path for path in paths if path.is_file() and path.suffix != ".pyc")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {"bench/py.typed", "bench/report/templates/page.html"} <= packed
    assert packed == {file.relative_to(ROOT).as_posix() for file in files}


def test_init_and_run_from_the_wheel(programs, tmp_path):
    init_and_run(programs, tmp_path)


def test_init_and_run_from_a_git_url(install, tmp_path):
    init_and_run(install(f"git+{ROOT.as_uri()}", VERSIONS[-1]), tmp_path)


@pytest.mark.parametrize("name", ["quickstart.yaml", "quickstart.zh.yaml"])
def test_the_quickstart_passes(programs, samples, name):
    assert_run_passes(programs, samples, f"scenarios/{name}")


def test_every_sample_passes_its_checks(programs, samples):
    scenarios = list(samples.glob("scenarios/*.yaml"))
    assert scenarios
    for scenario in scenarios:
        call(programs / "goldbench", "run", scenario, "--dry-run", cwd=samples)


def test_each_missing_extra_names_its_install_command(programs, samples):
    assert set(NEEDS_EXTRA) == set(PROJECT["optional-dependencies"]) - {"dev"}
    (samples / "golden.parquet").write_bytes(b"PAR1")
    (samples / "vectors.jsonl").write_text('{"query": "Who?", "vector": [1, 0]}')
    command = programs / "goldbench", "run", "scenarios/quickstart.yaml"
    command += "--set", "golden=vectors.jsonl", "--set", "cache=none", "--set", "slo=null", "--set"
    for extra, setting in NEEDS_EXTRA.items():
        with socket.socket() as unlistening:
            unlistening.bind(("127.0.0.1", 0))
            override = setting.format(port=unlistening.getsockname()[1])
            output = call(*command, override, cwd=samples, exit_code=2)
        assert f"pip install '.[{extra}]'" in output
        assert "Traceback" not in output


def test_the_lowest_version_of_each_dependency_works(install, wheel, samples):
    declared = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    lowest = [each.replace(">=", "==") for each in declared if ">=" in each]
    programs = install(f"{wheel}[dev]", VERSIONS[0], "--no-compile", *lowest)
    call(programs / "goldbench", "run", "--help")
    call(programs / "goldbench", "run", "--no-such-option", exit_code=2)
    assert_run_passes(programs, samples, "scenarios/quickstart.yaml")
    call(programs / "pytest", "-q", "-n", "2", "-m", "not slow", cwd=ROOT)


def test_chinese_needs_neither_uvloop_nor_a_utf8_locale(install, wheel, samples):
    """As on Windows."""
    programs = install(wheel, VERSIONS[-1])
    call(programs / "pip", "uninstall", "--yes", "uvloop")
    folder = samples.rename(samples.with_name("ascii"))
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    arguments = "scenarios/quickstart.zh.yaml", "--set", "load.workers=2"
    assert_run_passes(programs, folder, *arguments, env=ascii_only)
