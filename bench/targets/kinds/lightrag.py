"""LightRAG's server. Its references are files, so the context ids are file paths."""

from bench.scenario.target import (
    CacheControl,
    Call,
    EventSelectors,
    Overlay,
    ReplySelectors,
    Signal,
    TargetSettings,
)
from bench.targets.service import Service

# It sends this with a 200 when its model call fails. Finding nothing has other words.
_FAILED = "'No relevant context found for the query.'"

SERVICE = Service(
    defaults=TargetSettings(
        kind="lightrag",
        path="/query",
        stream_path="/query/stream",
        body={"query": "{{query}}", "include_chunk_content": True},
        reply=ReplySelectors(
            answer="response",
            contexts="references[].content[]",
            context_ids="references[].file_path",
            error=f"error || (response == {_FAILED} && response)",
        ),
        events=EventSelectors(
            text="data.response",
            contexts="data.references[].content[]",
            context_ids="data.references[].file_path",
            error=f"data.error || (data.response == {_FAILED} && data.response)",
            done="eof",
        ),
        strip=r"(?ms)^#{1,6} *(References|参考文献|参考资料)[ :：]*\r?$.*",
        # A cached answer comes whole, on a line that has this flag. Only a stream shows it.
        cache=CacheControl(hit=Signal(event="data.response && data.llm_generated == `true`")),
    ),
    history_in="conversation_history",
    refusal_text=r"\[no-context\]",
    suggested=CacheControl(
        bypass=Overlay(params={"user_prompt": "Request {{uuid}}"}),
        reset=Call(url="/documents/clear_cache", body={}),
    ),
    unused_keys=("model",),
)
