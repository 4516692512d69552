"""The built-in demo service. It is our own, so its cache may be reset unasked."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from bench.errors import BadInput, TargetUnavailable
from bench.scenario.target import (
    CacheControl,
    Call,
    EventSelectors,
    Overlay,
    ReplySelectors,
    Signal,
    TargetSettings,
)
from bench.targets import processes
from bench.targets.service import Service
from bench.text.language import _

_SELECTORS = {
    "contexts": "contexts[].text",
    "context_ids": "contexts[].id",
    "context_scores": "contexts[].score",
    "confidence": "confidence",
    "error": "error",
    "input_tokens": "usage.input_tokens",
    "output_tokens": "usage.output_tokens",
    "timings": "timings",
}


@asynccontextmanager
async def _start(target: TargetSettings) -> AsyncIterator[str]:
    settings = msgspec.json.encode(target.params).decode()
    corpus = ["--corpus", target.corpus] if target.corpus else []
    # It exits when its stdin closes, so it ends with this process, even after a kill.
    with processes.start(
        [sys.executable, "-m", "bench.demo", "--settings", settings, *corpus],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as demo:
        try:
            yield await _url_of(demo)
        finally:
            await processes.stop(demo)


async def _url_of(demo: processes.Process) -> str:
    assert demo.stdout
    while line := await asyncio.to_thread(demo.stdout.readline):
        if line.startswith(b"listening on "):
            return f"http://127.0.0.1:{int(line.split()[-1])}"
    code = await processes.wait(demo, processes.STOP_PATIENCE)
    if code == BadInput.exit_code:
        raise BadInput("The demo service refused its settings or its corpus, as it says above.")
    raise TargetUnavailable(f"The demo service stopped before it was ready, with code {code}.")


def _simulated(target: TargetSettings) -> str | None:
    if target.params.get("generator"):
        return None
    return _(
        "The demo service's pace of generation is simulated. Its retrieval, caches, "
        "queue and mistakes are real."
    )


SERVICE = Service(
    defaults=TargetSettings(
        kind="demo",
        path="/ask",
        body={"question": "{{query}}", "stream": "{{stream}}"},
        reply=ReplySelectors(answer="answer", **_SELECTORS),
        events=EventSelectors(
            text="data.delta",
            done="raw == '[DONE]'",
            cumulative=False,
            **{name: f"data.{selector}" for name, selector in _SELECTORS.items()},
        ),
        cache=CacheControl(
            bypass=Overlay(headers={"Cache-Control": "no-cache"}),
            reset=Call(url="/cache/clear"),
            hit=Signal(header="X-Cache"),
            layers={
                "embedding": Signal(header="X-Cache-Embedding"),
                "retrieval": Signal(header="X-Cache-Retrieval"),
                "answer": Signal(header="X-Cache"),
            },
        ),
        exact=Overlay(params={"exact": True}),
    ),
    refusal_text=r"\AFAIL_RESPONSE\Z",
    history_in="history",
    own_keys=("corpus",),
    unused_keys=("model",),
    start=_start,
    simulated=_simulated,
)
