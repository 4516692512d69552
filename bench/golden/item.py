"""One question of a golden set."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

# Acceptable phrases; None when the service must refuse; UNSET when the answer is not scored.
Expected = tuple[str, ...] | UnsetType | None

SYNTHETIC_MARK = "goldbench_synthetic"  # in `extra`


class Item(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    query: str
    expected_answer: Expected = UNSET
    query_type: str | None = None
    source: tuple[str, ...] = ()
    key_points: tuple[str, ...] = ()
    expected_tools: tuple[str, ...] | None = None  # their names; None when they are not checked
    paraphrases: tuple[str, ...] = ()
    near_misses: tuple["Item", ...] = ()
    updated_answer: Expected = UNSET  # what is right once the scenario has changed the data
    vector: tuple[float, ...] = ()
    neighbours: tuple[str, ...] = ()  # the exact nearest ids, nearest first
    drafted_by: str | None = None  # the model that wrote it, until a person accepts it
    conversation: str | None = None  # items that share it are asked in order, by one user
    turn: int | None = None  # its place in that conversation, from 1
    extra: dict[str, Any] = {}  # the file's other fields, for request templates

    @property
    def must_refuse(self) -> bool:
        return self.expected_answer is None

    @property
    def answerable(self) -> bool:
        return isinstance(self.expected_answer, tuple)

    @property
    def synthetic(self) -> bool:
        """It stands for prompts that are written anew for each request."""
        return SYNTHETIC_MARK in self.extra

    @property
    def unreviewed(self) -> bool:
        """A model wrote it, or a part of it, and no person has accepted that yet."""
        return self.drafted_by is not None or any(miss.unreviewed for miss in self.near_misses)
