"""Qdrant's vector search."""

from bench.scenario.target import Overlay, ReplySelectors, TargetSettings
from bench.targets.service import Service

SERVICE = Service(
    defaults=TargetSettings(
        kind="qdrant",
        path="/collections/{{collection}}/points/query",
        body={"query": "{{vector}}", "limit": 10, "with_payload": True},
        reply=ReplySelectors(
            contexts="result.points[].payload.text",
            context_ids="result.points[].id",
            context_scores="result.points[].score",
            error="status.error",
            timings="{search: time}",
        ),
        timings_unit="s",
        exact=Overlay(params={"params": {"exact": True, "quantization": {"ignore": True}}}),
    ),
    best_first=True,
    own_keys=("collection",),
    unused_keys=("model",),
)
