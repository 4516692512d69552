"""OpenAI Responses."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.kinds import openai
from bench.targets.service import OUTPUT_TOKENS, Service

_DONE = "data.type == 'response.completed' || data.type == 'response.incomplete'"


def _summary(at: str) -> dict[str, str]:
    """What a response object holds, whether it is the reply or a stream's last event."""
    # With no search call, the contexts are unknown rather than empty.
    searches = f"({at}output[?type == 'file_search_call' && results != `null`] || `null`)"
    return {
        "contexts": f"{searches}[].results[].text",
        "context_ids": f"{searches}[].results[].filename",
        "context_scores": f"{searches}[].results[].score",
        "input_tokens": f"{at}usage.input_tokens",
        "output_tokens": f"{at}usage.output_tokens",
        "cached_tokens": f"{at}usage.input_tokens_details.cached_tokens",
        "reasoning_tokens": f"{at}usage.output_tokens_details.reasoning_tokens",
    }


SERVICE = Service(
    defaults=TargetSettings(
        kind="responses",
        path="/responses",
        body={"input": "{{query}}"},
        params={"stream": "{{stream}}", "store": False},
        reply=ReplySelectors(
            answer="output",
            stop_reason="incomplete_details.reason || status",
            blocked=openai.BLOCKED,
            error="error || status == 'failed'",
            **_summary(""),
        ),
        events=EventSelectors(
            text="data.type == 'response.output_text.delta' && data.delta",
            reasoning="(data.type == 'response.reasoning_text.delta'"
            " || data.type == 'response.reasoning_summary_text.delta') && data.delta",
            refusal="data.type == 'response.refusal.delta' && data.delta",
            phase="data.item.type == 'message' && (data.item.phase || 'final_answer')",
            tool_calls="(data.item.type && ends_with(data.item.type, '_call') && data.item)"
            " || (data.type == 'response.function_call_arguments.delta'"
            " && {id: data.item_id, arguments: data.delta})",
            stop_reason=f"({_DONE})"
            " && (data.response.incomplete_details.reason || data.response.status)",
            error="data.error || data.response.error"
            " || data.type == 'error' || data.type == 'response.failed'",
            done=_DONE,
            cumulative=False,
            **{
                name: f"data.response && ({selector})"
                for name, selector in _summary("data.response.").items()
            },
        ),
    ),
    length_params={"max_output_tokens": OUTPUT_TOKENS},
    root="/v1",
    history_in="input",
    turn_fields={"type": "message"},  # optional for OpenAI, but llama.cpp insists
    stop_reasons={
        "completed": "complete",
        "max_output_tokens": "cut_short",
        "max_tokens": "cut_short",
        "content_filter": "refused",
        "reasoning_deadline_exceeded": "failed",
        "incomplete": "failed",  # and it gave no reason
        "cancelled": "failed",
        "failed": "failed",
    },
)
