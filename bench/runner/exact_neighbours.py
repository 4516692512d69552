"""The exact neighbours that come from the user's files, found once and kept with the run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.errors import BadSetting
from bench.files.decoding import read_text
from bench.golden.corpus import read_corpus
from bench.golden.item import Item
from bench.metrics.ann import exact_search
from bench.metrics.table import Array
from bench.scenario.schema import Ann
from bench.store.directory import Neighbours


def check_ann(ann: Ann, items: Sequence[Item]) -> None:
    if ann.truth != "vectors" and (ann.vectors or ann.ids):
        raise BadSetting("ann.truth", "`ann.vectors` and `ann.ids` go with `truth: vectors`.")
    if ann.truth == "golden" and not any(item.neighbours for item in items):
        raise BadSetting("ann.truth", "no item has `neighbours`. Add them, or use another truth.")
    if ann.truth == "vectors":
        width = _corpus(ann)[0].shape[1]
        if odd := next((item for item in items if len(item.vector) != width), None):
            raise BadSetting(
                "ann.vectors",
                f"its rows have {width} numbers, but the vector of item '{odd.id}' has "
                f"{len(odd.vector)}. Give each item a `vector`, or set `golden.vectors`.",
            )


def find_neighbours(ann: Ann, items: Sequence[Item], k: int) -> dict[str, Neighbours]:
    if ann.truth == "golden":
        return {item.id: Neighbours(item.neighbours) for item in items if item.neighbours}
    queries = np.array([item.vector for item in items])
    found = exact_search(queries, *_corpus(ann), ann.space, k)
    return {item.id: neighbours for item, neighbours in zip(items, found, strict=True)}


def _corpus(ann: Ann) -> tuple[Array, Sequence[str]]:
    if not ann.vectors:
        raise BadSetting("ann.vectors", "name the .npy file that holds the corpus's vectors.")
    try:
        vectors = np.lib.format.open_memmap(ann.vectors, mode="r")
    except (OSError, ValueError) as error:
        raise BadSetting("ann.vectors", f"not an array saved by numpy.save: {error}") from None
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiu":
        raise BadSetting("ann.vectors", "it must hold numbers, a row for each vector.")
    if not ann.ids:
        return vectors, [str(row) for row in range(len(vectors))]
    if Path(ann.ids).suffix.lower() == ".jsonl":
        ids = [document.id for document in read_corpus(ann.ids)]
    else:
        ids = [line.strip() for line in read_text(ann.ids).splitlines() if line.strip()]
    if len(ids) != len(vectors):
        raise BadSetting("ann.ids", f"it has {len(ids):,} ids for {len(vectors):,} vectors.")
    return vectors, ids
