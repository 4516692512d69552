"""ANN recall: how many of the exact nearest neighbours a reply holds."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bench.metrics.table import Array
from bench.scoring.scored import Scored
from bench.store.directory import Neighbours
from bench.store.reply import Reply

_TIE = 1e-6  # about what float32 arithmetic can tell apart
_CHUNK_VALUES = 1 << 22
_SPARE, _MOST_SPARE = 32, 2048  # candidates kept past the k-th, so that ties with it are known


def _tied(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_TIE, abs_tol=1e-12)


def _ranked(reply: Reply) -> Neighbours:
    """Each id once, at its first place: several chunks may carry one document's."""
    ids, scores = reply.context_ids or (), reply.context_scores
    places = sorted({id: n for n, id in reversed(list(enumerate(ids)))}.values())
    return Neighbours(tuple(ids[n] for n in places), scores and tuple(scores[n] for n in places))


def ann_recall(reply: Reply, truth: Neighbours, k: int, *, same_scale: bool) -> float:
    """`same_scale`: the truth's scores come from the same service as the reply's."""
    returned = list(dict.fromkeys(reply.context_ids or ()))[:k]
    surely, tying = set(truth.ids[:k]), set()
    if truth.scores:
        edge = truth.scores[k - 1]
        scores = dict(zip(truth.ids, truth.scores, strict=False))
        own = (reply.context_scores or ()) if same_scale else ()
        given = dict(zip((reply.context_ids or ())[::-1], own[::-1], strict=False))
        # Scores that follow the rank, as fused ones do, are no distances: any k-th would tie.
        shared = given.keys() & scores
        if all(math.isclose(given[id], scores[id], rel_tol=1e-3, abs_tol=_TIE) for id in shared):
            scores = given | scores
        tying = {id for id, score in scores.items() if _tied(score, edge)}
        surely -= tying
    # A tie can stand in only for another tie, never for a nearer neighbour.
    ties_found = min(len(tying.intersection(returned)), k - len(surely))
    return (len(surely.intersection(returned)) + ties_found) / k


class AnnRecall:
    def __init__(
        self, given: Mapping[str, Neighbours], uncounted: Iterable[Scored], ks: Sequence[int]
    ) -> None:
        self._from_target = {
            row.item.id: _ranked(reply)
            for row in uncounted
            if row.record.phase == "exact"
            and row.item
            and (reply := row.record.reply).context_ids
            and not reply.error
        }
        self._truth, self._ks = self._from_target or given, ks
        self.deepest = 0  # the most neighbours that any reply held

    def measure(self, row: Scored) -> dict[str, float] | None:
        record, reply = row.record, row.record.reply
        truth = self._truth.get(record.item or "")
        if not truth or record.query or reply.error or reply.context_ids is None:
            return None
        self.deepest = max(self.deepest, len(reply.context_ids))
        return {
            f"ann_recall@{k}": ann_recall(reply, truth, k, same_scale=bool(self._from_target))
            for k in self._ks
            if k <= len(truth.ids)
        }


def exact_search(
    queries: Array, corpus: Array, ids: Sequence[str], space: str, k: int
) -> list[Neighbours]:
    """Reads the corpus a chunk at a time, so it may be a memory map larger than memory."""
    queries = _prepared(queries, space)
    found = _search(queries, corpus, ids, space, k, min(k + _SPARE, len(corpus)))
    # Copies of one text can tie in greater numbers than were kept.
    if crowded := [n for n, each in enumerate(found) if len(each.ids) == k + _SPARE]:
        keep = min(k + _MOST_SPARE, len(corpus))
        again = _search(queries[crowded], corpus, ids, space, k, keep)
        for n, neighbours in zip(crowded, again, strict=True):
            found[n] = neighbours
    return found


def _search(
    queries: Array, corpus: Array, ids: Sequence[str], space: str, k: int, keep: int
) -> list[Neighbours]:
    scores, rows = np.empty((len(queries), 0)), np.empty((len(queries), 0), np.int64)
    step = max(keep, _CHUNK_VALUES // max(queries.shape))
    for start in range(0, len(corpus), step):
        chunk = _prepared(corpus[start : start + step], space)
        new = queries @ chunk.T
        if space == "l2":
            new = 2 * new - np.square(chunk).sum(1) - np.square(queries).sum(1, keepdims=True)
        scores = np.hstack([scores, new])
        rows = np.hstack([rows, np.broadcast_to(start + np.arange(len(chunk)), new.shape)])
        best = np.argpartition(-scores, keep - 1, axis=1)[:, :keep]
        scores, rows = np.take_along_axis(scores, best, 1), np.take_along_axis(rows, best, 1)
    found = []
    for own_scores, own_rows in zip(scores.tolist(), rows.tolist(), strict=True):
        ranked = sorted(zip(own_scores, own_rows, strict=True), key=lambda pair: -pair[0])
        edge = ranked[min(k, keep) - 1][0]
        ranked = [pair for n, pair in enumerate(ranked) if n < k or _tied(pair[0], edge)]
        found.append(Neighbours(tuple(ids[row] for _, row in ranked), tuple(s for s, _ in ranked)))
    return found


def _prepared(vectors: Array, space: str) -> Array:
    vectors = np.asarray(vectors, np.float64)
    if space == "cosine":
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)  # type: ignore[no-any-return]
    return vectors
