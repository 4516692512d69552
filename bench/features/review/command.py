"""People in the loop: a sample of a run's answers goes out, and their verdicts come back."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from bench.errors import BadInput
from bench.features.review.sheet import SUFFIXES, Filled, filled_rows, sheet_bytes
from bench.files.replace import replace_file
from bench.golden.item import Item
from bench.runner.stored_run import StoredRun
from bench.scoring.labels import (
    ReviewEntry,
    SheetDraw,
    add_labels,
    key_of,
    label_files,
    labels_of,
    read_reviews,
    save_reviews,
)
from bench.scoring.sampling import draw
from bench.store.directory import RunDirectory
from bench.store.reply import Reply
from bench.store.score import Score

K = TypeVar("K", bound=Hashable)


class _Answer(NamedTuple):
    key: str
    item: Item
    reply: Reply
    score: Score


def export_review(directory: Path, sheet: Path, size: int = 50) -> int:
    """Writes a sheet of answers that nobody has reviewed yet, and returns how many."""
    run = StoredRun(RunDirectory(directory))
    if sheet.suffix.lower() not in SUFFIXES:
        raise BadInput("must end in .xlsx or .csv.", sheet)
    if sheet.exists():
        raise BadInput("exists, and may hold someone's work. Choose another --out.", sheet)
    entries = read_reviews(directory)
    number = 1 + max((each.sheet for entry in entries.values() for each in entry.draws), default=0)
    done = {key for key, entry in entries.items() if entry.rating} | run.people.labels.keys()
    drawn = _draw_sheet(run, done, size, number)
    if not drawn:
        raise BadInput("has no answers left to review.", directory)
    answers = {answer.key: answer for answer in _answers(run) if answer.key in drawn}
    for key, how in drawn.items():
        earlier = entries[key].draws if key in entries else []
        entries[key] = ReviewEntry.of(answers[key].item, answers[key].score)
        entries[key].draws = [*earlier, how]
    save_reviews(run.directory, entries)
    rows = [(key, answers[key].item, answers[key].reply) for key in drawn]
    try:
        sheet.parent.mkdir(parents=True, exist_ok=True)
        replace_file(sheet, sheet_bytes(rows, sheet.suffix.lower()))
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", sheet) from None
    return len(rows)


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
    filled = {key: entries[key] for key in rows}
    for file in label_files(run):
        add_labels(file, labels_of(filled).values())
    save_reviews(run, entries)
    return list(filled.values())


def _answers(run: StoredRun) -> Iterator[_Answer]:
    """Every answer of the counted load."""
    run.scores.update(run.trials())
    for trial in run.trials():
        if run.setups[trial.configuration].retrieval_only:
            continue
        for row in chain.from_iterable(run.rows(trial)):
            reply = row.record.reply
            if row.record.phase == "load" and not reply.error and row.item and row.score:
                yield _Answer(key_of(row.item, reply.answer), row.item, reply, row.score)


def _draw_sheet(run: StoredRun, done: set[str], size: int, number: int) -> dict[str, SheetDraw]:
    """A sample of the distinct answers, stratified by query type and outcome, in random order."""
    requests: Counter[str] = Counter()
    strata: dict[str, list[str]] = defaultdict(list)
    for key, item, _, score in _answers(run):
        if key not in done:
            requests[key] += 1
            if requests[key] == 1:
                strata[f"{item.query_type} {score.correct} {score.cause}"].append(key)
    totals = {name: sum(requests[key] for key in keys) for name, keys in strata.items()}
    sizes = {name: len(keys) for name, keys in strata.items()}
    trials = [trial.number for trial in run.trials()]
    chance = random.Random(run.setups[0].configuration.scenario.seed)
    sample = []
    for name, count in allocate(sizes, totals, size).items():
        keys = strata[name]
        lots = np.array([chance.random() for _ in keys])
        positions, _weights = draw(np.array([requests[key] for key in keys]), lots, count)
        drawn = [keys[position] for position in positions]
        sample += [(k, SheetDraw(number, name, requests[k], totals[name], trials)) for k in drawn]
    chance.shuffle(sample)  # so that the order does not give the scorer's verdicts away
    return dict(sample)


def allocate(sizes: Mapping[K, int], requests: Mapping[K, int], total: int) -> Counter[K]:
    """Shares a sample among strata: one each as far as it goes, and the rest by their requests."""
    taken: Counter[K] = Counter()
    for _ in range(min(total, sum(sizes.values()))):
        unfilled = (stratum for stratum in sizes if taken[stratum] < sizes[stratum])
        taken[max(unfilled, key=lambda s: (not taken[s], requests[s] / (taken[s] + 0.5)))] += 1
    return taken
