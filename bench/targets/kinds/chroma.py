"""Chroma's vector search. It is queried by a collection's id, which is looked up by name."""

from bench.scenario.target import ReplySelectors, TargetSettings
from bench.targets.kinds.service import Service

CHROMA = Service(
    defaults=TargetSettings(
        kind="chroma",
        path="/collections/{{collection}}/query",
        body={
            "query_embeddings": ["{{vector}}"],
            "n_results": 10,
            "include": ["distances", "documents"],
        },
        reply=ReplySelectors(
            contexts="documents[0]",
            context_ids="ids[0]",
            context_distances="distances[0]",
            error="error && (message || error)",
        ),
    ),
    root="/api/v2/tenants/default_tenant/databases/default_database",
)
