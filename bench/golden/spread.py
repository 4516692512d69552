"""Lists that are spread over several columns, such as `answer`, `answer 2` and `also accept`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from bench.golden.columns import claim, field_of, name_key

_LIST_FIELDS = ("expected_answer", "source", "key_points", "paraphrases")
_ALTERNATIVES = re.compile(
    r"(?:alt|alternate|alternative|other|acceptable|accepted|accept)(?:answer)?"
    r"|alsoaccept(?:ed|able)?|alsocorrect|(?:answer)?aliase?|answeralternative"
    r"|(?:备选|其他|其它|可接受|可接受的|等价|同义|可选)答案"
)
_ON_THEIR_OWN = ("alt", "other", "accept", "accepted", "acceptable")  # may be about anything
_NEAR_MISS = re.compile(
    r"(?:near[\W_]?miss(?:es)?|易混淆?|干扰(?=问))(?:[\W_]?(?:question|query|问题|问))?"
    r"[\W_]*(?P<before>\d{0,3})[\W_的]*(?P<field>.*?)[\W_]*(?P<after>\d{0,3})"
)


def _unnumbered(name: str) -> str:
    return re.sub(r"[\W_]*\d{1,3}$", "", unicodedata.normalize("NFKC", name))


def is_alternative(name: str) -> bool:
    key = name_key(_unnumbered(name))
    return bool(_ALTERNATIVES.fullmatch(key)) and key not in _ON_THEIR_OWN


def numbered_field(name: str) -> str | None:
    """The list field of which a column such as `source 2` may hold one entry."""
    stem = _unnumbered(name)
    field, rank = claim(stem) or ("", 0)
    # `response 1` and `output 2` are more likely old replies, and `Q1` and `A1` anything.
    if stem == name or len(stem) < 2 or (field == "expected_answer" and rank > 2):
        return None
    return field if field in _LIST_FIELDS else None


def further_columns(
    names: Iterable[str], chosen: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """Column -> field, for the columns that add to a list.

    A numbered column adds only to its namesake: `answer 1` to `answer 4` beside `correct answer`
    are the choices of a quiz.
    """
    further = {}
    for name in names:
        if name in chosen or len(name) > 100:
            continue
        stem = name_key(_unnumbered(name))
        if is_alternative(name):
            if "expected_answer" in chosen.values():
                further[name] = "expected_answer"
            continue
        namesakes = [its for column, its in chosen.items() if name_key(_unnumbered(column)) == stem]
        if namesakes and namesakes[0] in _LIST_FIELDS and _unnumbered(name) != name:
            further[name] = namesakes[0]
        elif (field := numbered_field(name)) and field not in (*chosen.values(), *given):
            further[name] = field
    return further


@lru_cache(maxsize=1024)
def near_miss_column(name: str) -> tuple[int, str] | None:
    """For a column such as `near miss 2 answer`: which near miss, and which of its fields."""
    found = _NEAR_MISS.fullmatch(unicodedata.normalize("NFKC", name[:100]).strip().lower())
    if not found or claim(name):
        return None
    field = "extra" if found["field"] == "extra" else field_of(found["field"] or "query")
    number = int(found["before"] or found["after"] or 1)
    return (number, field) if field else None


def split_near_misses(
    row: Mapping[str, Any], chosen: Mapping[str, str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A row without its near-miss columns, and a row for each near miss that they fill in."""
    rest = {}
    misses: dict[int, dict[str, Any]] = {}
    for name, value in row.items():
        if name not in chosen and (part := near_miss_column(name)):
            misses.setdefault(part[0], {})[part[1]] = value
        else:
            rest[name] = value
    return rest, [miss for _, miss in sorted(misses.items()) if any(miss.values())]
