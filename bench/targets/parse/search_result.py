"""Tells a search's results from an answer, in what a Python callable returns."""

import re
from typing import Any

from bench.golden.item import Item

_PROSE = re.compile(r"\s|[，。！？]|[.!?]$")


class SearchResults:
    """A list of texts may be ids, or an answer in pieces. The golden set tells which."""

    def __init__(self, *, measures_ann: bool) -> None:
        self._measures_ann = measures_ann
        self._known_ids: set[str] = set()
        self._expects_answers = self._gave_known_id = False

    def expect(self, item: Item) -> None:
        self._known_ids.update(item.source, item.neighbours)
        self._expects_answers |= item.answerable or item.must_refuse

    def read(self, value: Any, item: Item | None) -> dict[str, Any] | None:
        """As a dict with the names of `reply`. None if the value may be meant as an answer."""
        texts = type(value) is list and all(type(each) is str for each in value)
        return None if texts and self._is_answer(value, item) else _as_search_result(value)

    def _is_answer(self, texts: list[str], item: Item | None) -> bool:
        self._gave_known_id |= not self._known_ids.isdisjoint(texts)
        if self._gave_known_id or not self._expects_answers:
            return False
        if not (self._known_ids or self._measures_ann):
            return True
        # A search may miss every known id, so an answer must also look like one.
        expected = item.expected_answer if item else None
        if isinstance(expected, tuple) and not set(expected).isdisjoint(texts):
            return True
        return any(map(_PROSE.search, texts))


def _as_search_result(value: Any) -> dict[str, Any] | None:
    if type(value) is dict:
        # Any text in it may be an answer under another name, which is an error to report.
        says_more = value.keys() & {"answer", "refused", "tool_calls"}
        kinds = set(map(type, value.values()))
        return value if list in kinds and str not in kinds and not says_more else None
    if type(value) is not list:
        return None
    if all(type(each) in (str, int) for each in value):
        return {"context_ids": value}
    if all(type(each) is dict and "id" in each for each in value):
        return {"contexts": value}
    if all(type(each) is list and len(each) == 2 for each in value):
        return {"context_ids": [id for id, _ in value], "context_scores": [n for _, n in value]}
    return None
