"""An answer's text, put together from pieces that came at known times."""

from itertools import accumulate

from bench.text.thinking import answer_start


class AnswerText:
    __slots__ = ("_cumulative", "_preamble", "ends_preamble", "pieces", "stamps", "whole")

    def __init__(self, cumulative: bool) -> None:
        self._cumulative = cumulative  # each piece holds the whole answer so far
        self.pieces: list[str] = []
        self.stamps: list[float] = []  # one for each piece
        self.whole: str | None = None  # replaces the pieces
        self._preamble = 0  # pieces that came before the last tool call
        self.ends_preamble = False  # that call followed them, and was not merely listed after them

    def add(self, text: str, stamp: float) -> bool:
        """Returns whether the answer grew."""
        if self._cumulative:
            seen, self.whole = len(self.whole or ""), text
            if not (text := text[seen:]):
                return False
        self.pieces.append(text)
        self.stamps.append(stamp)
        return True

    def extend(self, texts: list[str], stamps: list[float]) -> None:
        """As `add` for each, where the pieces are not cumulative."""
        self.pieces += texts
        self.stamps += stamps

    def mark_call(self) -> None:
        self._preamble = len(self.pieces)

    def drop_preamble(self) -> None:
        """Text before a tool call, such as "Let me look that up", is not the answer."""
        count = self._preamble
        if count and (self.ends_preamble or "".join(self.pieces[count:]).strip()):
            if self.whole == "".join(self.pieces):
                self.whole = None
            del self.pieces[:count], self.stamps[:count]

    def text(self) -> str:
        return "".join(self.pieces) if self.whole is None else self.whole

    def first_stamp(self) -> float | None:
        """When the first character came that is neither thinking nor a blank."""
        if len(self.pieces) == 1:
            return self.stamps[0]
        streamed = "".join(self.pieces)
        first = len(streamed) - len(streamed[answer_start(streamed) :].lstrip())
        for stamp, end in zip(self.stamps, accumulate(map(len, self.pieces)), strict=True):
            if end > first:
                return stamp
        return None
