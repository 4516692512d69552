import asyncio
import json
import subprocess
import sys
import time

import pytest
from aiohttp import web


class Project:
    """A folder with a golden set and a scenario, and a service that knows the answers."""

    def __init__(self, folder, serve):
        self.folder, self.out, self.asked, self.delay = folder, folder / "out", [], 0
        self.replies = {}
        self.url = serve(self.handle)
        self.golden(
            {"id": f"q{n}", "query": f"Code {n}?", "expected_answer": f"{n}00" if n > 3 else None}
            for n in range(1, 10)
        )

    async def handle(self, request):
        query = (await request.json())["question"]
        self.asked.append(query)
        await asyncio.sleep(self.delay)
        if query in self.replies:
            return await self.replies[query](request)
        n = int(query[5:-1])
        return web.json_response({"answer": f"It is {n}00." if n > 3 else "FAIL_RESPONSE"})

    def golden(self, rows):
        text = "".join(json.dumps(row) + "\n" for row in rows)
        (self.folder / "golden.jsonl").write_text(text)

    def scenario(self, target=None, **keys):
        described = {
            "kind": "http",
            "url": f"{self.url}/ask",
            "body": {"question": "{{query}}"},
            "reply": {"answer": "answer"},
        }
        scenario = {"golden": "golden.jsonl", "target": described | (target or {})} | keys
        (self.folder / "goldbench.yaml").write_text(json.dumps(scenario, indent=1))
        return self.folder / "goldbench.yaml"

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def start(self):
        command = [sys.executable, "-m", "bench", "run", "--out", self.out]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.folder, text=True, **pipes)

    def wait_for_records(self, name, count):
        file = self.out / "records" / name
        while not file.exists() or file.read_bytes().count(b"\n") < count:
            time.sleep(0.02)


@pytest.fixture
def project(tmp_path, serve):
    return Project(tmp_path, serve)
