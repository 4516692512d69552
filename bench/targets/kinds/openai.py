"""OpenAI chat completions."""

from typing import Any

from bench.scenario.target import (
    EventSelectors,
    ReplySelectors,
    Stop,
    TargetSettings,
)
from bench.targets.service import OUTPUT_TOKENS, Service

# Many servers and gateways speak this API, and each brings reasons of its own.
STOP_REASONS: dict[str, Stop] = {
    "stop": "complete",
    "eos": "complete",
    "eos_token": "complete",
    "end_turn": "complete",
    "stop_sequence": "complete",
    "length": "cut_short",
    "max_tokens": "cut_short",
    "model_length": "cut_short",
    "model_context_window_exceeded": "cut_short",
    "content_filter": "refused",
    "refusal": "refused",
    "safety": "refused",
    "sensitive": "refused",
    "tool_calls": "tool_call",
    "function_call": "tool_call",
    "tool_use": "tool_call",
    "abort": "failed",
    "aborted": "failed",
    "cancelled": "failed",
    "error": "failed",
    "insufficient_system_resource": "failed",
    "network_error": "failed",
    "repetition": "failed",
    "timeout": "failed",
}

# Azure, OpenAI and Alibaba Cloud refuse a prompt with a 400.
BLOCKED = (
    "contains(['content_filter', 'content_policy_violation', 'data_inspection_failed'], error.code)"
)


def _selectors(at: str, message: str) -> dict[str, Any]:
    """A reply and each event have the same shape, but for the name of the message."""
    choice, usage = f"{at}choices[0]", f"{at}usage"
    said = f"{choice}.{message}"
    return {
        "reasoning": f"{said}.reasoning_content || {said}.reasoning",
        "refusal": f"{said}.refusal",
        "tool_calls": f"{said}.tool_calls || {said}.function_call",
        "stop_reason": f"{choice}.finish_reason",
        "logprobs": f"{choice}.logprobs.content[].logprob",
        # Some gateways send a bare code.
        "error": f"{at}error || ({at}code && !({at}choices) && {at}code)",
        "input_tokens": f"{usage}.prompt_tokens",
        "output_tokens": f"{usage}.completion_tokens",
        "total_tokens": f"{usage}.total_tokens",
        "cached_tokens": f"{usage}.prompt_tokens_details.cached_tokens"
        f" || {usage}.prompt_cache_hit_tokens || {usage}.cached_tokens",
        "reasoning_tokens": f"{usage}.completion_tokens_details.reasoning_tokens"
        f" || {usage}.reasoning_tokens",
        # From llama.cpp.
        "timings": f"{at}timings && {at}timings.{{prompt: prompt_ms, generate: predicted_ms}}",
    }


REPLY = ReplySelectors(
    answer="choices[0].message.content", blocked=BLOCKED, **_selectors("", "message")
)
EVENTS = EventSelectors(
    choice="data.choices[0].index",
    text="data.choices[0].delta.content",
    done="raw == '[DONE]'",
    **_selectors("data.", "delta"),
)

SERVICE = Service(
    defaults=TargetSettings(
        kind="openai",
        path="/chat/completions",
        body={"messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=REPLY,
        events=EVENTS,
    ),
    root="/v1",
    history_in="messages",
    stop_reasons=STOP_REASONS,
    length_params={"max_tokens": OUTPUT_TOKENS},
    stream_params={"stream_options": {"include_usage": True}},
)
