"""Exact and HNSW search over a corpus, padded with synthetic distractors if asked."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import typer
from msgspec.structs import replace
from usearch.index import Index, search

from bench.demo.embed import Embedder, Vectors, quantise
from bench.demo.text import Passage
from bench.errors import BadInput
from bench.scenario.demo import DemoSettings

_BATCH = 5000
_THEMES, _LEAN = 24, 0.3


class PassageIndex:
    def __init__(
        self, passages: Sequence[Passage], embed: Embedder, settings: DemoSettings
    ) -> None:
        self._passages, self._settings = passages, settings
        self._vectors = real = np.stack([embed(f"{p.title}\n{p.text}") for p in passages])
        self._graph: Index | None = None
        self.padded = settings.pad_to > len(passages)
        if self.padded:
            digest = hashlib.sha256(real.tobytes()).hexdigest()[:16]
            name = f"{digest}-{_THEMES}-{_LEAN}-{settings.pad_to}"
            file = _kept(f"{name}.npy", lambda path: _pad(real, settings.pad_to, path))
            self._vectors = np.load(file, mmap_mode="r")
            if settings.index == "hnsw":
                name += f"-m{settings.m}-c{settings.ef_construction}.usearch"
                file = _kept(name, lambda path: self._link(threads=0).save(path))  # every core
                self._graph = Index.restore(file, expansion_search=settings.ef)
        elif settings.index == "hnsw":
            self._graph = self._link(threads=1)  # one thread builds the same graph every time

    def __len__(self) -> int:
        return len(self._vectors)

    def search(self, vector: Vectors, exact: bool) -> list[Passage]:
        """The `top_k` nearest passages, nearest first. Call it from one thread at a time."""
        count = min(self._settings.top_k, len(self))
        if exact or self._graph is None:
            found = search(self._vectors, vector, count, exact=True, threads=1)
        else:
            found = self._graph.search(vector, count, threads=1)
        return [
            replace(self._passage(row), score=round(1 - distance, 6))
            for row, distance in zip(found.keys.tolist(), found.distances.tolist(), strict=True)
        ]

    def _passage(self, row: int) -> Passage:
        if row < len(self._passages):
            return self._passages[row]
        return Passage(f"distractor-{row}#1", "", "(synthetic)")

    def _link(self, threads: int) -> Index:
        graph = Index(
            ndim=self._vectors.shape[1],
            metric="cos",
            dtype="i8",
            connectivity=self._settings.m,
            expansion_add=self._settings.ef_construction,
            expansion_search=self._settings.ef,
        )
        # In corpus order the real passages would go in first, and become the graph's hubs.
        order = np.random.default_rng(0).permutation(len(self))
        for batch in _batches(0, len(self), "Building the HNSW index"):
            graph.add(order[batch], self._vectors[order[batch]], threads=threads)
        return graph


def _pad(real: Vectors, total: int, path: Path) -> None:
    """Each distractor is a random mix of a few themes, leaning towards one real passage.

    Like real embeddings, they fill far fewer dimensions than they have. In plain noise no
    graph finds its way, and recall would say nothing about HNSW.
    """
    random = np.random.default_rng(0)
    dimensions = real.shape[1]
    leanings = _LEAN * real / np.linalg.norm(real.astype(np.float32), axis=1, keepdims=True)
    themes = random.standard_normal((_THEMES, dimensions)) / (_THEMES * dimensions) ** 0.5
    vectors = np.lib.format.open_memmap(path, "w+", np.int8, (total, dimensions))
    vectors[: len(real)] = real
    for batch in _batches(len(real), total, "Making distractors"):
        count = batch.stop - batch.start
        mixes = random.standard_normal((count, _THEMES)) @ themes
        vectors[batch] = quantise(mixes + leanings[random.integers(len(real), size=count)])
    vectors.flush()


def _batches(start: int, stop: int, doing: str) -> Iterator[slice]:
    batches = [slice(at, min(at + _BATCH, stop)) for at in range(start, stop, _BATCH)]
    if len(batches) == 1:
        yield from batches
        return
    label = f"{doing} ({stop:,} vectors). This is done once."
    with typer.progressbar(batches, label=label, file=sys.stderr) as progress:
        yield from progress


def _kept(name: str, write: Callable[[Path], object]) -> Path:
    """A file in the user's cache folder. It appears whole or not at all."""
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    file = (Path(home) if home else Path.home() / ".cache") / "goldbench" / "demo" / name
    if not file.exists():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
                write(Path(scratch, name))
                Path(scratch, name).replace(file)
        except OSError as error:
            problem = f"cannot keep the index: {error.strerror}. Set XDG_CACHE_HOME elsewhere."
            raise BadInput(problem, file.parent) from None
    return file
