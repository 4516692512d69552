"""OpenAI chat completions."""

from bench.scenario.target import (
    EventSelectors,
    ReplySelectors,
    TargetSettings,
)
from bench.targets.service import Service

REPLY = ReplySelectors(
    answer="choices[0].message.content",
    reasoning="choices[0].message.reasoning_content || choices[0].message.reasoning",
    refusal="choices[0].message.refusal",
    refused="choices[0].finish_reason == 'content_filter' || `null`",
    cut_short="choices[0].finish_reason == 'length'",
    logprobs="choices[0].logprobs.content[].logprob",
    error="error || (code && !choices && code)",  # some gateways send a bare code
    input_tokens="usage.prompt_tokens",
    output_tokens="usage.completion_tokens",
    timings="timings && {prompt: timings.prompt_ms, generate: timings.predicted_ms}",  # llama.cpp
)

EVENTS = EventSelectors(
    text="data.choices[0].delta.content",
    reasoning="data.choices[0].delta.reasoning_content || data.choices[0].delta.reasoning",
    refusal="data.choices[0].delta.refusal",
    refused="data.choices[0].finish_reason == 'content_filter' || `null`",
    cut_short="data.choices[0].finish_reason == 'length'",
    logprobs="data.choices[0].logprobs.content[].logprob",
    error="data.error || (data.code && !(data.choices) && data.code)",
    input_tokens="data.usage.prompt_tokens",
    output_tokens="data.usage.completion_tokens",
    timings="data.timings && data.timings.{prompt: prompt_ms, generate: predicted_ms}",
    done="raw == '[DONE]'",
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
    stream_params={"stream_options": {"include_usage": True}},
)
