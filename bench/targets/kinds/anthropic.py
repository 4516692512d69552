"""Anthropic messages."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import OUTPUT_TOKENS, Service

_PROMPT = "[input_tokens, cache_read_input_tokens, cache_creation_input_tokens]"
_USAGE = "(data.usage || data.message.usage)"

SERVICE = Service(
    defaults=TargetSettings(
        kind="anthropic",
        path="/v1/messages",
        headers={"anthropic-version": "2023-06-01"},
        body={"max_tokens": 1024, "messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=ReplySelectors(
            answer="content",
            stop_reason="stop_reason",
            error="error",
            input_tokens=f"usage.{_PROMPT}",
            output_tokens="usage.output_tokens",
            cached_tokens="usage.cache_read_input_tokens",
            reasoning_tokens="usage.output_tokens_details.thinking_tokens",
        ),
        events=EventSelectors(
            text="data.delta.text",
            reasoning="data.delta.thinking || (data.delta.signature && `true`)"
            " || data.content_block.type == 'redacted_thinking'",
            tool_calls="(data.content_block.name && data.content_block)"
            " || (data.delta.partial_json && data.delta.{arguments: partial_json})",
            stop_reason="data.delta.stop_reason",
            error="data.error",
            input_tokens=f"{_USAGE} && {_USAGE}.{_PROMPT}",
            output_tokens="data.usage.output_tokens",
            cached_tokens="data.usage.cache_read_input_tokens"
            " || data.message.usage.cache_read_input_tokens",
            reasoning_tokens="data.usage.output_tokens_details.thinking_tokens",
            done="data.type == 'message_stop'",
        ),
    ),
    length_params={"max_tokens": OUTPUT_TOKENS},
    stop_reasons={
        "end_turn": "complete",
        "stop_sequence": "complete",
        "max_tokens": "cut_short",
        "model_context_window_exceeded": "cut_short",
        "pause_turn": "cut_short",
        "refusal": "refused",
        "tool_use": "tool_call",
    },
    history_in="messages",
    needs=("model",),
)
