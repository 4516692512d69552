"""Ids for items that have none. They follow from the question, so they survive reordering."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import msgspec
from msgspec.structs import replace

from bench.golden.item import Item


def with_ids(items: Sequence[Item]) -> list[Item]:
    taken = set()
    nameless: dict[str, list[tuple[Item, Item]]] = defaultdict(list)  # each with its parent
    for item in items:
        for one in (item, *item.near_misses):
            if one.id:
                taken.add(one.id)
            else:
                nameless[unicodedata.normalize("NFKC", one.query)].append((one, item))
    derived: dict[int, str] = {}
    for query, duplicates in nameless.items():
        if len(duplicates) > 1:
            duplicates.sort(key=_duplicate_order)
        stem = "q" + hashlib.sha256(query.encode()).hexdigest()[:12]
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        for one, _ in duplicates:
            derived[id(one)] = next(name for name in names if name not in taken)

    def named(item: Item) -> Item:
        near_misses = tuple(map(named, item.near_misses))
        return replace(item, id=item.id or derived[id(item)], near_misses=near_misses)

    return [named(item) for item in items]


def _duplicate_order(pair: tuple[Item, Item]) -> tuple[bool, bytes]:
    """Items before near misses, and then by content."""
    one, parent = pair
    return one is not parent, msgspec.json.encode(pair, order="sorted")
