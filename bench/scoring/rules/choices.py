"""The letters that answer a multiple-choice question."""

import re

_LETTERS = r"[(\[（]?([A-H](?:[)）]?(?: ?[,、，&/和] ?|,? and | )?[(（]?[A-H](?![a-z])){0,7})"
_ONLY_LETTERS = re.compile(rf"\s*{_LETTERS}[)\]）.。]?\s*")
_DECLARED = re.compile(
    r"(?:(?i:\b(?:answers?|correct (?:options?|choices?))(?: is| are| would be)?"
    r"|\bI choose|\bgo with)"
    rf"|答案[是为]?|正确选项[是为]?|(?<!不)选择?)[\s:：]*(?i:options? |选项)?{_LETTERS}"
    r"(?![A-Za-z0-9+#])(?!(?<=A) (?!is|because|and|or)[a-z])"
)
_CALLED_RIGHT = re.compile(rf"\b{_LETTERS}\)?(?: is (?:the )?(?:correct|right)\b|项?是?正确)")
_OPENING = re.compile(rf"\s*{_LETTERS}(?:[)\]）.:：、。]|\s*\n|\s*\Z)(?![A-Za-z]\.)")


def expected_letters(expected: str) -> str | None:
    """The letters of an expected answer such as `B` or `A, C`, or None if it is something else."""
    found = _ONLY_LETTERS.fullmatch(expected)
    return _in_order(found[1]) if found else None


def chosen_letters(answer: str) -> str | None:
    """The letters that an answer declares last, or calls right, or else opens with."""
    if declared := _DECLARED.findall(answer):
        return _in_order(declared[-1])
    if called_right := set(_CALLED_RIGHT.findall(answer)):
        return _in_order("".join(called_right))
    opening = _OPENING.match(answer)
    return _in_order(opening[1]) if opening else None


def _in_order(letters: str) -> str:
    return "".join(sorted(re.findall("[A-H]", letters)))
