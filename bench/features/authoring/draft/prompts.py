"""What the drafting model is asked."""

from collections.abc import Sequence

from bench.features.authoring.draft.passages import is_chinese
from bench.golden.corpus import Document
from bench.golden.item import Item

_STANDALONE = (
    "The person asking has not seen the text, so name the subject in the question and never "
    'mention "the passage".'
)
_SHORT_ANSWER = (
    "The answer is a phrase of at most eight words, copied exactly from the text; not yes or no."
)
_WITH_ANSWER = 'Reply with JSON only: {"question": "...", "answer": "..."}'
_TASKS = {
    "single_hop": (
        f"Write one question that the passage answers. {_STANDALONE} {_SHORT_ANSWER} {_WITH_ANSWER}"
    ),
    "multi_hop": (
        "Write one question that takes a fact from each of the two passages to answer, so that "
        f"neither is enough alone. {_STANDALONE} {_SHORT_ANSWER} {_WITH_ANSWER}"
    ),
    "unanswerable": (
        "Write one question on the passage's subject that a reader might well ask and that the "
        f"passage does not answer. Ask for a specific fact, not for common knowledge. "
        f'{_STANDALONE} Reply with JSON only: {{"question": "..."}}'
    ),
}


def new_question(kind: str, passages: Sequence[Document], turn: int) -> str:
    """`turn` counts the earlier requests for this kind of question on these passages."""
    vary = f"This is question {turn + 1} on this text: pick a less obvious detail. " if turn else ""
    return f"{_shown(passages)}{_language(passages[0].text)} {vary}{_TASKS[kind]}"


def is_answered(question: str, passages: Sequence[Document]) -> str:
    return (
        f"{_shown(passages)}<question>{question}</question>\n\n"
        "Do the passages state the answer to the question? "
        'Reply with JSON only: {"answered": true} or {"answered": false}'
    )


def paraphrases(item: Item, count: int) -> str:
    return (
        f"<question>{item.query}</question>\n\n{_language(item.query)} Reword the question in "
        f"{count} different ways, as real users would type it. Keep every name, number and "
        "condition, so that the answer stays the same. "
        'Reply with JSON only: {"paraphrases": ["..."]}'
    )


def near_misses(item: Item, passages: Sequence[Document], count: int) -> str:
    return (
        f"{_shown(passages)}<question>{item.query}</question>\n\n{_language(item.query)} Write "
        f"{count} look-alike question(s). Each changes only a word or two of the question (a name, "
        f"a year, an opposite) and so has another answer. {_SHORT_ANSWER} Where the passages do "
        "not answer a look-alike, its answer is null. "
        'Reply with JSON only: {"near_misses": [{"question": "...", "answer": "..."}]}'
    )


def _shown(passages: Sequence[Document]) -> str:
    return "".join(f"<passage>\n{one.title}\n{one.text}\n</passage>\n\n" for one in passages)


def _language(text: str) -> str:
    return "Write in Chinese." if is_chinese(text) else "Write in the language of the text above."
