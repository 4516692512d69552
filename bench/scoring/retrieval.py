"""How well a service retrieved: trec_eval's measures with binary relevance, and redundancy."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import lru_cache
from math import log2

from bench.scoring.rules.passage import passage, triples
from bench.text.memo import Memo

# What follows a document's id in the id of one of its chunks. A bare "-2" or "_2" is left out,
# because it as often names another document.
_CHUNK_MARK = re.compile(r"#|::|:\d+$|[-_:/.]chunk[-_:]?\d+$", re.I)
_EXTENSION = re.compile(r"\.(pdf|md|mdx|txt|html?|docx?|xlsx?|pptx?|csv|jsonl?|rst|xml)$", re.I)
MAX_FOLDERS = 16
REPEATED = 0.8  # the share of a passage's word triples that earlier passages must hold


def source_ranks(sources: Sequence[str], retrieved: Sequence[str]) -> dict[str, int]:
    """The rank, from 1, at which each source first appears, itself or as one of its chunks."""
    # A repeated id takes no rank. A result with no id does.
    ranked = {found or place: found for place, found in enumerate(retrieved)}.values()
    ranks: dict[str, int] = {}
    for names_of in (_own_names, _short_names):  # a source's own id goes before a likeness
        wanted = {_tidy(source): source for source in sources if source not in ranks}
        if not wanted:
            break
        for rank, found in enumerate(ranked, 1):
            for name in names_of(found):
                if name in wanted:
                    ranks.setdefault(wanted[name], rank)
    return ranks


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").rstrip("/")


@lru_cache(maxsize=20_000)
def _own_names(found: str) -> tuple[str, ...]:
    """The id, and the ids of the documents that it may be a chunk of."""
    documents = [found[: mark.start()] for mark in _CHUNK_MARK.finditer(found)]
    return tuple(filter(None, map(_tidy, [found, *documents])))


@lru_cache(maxsize=20_000)
def _short_names(found: str) -> tuple[str, ...]:
    """What a person may call the file: its path without the first folders, or the extension."""
    names = []
    for path in _own_names(found):
        if _EXTENSION.search(path):
            parts = path.split("/")[-MAX_FOLDERS:]
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
            names += [*tails, *(_EXTENSION.sub("", tail) for tail in tails)]
    return tuple(names)


def ranking_measures(
    sources: Sequence[str], retrieved: Sequence[str], cutoffs: Sequence[int]
) -> dict[str, float]:
    found = source_ranks(sources, retrieved).values()
    ranks, relevant = sorted(set(found)), len(set(sources))
    measures = {"mrr": 1 / ranks[0] if ranks else 0.0}
    for k in cutoffs:
        gains = [1 / log2(rank + 1) for rank in ranks if rank <= k]
        measures[f"recall@{k}"] = sum(rank <= k for rank in found) / relevant
        measures[f"precision@{k}"] = len(gains) / k
        measures[f"hit@{k}"] = float(bool(gains))
        measures[f"ndcg@{k}"] = sum(gains) / _ideal_gain(min(k, relevant))
    return measures


@lru_cache(maxsize=128)
def _ideal_gain(relevant: int) -> float:
    return sum(1 / log2(rank + 1) for rank in range(1, relevant + 1))


def redundancy(
    contexts: Sequence[str] | None, ids: Sequence[str] | None, cutoffs: Sequence[int]
) -> dict[str, float]:
    """The share of the top k that add nothing: by their text if it is shown, or else by id."""
    depth = max(cutoffs, default=0)
    if contexts and any(contexts):
        repeats = _repeated_passages(contexts[:depth])
    else:
        repeats = _repeats([found or place] for place, found in enumerate((ids or ())[:depth]))
    return {f"redundancy@{k}": sum(top) / len(top) for k in cutoffs if (top := repeats[:k])}


def _repeated_passages(texts: Sequence[str]) -> list[bool]:
    """Each new bit is a new triple. That clears most passages without comparing their triples."""
    seen, passages = 0, list(map(passage, texts))
    for found in passages:
        if found.triples - (found.triple_bits & ~seen).bit_count() >= REPEATED * found.triples:
            return _REPEATED_TEXTS[tuple(each.spaced for each in passages)]
        seen |= found.triple_bits
    return [False] * len(passages)


def _repeats(pieces: Iterable[Collection[Hashable]]) -> list[bool]:
    seen: set[Hashable] = set()
    repeats = []
    for piece in pieces:
        before = len(seen)
        seen.update(piece)
        repeats.append(len(piece) - (len(seen) - before) >= REPEATED * len(piece))
    return repeats


# A question brings back the same passages, however the answer is worded.
_REPEATED_TEXTS = Memo[tuple[str, ...], list[bool]](
    lambda texts: _repeats(triples(text.split()) for text in texts),
    size=lambda texts: 100 * len(texts) + sum(map(len, texts)),
    limit=4_000_000,
)
