"""Ids for items that have none. They follow from the question, so they survive reordering."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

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
    for query, twins in nameless.items():
        if len(twins) > 1:
            twins.sort(key=_twin_order)
        stem, count = "q" + hashlib.sha256(query.encode()).hexdigest()[:12], 0
        for one, _ in twins:
            name = ""
            while not name or name in taken:
                count += 1
                name = stem if count == 1 else f"{stem}-{count}"
            derived[id(one)] = name

    def named(item: Item) -> Item:
        near_misses = tuple(map(named, item.near_misses))
        return replace(item, id=item.id or derived[id(item)], near_misses=near_misses)

    return [named(item) for item in items]


def _twin_order(pair: tuple[Item, Item]) -> tuple[bool, bytes]:
    """Items before near misses, and then by content."""
    return pair[0] is not pair[1], msgspec.json.encode(pair, order="sorted")
