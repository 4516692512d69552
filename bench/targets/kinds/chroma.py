"""Chroma's vector search."""

import contextlib
from uuid import UUID

from bench.errors import TargetUnavailable
from bench.scenario.schema import Configuration
from bench.scenario.target import Call, ReplySelectors, TargetSettings
from bench.targets.http.calls import send_call
from bench.targets.request import endpoint, split_url
from bench.targets.service import Service, with_defaults


async def _collection_id(configuration: Configuration) -> str:
    """Chroma finds a collection by its name, but queries and changes it by its id."""
    target = with_defaults(configuration.scenario.target)
    with contextlib.suppress(ValueError):
        return str(UUID(target.collection or ""))
    origin, path, query = split_url(endpoint(target, stream=False))
    found = await send_call(
        configuration, Call(origin + path.removesuffix("/query") + query, "GET")
    )
    if type(found) is not dict or type(found.get("id")) is not str:
        raise TargetUnavailable(f"Chroma gave no id for the collection '{target.collection}'.")
    return str(found["id"])


SERVICE = Service(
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
    own_keys=("collection",),
    unused_keys=("model",),
    collection_id=_collection_id,
)
