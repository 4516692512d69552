"""The texts inside plain data, at any depth."""

from collections.abc import Callable
from typing import Any


def map_texts(change: Callable[[str], Any], value: Any, *, keys: bool = False) -> Any:
    """A copy with each text changed. `keys` changes those of mappings too."""
    if isinstance(value, dict):
        return {
            map_texts(change, key) if keys else key: map_texts(change, each, keys=keys)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_texts(change, each, keys=keys) for each in value]
    return change(value) if isinstance(value, str) else value
