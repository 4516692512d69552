"""RAGFlow's chat assistants, from v0.25.1."""

from msgspec.structs import replace

from bench.scenario.target import EventSelectors, ReplySelectors, SessionStep, TargetSettings
from bench.targets.request import endpoint, parsed_body, split_url
from bench.targets.service import Service, with_conversation_id


def _selectors(at: str) -> dict[str, str]:
    """The reply and each event have the same shape."""
    answer = f"{at}data.answer"
    return {
        "contexts": f"{at}data.reference.chunks[].content",
        "context_ids": f"{at}data.reference.chunks[].document_name",
        "context_scores": f"{at}data.reference.chunks[].similarity",
        "error": f"({answer} && contains({answer}, '**ERROR**') && {answer}) || {at}code",
    }


def _with_session(given: TargetSettings) -> TargetSettings:
    """RAGFlow stores a session for each first question, so each is deleted afterwards."""
    target = with_conversation_id(given, "session_id", "data.session_id")
    body = parsed_body(target.body, "target.body")
    chat = target.params.get("chat_id") or (isinstance(body, dict) and body.get("chat_id"))
    if target is given or not (chat and target.session) or target.session.close:
        return target
    base = split_url(endpoint(target, False))[1].rpartition("/api/v1/")[0]
    close = SessionStep(
        url=f"{base}/api/v1/chats/{chat}/sessions",
        method="DELETE",
        body={"ids": ["{{session_id}}"]},
    )
    return replace(target, session=replace(target.session, close=close))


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
    adjust=_with_session,
    resends_kept=True,
    may_hide_contexts=True,
    needs=("chat_id",),  # without it, nothing is retrieved
    refusal_text=r"The answer you are looking for is not found in the (knowledge base|dataset)",
)
