"""Anthropic messages."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import Service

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
            answer="content[?type == 'text'].text",
            reasoning="content[].thinking",
            refused="stop_reason == 'refusal' || `null`",
            cut_short="stop_reason == 'max_tokens'",
            error="error",
            input_tokens=f"usage.{_PROMPT}",
            output_tokens="usage.output_tokens",
        ),
        events=EventSelectors(
            text="data.delta.text",
            reasoning="data.delta.thinking",
            refused="data.delta.stop_reason == 'refusal' || `null`",
            cut_short="data.delta.stop_reason == 'max_tokens'",
            error="data.error",
            input_tokens=f"{_USAGE} && {_USAGE}.{_PROMPT}",
            output_tokens="data.usage.output_tokens",
            done="data.type == 'message_stop'",
        ),
    ),
    needs=("model",),
)
