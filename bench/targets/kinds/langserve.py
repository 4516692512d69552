"""LangServe, for a chain whose output is a string, a message or {answer, context}."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.kinds import openai
from bench.targets.service import Service


def _selectors(at: str) -> dict[str, str]:
    return {
        "contexts": f"{at}.context[].page_content",
        "context_ids": f"{at}.context[].id || {at}.context[].metadata.source",
        "input_tokens": f"{at}.usage_metadata.input_tokens",
        "output_tokens": f"{at}.usage_metadata.output_tokens",
        "cached_tokens": f"{at}.usage_metadata.input_token_details.cache_read",
        "reasoning_tokens": f"{at}.usage_metadata.output_token_details.reasoning",
        "tool_calls": f"{at}.tool_call_chunks || {at}.tool_calls",
        "stop_reason": f"{at}.response_metadata.finish_reason"
        f" || {at}.response_metadata.stop_reason",
    }


def _text(at: str) -> str:
    return f"{at}.answer.content || {at}.answer || {at}.content || {at}"


SERVICE = Service(
    defaults=TargetSettings(
        kind="langserve",
        path="/invoke",
        stream_path="/stream",
        body={"input": "{{query}}"},
        reply=ReplySelectors(answer=_text("output"), **_selectors("output")),
        events=EventSelectors(
            text=f"event == 'data' && ({_text('data')})",
            done="event == 'end'",
            cumulative=False,
            **_selectors("data"),
        ),
    ),
    stop_reasons=openai.STOP_REASONS,
)
