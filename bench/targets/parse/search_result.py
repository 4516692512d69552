"""Tells a search's results from an answer, in what a Python callable returns."""

from typing import Any


def as_search_result(value: Any) -> dict[str, Any] | None:
    """As a dict with the names of `reply`. None if the plain value may be meant as an answer."""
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
