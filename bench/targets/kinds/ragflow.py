"""RAGFlow's chat assistants, from v0.25.1."""

from bench.scenario.target import EventSelectors, ReplySelectors, TargetSettings
from bench.targets.service import Service


def _selectors(at: str) -> dict[str, str]:
    """The reply and each event have the same shape."""
    answer = f"{at}data.answer"
    return {
        "contexts": f"{at}data.reference.chunks[].content",
        "context_ids": f"{at}data.reference.chunks[].document_name",
        "context_scores": f"{at}data.reference.chunks[].similarity",
        "error": f"({answer} && contains({answer}, '**ERROR**') && {answer}) || {at}code",
    }


SERVICE = Service(
    defaults=TargetSettings(
        kind="ragflow",
        path="/api/v1/chat/completions",
        body={"messages": [{"role": "user", "content": "{{query}}"}]},
        params={"stream": "{{stream}}"},
        reply=ReplySelectors(answer="data.answer", **_selectors("")),
        events=EventSelectors(
            text="(data.data.start_to_think && '<think>') || (data.data.end_to_think && '</think>')"
            " || (!(data.data.final) && data.data.answer)",
            answer="data.data.final && data.data.answer",
            done="data.data == `true`",
            cumulative=False,
            **_selectors("data."),
        ),
        strip=r" ?\[(ID: ?)?\d+\]",
    ),
    may_hide_contexts=True,
    needs=("chat_id",),  # without it, nothing is retrieved
    refusal_text=r"The answer you are looking for is not found in the (knowledge base|dataset)",
)
