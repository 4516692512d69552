"""Which configurations pair up, and how their scenarios differ."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from bench.features.compare.result import SettingChange
from bench.scenario.schema import Configuration, Scenario

# These name a run or judge it. The golden set is compared by its content, not its path.
_NO_EFFECT = {
    "name",
    "golden",
    "slo",
    "require",
    "tolerances",
    "abort_if",
    "budget",
    "capacity",
    "language",
}


def pair_up(base: Sequence[Configuration], new: Sequence[Configuration]) -> list[tuple[int, int]]:
    """By their matrix settings; two single configurations pair whatever they are."""
    if len(base) == len(new) == 1:
        return [(0, 0)]
    free = dict(enumerate(base))
    pairs = []
    for second, configuration in enumerate(new):
        first = next((n for n, c in free.items() if c.settings == configuration.settings), None)
        if first is not None:
            pairs.append((first, second))
            del free[first]
    return pairs


def changed_settings(base: Scenario, new: Scenario) -> list[SettingChange]:
    return [
        change
        for key in base.__struct_fields__
        if key not in _NO_EFFECT
        for change in _changes(key, getattr(base, key), getattr(new, key))
    ]


def _changes(key: str, base: Any, new: Any) -> Iterator[SettingChange]:
    first, second = (msgspec.structs.asdict(v) if isinstance(v, Struct) else v for v in (base, new))
    if isinstance(first, dict) and isinstance(second, dict):
        for name in first | second:
            yield from _changes(f"{key}.{name}", first.get(name), second.get(name))
    elif (before := msgspec.to_builtins(base)) != (after := msgspec.to_builtins(new)):
        yield SettingChange(key, before, after)
