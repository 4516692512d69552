"""Dify's chat apps: chatbots, agents and chatflows."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import Service, with_conversation_id

_METADATA = {
    "contexts": "metadata.retriever_resources[].content",
    "context_ids": "metadata.retriever_resources[].document_name",
    "context_scores": "metadata.retriever_resources[].score",
    "input_tokens": "metadata.usage.prompt_tokens",
    "output_tokens": "metadata.usage.completion_tokens",
}

SERVICE = Service(
    defaults=TargetSettings(
        kind="dify",
        path="/v1/chat-messages",
        body={"query": "{{query}}", "inputs": {}, "user": "goldbench"},
        params={"response_mode": "blocking", "auto_generate_name": False},
        reply=ReplySelectors(answer="answer", error="code && message", **_METADATA),
        events=EventSelectors(
            text="data.event == 'message' && data.answer",
            interim="data.event == 'agent_message' && data.answer",
            answer="data.event == 'message_replace' && data.answer",
            error="data.event == 'error' || data.event == 'workflow_paused'"
            " || (data.event == 'workflow_finished' && data.data.status == 'failed'"
            " && (data.data.error || `true`))",
            tool_calls="data.event == 'agent_thought' && data.tool && data",
            done="data.event == 'message_end'",
            cumulative=False,
            **{name: f"data.{selector}" for name, selector in _METADATA.items()},
        ),
    ),
    adjust=lambda target: with_conversation_id(target, "conversation_id", "conversation_id"),
    resends_kept=True,
    may_hide_contexts=True,
    stream_params={"response_mode": "streaming"},
    unused_keys=("model",),
)
