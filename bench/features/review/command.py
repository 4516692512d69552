"""People in the loop: a sample of a run's answers goes out, and their verdicts come back."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TypeVar

from bench.errors import BadInput
from bench.features.review.sheet import SUFFIXES, Filled, filled_rows, sheet_bytes
from bench.golden.item import Item
from bench.runner.stored_run import StoredRun
from bench.scoring.people import ReviewEntry, key_of, read_reviews, save_reviews
from bench.store.directory import RunDirectory
from bench.store.reply import Reply
from bench.store.score import Score

K = TypeVar("K", bound=Hashable)
_Stratum = tuple[str | None, bool | None, str | None]  # query type, right or not, cause
_Answer = tuple[str, Item, Reply, Score]


def export_review(directory: Path, sheet: Path, size: int = 50) -> int:
    """Writes a sheet of answers that nobody has reviewed yet, and returns how many."""
    run = RunDirectory(directory)
    if sheet.suffix.lower() not in SUFFIXES:
        raise BadInput("must end in .xlsx or .csv.", sheet)
    if sheet.exists():
        raise BadInput("exists, and may hold someone's work. Choose another --out.", sheet)
    entries = read_reviews(directory)
    done = {key for key, entry in entries.items() if entry.verdict or entry.rating}
    seed = run.manifest.setups[0].configuration.scenario.seed
    sample = _sample(_answers(StoredRun(run), done), size, seed)
    if not sample:
        raise BadInput("has no answers left to review.", directory)
    for key, item, _, score in sample:
        entries[key] = ReviewEntry(
            id=item.id,
            kind="answerable"
            if item.answerable
            else "must_refuse"
            if item.must_refuse
            else "not_scored",
            scorer_refused=score.refused,
            scorer_correct=score.correct,
        )
    save_reviews(run, entries)
    try:
        sheet.parent.mkdir(parents=True, exist_ok=True)
        sheet.write_bytes(sheet_bytes([row[:3] for row in sample], sheet.suffix.lower()))
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", sheet) from None
    return len(sample)


def import_review(directory: Path, sheet: Path) -> list[ReviewEntry]:
    """Stores all of a sheet's verdicts and ratings, or none. Returns the entries that it filled."""
    run, entries = RunDirectory(directory), read_reviews(directory)
    rows: dict[str, Filled] = {}
    for row in filled_rows(sheet):
        if row.key not in entries:
            problem = f"the key {row.key[:40]!r} was not exported from {directory}."
            raise BadInput(f"{problem} Is the sheet from another run?", sheet, row.line)
        first = rows.setdefault(row.key, row)
        if (first.verdict, first.rating) != (row.verdict, row.rating):
            problem = f"line {first.line} marks the same answer differently. Keep one."
            raise BadInput(problem, sheet, row.line)
    if not any(row.verdict or row.rating for row in rows.values()):
        raise BadInput("has no verdicts or ratings. Fill some in, and save it.", sheet)
    for key, row in rows.items():
        entry = entries[key]
        entry.verdict = row.verdict or entry.verdict
        entry.rating = row.rating or entry.rating
        entry.note = row.note or entry.note
    save_reviews(run, entries)
    return [entries[key] for key in rows]


def _answers(run: StoredRun, done: set[str]) -> Iterator[_Answer]:
    """Each distinct answer of the counted load, once, with the scorer's verdict."""
    seen = set(done)
    run.scores.update(run.trials())
    for trial in run.trials():
        if run.setups[trial.configuration].retrieval_only:
            continue
        for row in chain.from_iterable(run.rows(trial)):
            reply = row.record.reply
            if row.record.phase != "load" or reply.error or not (row.item and row.score):
                continue
            if (key := key_of(row.item, reply.answer)) not in seen:
                seen.add(key)
                yield key, row.item, reply, row.score


def _sample(answers: Iterator[_Answer], size: int, seed: int) -> list[_Answer]:
    """A stratified reservoir sample of the answers."""
    lots = random.Random(seed)
    sizes: Counter[_Stratum] = Counter()
    kept: dict[_Stratum, list[tuple[float, _Answer]]] = defaultdict(list)
    for answer in answers:
        _, item, _, score = answer
        stratum = (item.query_type, score.correct, score.cause)
        sizes[stratum] += 1
        push = heapq.heappush if sizes[stratum] <= size else heapq.heappushpop
        push(kept[stratum], (lots.random(), answer))
    sample = [
        answer
        for stratum, count in allocate(sizes, size).items()
        for _, answer in heapq.nlargest(count, kept[stratum])
    ]
    lots.shuffle(sample)  # so that a half-filled sheet is still a fair sample
    return sample


def allocate(sizes: Mapping[K, int], total: int) -> Counter[K]:
    """Shares a sample among strata: one each as far as it goes, and the rest in proportion."""
    taken: Counter[K] = Counter()
    for _ in range(min(total, sum(sizes.values()))):
        unfilled = (stratum for stratum in sizes if taken[stratum] < sizes[stratum])
        taken[max(unfilled, key=lambda s: (not taken[s], sizes[s] / (taken[s] + 0.5)))] += 1
    return taken
