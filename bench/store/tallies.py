"""`questions.json`: how each question fared in a run, so that a history need not read records."""

from msgspec import Struct

TALLIES_FILE = "questions.json"


class Tally(Struct, kw_only=True):
    """One configuration. Each list has an entry for each question, and the numbers are replies."""

    ids: list[str]
    queries: list[str]  # shortened
    scored: list[int]
    right: list[int]
    hallucinated: list[int]  # answers to a question that must be refused
    failed: list[int]  # requests with an error, which are scored as wrong
    scorer_version: str = ""
