"""Finds the wrong replies that are another question's answer."""

from array import array
from collections.abc import Iterable

import numpy as np

from bench.golden.lookup import wording
from bench.metrics.table import Array
from bench.scoring.scored import Scored

# Many questions have these answers, so one of them shows nothing of where it came from.
_YES_OR_NO = {
    *("", "yes", "no", "true", "false"),
    *("是", "是的", "对", "对的", "可以", "能", "会", "有", "支持", "需要"),
    *("否", "不", "不是", "不对", "不可以", "不能", "不会", "没有", "不支持", "不需要"),
}


class ForeignAnswers:
    """A wrong reply is foreign when another question got the same text, earlier or later."""

    def __init__(self) -> None:
        self._texts, self._questions = array("q"), array("q")  # hashes, one for each answer
        self._suspects: list[tuple[int, int]] = []  # a wrong answer's place here, and its row
        self._rows = 0

    def add_uncounted(self, rows: Iterable[Scored]) -> None:
        for row in rows:
            self._note(row)

    def add(self, rows: Iterable[Scored]) -> None:
        """The counted requests, in the order of the table's rows."""
        for row in rows:
            wrong = self._note(row) and row.score and row.score.correct is False
            if wrong and wording(row.record.reply.answer[:40]).strip("*!\"'") not in _YES_OR_NO:
                self._suspects.append((len(self._texts) - 1, self._rows))
            self._rows += 1

    def _note(self, row: Scored) -> bool:
        """Whether it is an answer at all."""
        record, reply = row.record, row.record.reply
        if reply.error or (row.score and row.score.refused):
            return False
        self._texts.append(hash(reply.answer.strip()))
        self._questions.append(hash(record.item or record.query))
        return True

    def flags(self) -> Array:
        """One for each counted request."""
        foreign = np.zeros(self._rows, bool)
        if self._suspects:
            texts, questions = np.asarray(self._texts), np.asarray(self._questions)
            order = np.lexsort((questions, texts))
            same_text = texts[order[1:]] == texts[order[:-1]]
            other_question = questions[order[1:]] != questions[order[:-1]]
            shared = texts[order[1:][same_text & other_question]]
            places, rows = np.array(self._suspects).T
            foreign[rows] = np.isin(texts[places], shared)
        return foreign
