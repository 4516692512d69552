import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Service:
    def __init__(self, process):
        self.process = process
        self.url = f"http://127.0.0.1:{int(process.stdout.readline().split()[-1])}"

    def send(self, path, body=None, headers=None):
        """Returns the status, the headers and the text."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        try:
            response = _DIRECT.open(urllib.request.Request(self.url + path, data, headers or {}))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read().decode()

    def ask(self, question, bypass=False, **fields):
        """The JSON reply, with `cache`: what the answer, embedding and retrieval layers said."""
        sent = {"Cache-Control": "no-cache"} if bypass else {}
        _, headers, text = self.send("/ask", {"question": question, **fields}, sent)
        layers = tuple(headers[f"X-Cache{name}"] for name in ("", "-Embedding", "-Retrieval"))
        return json.loads(text) | {"cache": layers, "headers": headers}

    def stream(self, question):
        _, _, text = self.send("/ask", {"question": question, "stream": True})
        data = [event.removeprefix("data: ") for event in text.strip().split("\n\n")]
        return [one if one == "[DONE]" else json.loads(one) for one in data]


@pytest.fixture
def launch(tmp_path):
    processes = []

    def start(corpus=None, **settings):
        unpaced = {"first_token_time": 0, "token_time": 0}
        command = [sys.executable, "-m", "bench.demo", "--settings", json.dumps(unpaced | settings)]
        process = subprocess.Popen(
            command + (["--corpus", corpus] if corpus else []),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)} | {"HF_HOME": _models()},
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


def _models():
    """Models stay where they are already kept, though the cache folder moves."""
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    return os.environ.get("HF_HOME", os.path.join(cache, "huggingface"))


@pytest.fixture
def demo(launch):
    return lambda corpus=None, **settings: Service(launch(corpus, **settings))
