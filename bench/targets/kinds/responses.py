"""OpenAI Responses."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import Service


def _summary(at: str) -> dict[str, str]:
    """What a response object holds, whether it is the reply or a stream's last event."""
    # With no search call, the contexts are unknown rather than empty.
    searches = f"({at}output[?type == 'file_search_call' && results != `null`] || `null`)"
    return {
        "contexts": f"{searches}[].results[].text",
        "context_ids": f"{searches}[].results[].filename",
        "context_scores": f"{searches}[].results[].score",
        "refused": f"{at}incomplete_details.reason == 'content_filter' || `null`",
        "cut_short": f"{at}incomplete_details.reason == 'max_output_tokens'",
        "input_tokens": f"{at}usage.input_tokens",
        "output_tokens": f"{at}usage.output_tokens",
    }


SERVICE = Service(
    defaults=TargetSettings(
        kind="responses",
        path="/responses",
        body={"input": "{{query}}"},
        params={"stream": "{{stream}}", "store": False},
        reply=ReplySelectors(
            answer="output[?type == 'message'].content[] | [?type == 'output_text'].text",
            reasoning="output[?type == 'reasoning'].[summary, content][][].text",
            refusal="output[?type == 'message'].content[].refusal",
            error="error || status == 'failed'",
            **_summary(""),
        ),
        events=EventSelectors(
            text="data.type == 'response.output_text.delta' && data.delta",
            reasoning="(data.type == 'response.reasoning_text.delta'"
            " || data.type == 'response.reasoning_summary_text.delta') && data.delta",
            refusal="data.type == 'response.refusal.delta' && data.delta",
            error="data.error || data.response.error"
            " || data.type == 'error' || data.type == 'response.failed'",
            done="data.type == 'response.completed' || data.type == 'response.incomplete'",
            cumulative=False,
            **{
                name: f"data.response && ({selector})"
                for name, selector in _summary("data.response.").items()
            },
        ),
    ),
    root="/v1",
)
