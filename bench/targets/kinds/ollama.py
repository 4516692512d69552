"""Ollama's own chat route."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import Service

_TIMINGS = "{load: load_duration, prompt: prompt_eval_duration, generate: eval_duration}"

SERVICE = Service(
    defaults=TargetSettings(
        kind="ollama",
        path="/api/chat",
        body={"messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=ReplySelectors(
            answer="message.content || response",
            reasoning="message.thinking || thinking",
            cut_short="done_reason == 'length'",
            error="error",
            input_tokens="prompt_eval_count",
            output_tokens="eval_count",
            timings=_TIMINGS,
        ),
        events=EventSelectors(
            text="data.message.content || data.response",
            reasoning="data.message.thinking || data.thinking",
            cut_short="data.done_reason == 'length'",
            error="data.error",
            input_tokens="data.prompt_eval_count",
            output_tokens="data.eval_count",
            timings=f"data.total_duration && data.{_TIMINGS}",
            done="data.done",
        ),
        timings_unit="ns",
    ),
    needs=("model",),
    streams_by_default=True,
)
