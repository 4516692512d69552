"""Scores replies, each distinct one once."""

from collections.abc import Sequence

from bench.golden.item import Item
from bench.records.reply import Reply
from bench.scoring.score import Score, Scorer

_REMEMBERED = 50_000  # a service that never repeats itself must not fill the memory


class ScoreBook:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._known: dict[int, Score] = {}

    def score(self, pairs: Sequence[tuple[Item, Reply]]) -> list[Score]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        known = self._known
        keys = [
            hash(
                (
                    (item.id, item.expected_answer),
                    (r.answer, r.refused, r.cut_short, r.contexts, r.context_ids),
                    (r.error, r.detail),
                )
            )
            for item, r in pairs
        ]
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}:
            known.update(zip(new, self.scorer.score(list(new.values())), strict=True))
        return [known[key] for key in keys]
