"""Writes a golden set in another format, and proves that nothing was lost on the way."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec

from bench.errors import BadInput
from bench.golden.item import Item
from bench.golden.read import read_golden
from bench.golden.write import write_new
from bench.text.nested import map_texts


def write_checked(path: Path, items: Sequence[Item]) -> None:
    """A table cannot hold every text, so it is read back, and removed if it differs."""
    write_new(path, items)
    if path.suffix.lower() == ".jsonl":
        return
    try:
        copies = read_golden(path).items
    except BadInput as error:
        problem = f"it would not read back ({error})"
    else:
        changed = (item for item, copy in zip_longest(items, copies) if not _same(item, copy))
        if (item := next(changed, None)) is None:
            return
        problem = f"the item {item.id!r} would read back changed"
    path.unlink()
    raise BadInput(
        f"was not written, since {problem}. A cell may be too long, or hold a control character. "
        "JSONL holds anything.",
        path,
    )


def _same(item: Item | None, copy: Item | None) -> bool:
    """Equal but for Windows line ends, which every table turns into plain ones."""
    if item is None or copy is None:
        return False
    first, second = (
        map_texts(lambda text: text.replace("\r\n", "\n"), msgspec.to_builtins(one))
        for one in (item, copy)
    )
    return bool(first == second)
