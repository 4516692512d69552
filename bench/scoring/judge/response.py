"""One response of a chat model that works for us: its text, or why there is none."""

from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from time import time
from typing import Literal

from multidict import CIMultiDictProxy

from bench.scenario.mask import Mask
from bench.store.reply import Reply, now
from bench.targets.parse.reader import ReplyReader
from bench.targets.parse.spec import ReplySpec
from bench.targets.values import as_number
from bench.text.scripts import HAN_CHARACTER

Messages = Sequence[dict[str, str]]
FailureKind = Literal[
    "rate_limited",
    "timeout",
    "passing",  # another try may work
    "rejected",  # the server does not take something in the request
    "lasting",  # no request will work: a wrong key or address, or no credit
    "this_prompt",  # the model works, but not on this prompt
    "other",
]

_BY_STATUS: dict[int, FailureKind] = {
    400: "rejected",
    401: "lasting",
    402: "lasting",
    404: "lasting",
    405: "lasting",
    408: "passing",
    409: "passing",
    422: "rejected",
    425: "passing",
    429: "rate_limited",
}
_CONNECTION_ERRORS = ("connect", "disconnected", "stale_connection", "truncated", "service_error")
_SMALLEST_CONTEXT = 512  # tokens


class ChatFailure(Exception):
    """Why a conversation got no reply. The text holds no secret."""

    def __init__(self, why: str, kind: FailureKind = "other", retry_after: float = 0.0) -> None:
        super().__init__(why)
        self.kind, self.retry_after = kind, retry_after


class ChatReader(ReplyReader):
    """Reads the response as that of an `openai` target, streamed or not."""

    def __init__(self, spec: ReplySpec, mask: Mask) -> None:
        super().__init__(spec, False, now())
        self._mask, self._retry_after = mask, 0.0

    def begin(self, status: int, headers: CIMultiDictProxy[str]) -> None:
        self._retry_after = _retry_after(headers)
        super().begin(status, headers)

    def text_of(self, reply: Reply, messages: Messages) -> str:
        """Raises ChatFailure unless the model read the whole prompt and finished its reply."""
        if reply.error:
            why = self._mask.pieces(reply.detail or reply.error)
            if reply.error in ("no_answer", "malformed"):
                why = f"not a chat completion: {why}"
            raise ChatFailure(why, _kind_of(reply), self._retry_after)
        if reply.input_tokens and prompt_was_cut(messages, reply.input_tokens):
            raise ChatFailure(
                f"the server read only {reply.input_tokens:,} tokens of a longer prompt; raise its "
                "context length (OLLAMA_CONTEXT_LENGTH, for Ollama)",
                "this_prompt",
            )
        if reply.cut_short:
            raise ChatFailure(
                "its reply hit the token limit; raise max_completion_tokens in its params, "
                "or max_tokens on a server that lacks that"
            )
        if reply.refused:
            words = self._mask.pieces(reply.answer[:200]) or "a content filter stopped it"
            raise ChatFailure(f"the model declined: {words}", "this_prompt")
        return self._mask.answer(reply.answer)


def prompt_was_cut(messages: Messages, counted: int) -> bool:
    """Ollama cuts a prompt to its context length, and only its token count shows that."""
    text = " ".join(message["content"] for message in messages)
    # No tokenizer takes much less than a token for a word, or for two Chinese characters.
    fewest = 0.9 * (len(text.split()) + len(HAN_CHARACTER.findall(text)) / 2)
    if fewest > max(counted, 2 * _SMALLEST_CONTEXT):
        return True
    # A small cut shows as a count that fills a context, whose length is a power of two.
    context = max(_SMALLEST_CONTEXT, 1 << (counted - 1).bit_length())
    return context - counted <= 1 and fewest > counted / 2


def _kind_of(reply: Reply) -> FailureKind:
    if reply.status:
        return _BY_STATUS.get(reply.status, "passing" if reply.status >= 500 else "other")
    if reply.error == "timeout":
        return "timeout"
    return "passing" if reply.error in _CONNECTION_ERRORS else "other"


def _retry_after(headers: CIMultiDictProxy[str]) -> float:
    """The seconds for which the server asks to be left alone, or 0."""
    if milliseconds := as_number(headers.get("retry-after-ms")):
        return max(milliseconds / 1000, 0.0)
    value = headers.get("Retry-After", "0")
    try:
        seconds = as_number(value)
        return max(
            parsedate_to_datetime(value).timestamp() - time() if seconds is None else seconds, 0.0
        )
    except (ValueError, OverflowError):
        return 0.0
