"""Ollama's own chat route."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import OUTPUT_TOKENS, Service

_TIMINGS = "{load: load_duration, prompt: prompt_eval_duration, generate: eval_duration}"

SERVICE = Service(
    defaults=TargetSettings(
        kind="ollama",
        path="/api/chat",
        body={"messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=ReplySelectors(
            answer="!(message.tool_calls) && (message.content || response)",
            tool_calls="message.tool_calls",
            reasoning="message.thinking || thinking",
            # When a model repeats itself, Ollama gives up with a 200 and only `done: false`.
            stop_reason="done == `false` && 'not done' || done_reason",
            error="error",
            input_tokens="prompt_eval_count",
            output_tokens="eval_count",
            timings=_TIMINGS,
        ),
        events=EventSelectors(
            text="data.message.content || data.response",
            reasoning="data.message.thinking || data.thinking",
            stop_reason="data.done_reason",
            tool_calls="data.message.tool_calls",
            error="data.error",
            input_tokens="data.prompt_eval_count",
            output_tokens="data.eval_count",
            timings=f"data.total_duration && data.{_TIMINGS}",
            done="data.done",
        ),
        timings_unit="ns",
    ),
    stop_reasons={
        "stop": "complete",
        "load": "complete",
        "length": "cut_short",
        "unload": "failed",
        "not done": "failed",
    },
    history_in="messages",
    length_params={"options": {"num_predict": OUTPUT_TOKENS}},
    needs=("model",),
    streams_by_default=True,
)
