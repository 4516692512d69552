"""People in the loop: a sample of a run's answers goes out, and their verdicts come back."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from bench.errors import BadInput
from bench.features.review.sample import Answer, draw_sheet
from bench.features.review.sheet import SUFFIXES, Filled, filled_rows, sheet_bytes
from bench.files.replace import replace_file
from bench.golden.conversations import after
from bench.runner.stored_run import StoredRun
from bench.scoring.labels import (
    ReviewEntry,
    add_labels,
    key_of,
    label_files,
    labels_of,
    read_reviews,
    save_reviews,
)
from bench.store.directory import RunDirectory


class Imported(NamedTuple):
    entries: list[ReviewEntry]  # those that the sheet filled in
    unanswered: int  # of the sheet's answers, those that still lack a verdict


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
    unreviewed = (answer for answer in _answers(run) if answer.key not in done)
    seed, trials = run.setups[0].configuration.scenario.seed, [t.number for t in run.trials()]
    drawn = draw_sheet(unreviewed, size, seed, number, trials)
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


def import_review(directory: Path, sheet: Path) -> Imported:
    """Stores all of a sheet's verdicts and ratings, or none."""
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
    # Two sheets may share answers. This is the one that has the most of those filled in.
    sheets = Counter(draw.sheet for entry in filled.values() for draw in entry.draws)
    unanswered = Counter(draw.sheet for e in entries.values() if e.is_open for draw in e.draws)
    fullest = [unanswered[sheet] for sheet in sheets if sheets[sheet] == max(sheets.values())]
    return Imported(list(filled.values()), min(fullest, default=0))


def _answers(run: StoredRun) -> Iterator[Answer]:
    """Every answer of the counted load."""
    run.scores.update(run.trials())
    for trial in run.trials():
        if run.setups[trial.configuration].retrieval_only:
            continue
        for row in chain.from_iterable(run.rows(trial)):
            reply = row.record.reply
            if row.record.phase == "load" and not reply.error and row.item and row.score:
                item = after(row.history, row.item)
                yield Answer(key_of(item, reply.answer), item, reply, row.score)
