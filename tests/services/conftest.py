"""Real servers, as `.ci/install-services` installs them."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.store.directory import RunDirectory

SERVICES = Path(__file__).parents[2] / ".services"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """A program on a free loopback port. It gets none of our environment but `PATH`."""

    def __init__(self, command, folder, env, headers, address_variable):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.headers = f"http://127.0.0.1:{port}", headers
        self.command = [*map(str, command)]
        if address_variable:
            env = env | {address_variable: f"127.0.0.1:{port}"}
        else:
            self.command += ["--host", "127.0.0.1", "--port", str(port)]
        self.log = folder / "server.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=folder,
                env={"PATH": os.environ["PATH"], "HOME": str(folder)} | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | self.headers
        with _DIRECT.open(urllib.request.Request(self.url + path, data, headers)) as response:
            return json.load(response)

    def wait_for(self, path, holds=bool):
        for _ in range(1500):
            try:
                if holds(last := self.call(path)):
                    return
            except OSError as error:
                last = error
            if self.process.poll() is not None:
                break
            time.sleep(0.1)
        pytest.fail(f"{path} gave {last}\n{self.log.read_text(errors='replace')[-4000:]}")

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def installed(missing):
    def find(name):
        if not (SERVICES / name).exists():
            missing(f".services/{name} is missing: run .ci/install-services")
        return SERVICES / name

    return find


@pytest.fixture
def start(installed, tmp_path):
    servers = []

    def start_server(program, *arguments, ready, env=None, headers=None, address_variable=None):
        command = [installed(f"bin/{program}"), *arguments]
        server = Server(command, tmp_path, env or {}, headers or {}, address_variable)
        servers.append(server)
        server.wait_for(ready)
        return server

    yield start_server
    for server in servers:
        server.stop()


@pytest.fixture
def run(goldbench, tmp_path):
    """Runs a scenario. Gives its output, its summary, and each configuration's counted records."""

    def run_scenario(name, items, scenario, exit_code=0):
        golden = "".join(json.dumps(item) + "\n" for item in items)
        (tmp_path / f"{name}.jsonl").write_text(golden)
        (tmp_path / f"{name}.yaml").write_text(json.dumps({"golden": f"{name}.jsonl"} | scenario))
        done = goldbench("run", f"{name}.yaml", "--out", name)
        print(done.stdout)
        assert done.returncode == exit_code, done.stderr
        output = " ".join((done.stdout + done.stderr).split())
        if exit_code == 2:
            return SimpleNamespace(output=output)
        directory, records = RunDirectory(tmp_path / name), defaultdict(list)
        for trial in directory.trials():
            for batch in directory.records(trial):
                records[trial.configuration] += [each for each in batch if each.phase == "load"]
        return SimpleNamespace(
            path=directory.path,
            output=output,
            summary=json.loads((directory.path / "summary.json").read_bytes()),
            records=list(records.values()),
        )

    return run_scenario
