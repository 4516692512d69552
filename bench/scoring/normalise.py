"""Text as the scorers compare it."""

import re
import unicodedata

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.S)
_MARKS = re.compile(r"\[\^?\d{1,3}\]|[*`]+")
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+")


def clean(answer: str) -> str:
    """The answer without its thinking, Markdown and citation marks."""
    return _MARKS.sub("", _THINKING.sub("", answer)).strip()


def tokens(text: str) -> list[str]:
    """Words, Chinese characters and numbers."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
