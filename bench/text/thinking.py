"""Tells a model's thinking from its answer, when both come in one text."""

import re

# Each wrapper's opening and closing tag, as patterns. Either tag may be missing: a chat template
# often opens the block itself, and a token cap may leave it unclosed.
_NAMES = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|scratchpad|思考)"
_TAGS = (
    (rf"<{_NAMES}(?: [^<>]{{0,200}})?>", rf"</{_NAMES}>"),
    (r"\[think\]", r"\[/think\]"),
    (r"<\|channel>thought", r"<channel\|>"),
    ("◁think▷", "◁/think▷"),
    (r"<\|(?:begin_of_thought|start_thinking)\|>", r"<\|(?:end_of_thought|end_thinking)\|>"),
    (
        r"(?:<\|start\|>assistant)?<\|channel\|>analysis",
        r"(?:<\|start\|>assistant)?<\|channel\|>final(?:<\|message\|>)?",
    ),
)
# Chat front ends fold thinking into <details>, which answers also use for other things.
_DETAILS = (
    r"<details(?=[^<>]{0,300}\breasoning\b"
    r"|[^<>]{0,300}>\s{0,20}<summary[^<>]{0,99}>[^\n]{0,30}?(?:think|thought|reasoning|思考|推理))"
)
_TAG = re.compile(
    f"(?=[<\\[◁])(?:(?P<opens>{'|'.join(opening for opening, _ in _TAGS)})"
    f"|(?P<details>{_DETAILS})|{'|'.join(closing for _, closing in _TAGS)})",
    re.I,
)
_CLOSES = re.compile("|".join(closing for _, closing in _TAGS), re.I)
_CLOSES_DETAILS = re.compile("</details>", re.I)


def without_thinking(text: str) -> str:
    """The text without its blocks of thinking."""
    return "".join(text[start:end] for start, end in _answer_spans(text))


def answer_start(text: str) -> int:
    """The index at which the answer begins, after any thinking that opens the text.

    For a stream, pass its pieces joined, so that a tag may be cut anywhere.
    """
    spans = _answer_spans(text)
    if len(spans) == 1:
        return spans[0][0]
    return next((start for start, end in spans if text[start:end].strip()), spans[-1][0])


def _answer_spans(text: str) -> list[tuple[int, int]]:
    if "<" not in text and "◁" not in text and ("[" not in text or "think]" not in text.lower()):
        return [(0, len(text))]
    spans: list[tuple[int, int]] = []
    start = 0
    while tag := _TAG.search(text, start):
        if tag["opens"] or tag["details"]:
            spans.append((start, tag.start()))
            closing = (_CLOSES if tag["opens"] else _CLOSES_DETAILS).search(text, tag.end())
            start = closing.end() if closing else len(text)
        else:
            # A closing tag alone: all that came before it was thinking.
            spans.clear()
            start = tag.end()
    return [*spans, (start, len(text))]
