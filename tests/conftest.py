import asyncio
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from aiohttp import web

ROOT = Path(__file__).parents[1]

pytest_plugins = [
    "tests.fixtures.scorer_function",
    "tests.fixtures.simulated_run",
    "tests.fixtures.stored_run",
    "tests.fixtures.user_files",
]

# A test that uses one of these starts a whole program, so `make test-fast` leaves it out.
SLOW_FIXTURES = {"goldbench", "clockwork", "installed", "launch", "browser", "shared"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def missing():
    """Call with a reason when something that a test needs is absent."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(missing):
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        missing("the public data sets are not in ../shared/data")
    return folder


class Clockwork:
    def __init__(self, flags, log):
        self.log = log
        command = [sys.executable, ROOT / "benchmarks/clockwork.py", "--log", log, *map(str, flags)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = f"http://127.0.0.1:{self.process.stdout.readline().split()[-1]}/v1"

    def stop(self):
        """Returns the server's own log, a row for each request."""
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def clockwork(tmp_path):
    servers = []

    def start(*flags):
        servers.append(Clockwork(flags, tmp_path / f"clockwork-{len(servers)}.jsonl"))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def serve():
    """Serves an aiohttp handler on every route, from a thread, and returns the base URL."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runners = []

    async def listen(handler):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    yield lambda handler: asyncio.run_coroutine_threadsafe(listen(handler), loop).result()
    for runner in runners:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def goldbench(tmp_path):
    """Runs the real program, in a scratch folder unless told otherwise."""

    def run(*args, cwd=tmp_path, env=None):
        return subprocess.run(
            [sys.executable, "-m", "bench", *map(str, args)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
        )

    return run
