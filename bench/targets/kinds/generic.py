"""Targets that the scenario describes: any HTTP service, and a Python callable."""

from bench.scenario.target import (
    CacheControl,
    EventSelectors,
    ReplySelectors,
    Signal,
    TargetSettings,
)
from bench.targets.kinds.service import Service

HTTP = Service(
    defaults=TargetSettings(
        kind="http",
        reply=ReplySelectors(error="error"),
        events=EventSelectors(error="data.error"),
    )
)

# A callable's dict has the names of `reply`; its contexts are texts, or {id, text, score}.
_RETURNED = {name: name for name in ReplySelectors.__struct_fields__} | {
    "contexts": "contexts[].text || contexts",
    "context_ids": "not_null(context_ids, contexts[].id)",
    "context_scores": "context_scores || contexts[].score",
    "input_tokens": "input_tokens || usage.input_tokens",
    "output_tokens": "output_tokens || usage.output_tokens",
}

PYTHON = Service(
    defaults=TargetSettings(
        kind="python",
        reply=ReplySelectors(**_RETURNED),
        cache=CacheControl(hit=Signal(field="cache_hit")),
    )
)
