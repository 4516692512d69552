"""OpenAI chat completions, with Azure's and vLLM's variations."""

from msgspec.structs import replace

from bench.scenario.target import (
    CacheControl,
    Call,
    EventSelectors,
    Overlay,
    ReplySelectors,
    TargetSettings,
)
from bench.targets.kinds.service import Service

_REPLY = ReplySelectors(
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

_EVENTS = EventSelectors(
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

OPENAI = Service(
    defaults=TargetSettings(
        kind="openai",
        path="/chat/completions",
        body={"messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=_REPLY,
        events=_EVENTS,
    ),
    root="/v1",
    stream_params={"stream_options": {"include_usage": True}},
)

AZURE = replace(
    OPENAI,
    defaults=replace(
        OPENAI.defaults,
        kind="azure",
        reply=replace(
            _REPLY,
            contexts="choices[0].message.context.citations[].content",
            context_ids="choices[0].message.context.citations[].filepath",
        ),
        events=replace(
            _EVENTS,
            contexts="data.choices[0].delta.context.citations[].content",
            context_ids="data.choices[0].delta.context.citations[].filepath",
        ),
        strip=r" ?\[doc\d+\]",
    ),
    root="/openai/deployments/{{model}}",
)

VLLM = replace(
    OPENAI,
    defaults=replace(
        OPENAI.defaults,
        kind="vllm",
        cache=CacheControl(bypass=Overlay(params={"cache_salt": "{{uuid}}"})),
    ),
    suggested=CacheControl(reset=Call(url="/reset_prefix_cache")),
)
