"""Locust has no TTFT, so this user reads the stream itself. Runs in Locust's environment."""

import json
import os
import time
from itertools import count

import gevent
from locust import FastHttpUser, events, task

LOAD = json.loads(os.environ["LOAD"])
BODY = {
    "model": "clockwork",
    "stream": LOAD["stream"],
    "messages": [{"role": "user", "content": "What is item 1 for?"}],
}
seats = count()
ttfts: list[float] = []  # Locust's own percentiles are rounded, which would count against it


class Asker(FastHttpUser):
    def on_start(self):
        time.sleep(LOAD["ramp"] * next(seats) / LOAD["users"])

    @task
    def ask(self):
        start = time.perf_counter()
        reply = self.client.post("/v1/chat/completions", json=BODY, stream=LOAD["stream"])
        if not LOAD["stream"]:
            assert reply.json()["choices"][0]["message"]["content"]
            return
        first, raw = None, reply._response  # its readline returns as soon as a line is there
        while line := raw.readline(b"\n"):
            if line[6:7] == b"{":
                delta = json.loads(line[6:].decode())["choices"][0]["delta"]
                if delta.get("content") and first is None:
                    first = time.perf_counter()
        raw.release()
        ttfts.append((first - start) * 1000)


@events.test_start.add_listener
def stop_on_time(environment, **_):
    """`--run-time` would take Locust's start-up out of the load's length."""

    def wait():
        time.sleep(LOAD["seconds"])
        environment.runner.quit()

    gevent.spawn(wait)


@events.quitting.add_listener
def save(**_):
    with open("ttft_ms.json", "w") as file:
        json.dump(ttfts, file)
