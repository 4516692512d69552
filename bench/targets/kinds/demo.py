"""The built-in demo service. It is our own, so its cache may be reset unasked."""

from bench.scenario.target import (
    CacheControl,
    Call,
    EventSelectors,
    Overlay,
    ReplySelectors,
    Signal,
    TargetSettings,
)
from bench.targets.kinds.service import Service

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

DEMO = Service(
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
)
