"""Drafts a golden set, or adds to one, and keeps what there is if the work is cut short."""

from collections.abc import Callable, Sequence
from itertools import count as counting
from pathlib import Path

from bench.errors import GoldbenchError, TargetUnavailable
from bench.features.authoring.draft.drafter import ROUNDS, Drafter
from bench.features.authoring.draft.model import DraftModel
from bench.golden.corpus import Document
from bench.golden.item import Item
from bench.golden.read import parse_items
from bench.golden.write import to_row, write_new

Say = Callable[[str], None]


class Interrupted(GoldbenchError):
    exit_code = 130


def draft_items(
    writer: DraftModel, corpus: Sequence[Document], out: Path, say: Say, *, count: int, seed: int
) -> list[Item]:
    drafter = Drafter(writer, corpus)
    say(
        f"Asking {writer.model}: about {count + count // 3} requests, more if drafts fail their "
        f"checks (up to {ROUNDS} rounds)."
    )
    items = drafter.new_items(count, seed)
    _save(drafter, items, out, say)
    if len(items) < count:
        say(f"Only {len(items):,} of {count:,} drafts passed the checks.")
    return items


def extend_items(
    writer: DraftModel,
    corpus: Sequence[Document],
    out: Path,
    say: Say,
    items: Sequence[Item],
    *,
    paraphrases: int,
    near_misses: int,
) -> list[Item]:
    drafter = Drafter(writer, corpus)
    if near_misses and not corpus:
        say("No near misses: their answers have to come from a corpus.")
        near_misses = 0
    most = len(items) * (bool(paraphrases) + bool(near_misses) + near_misses)
    say(f"Asking {writer.model}: at most {most:,} requests.")
    extended = drafter.with_near_misses(drafter.with_paraphrases(items, paraphrases), near_misses)
    _save(drafter, extended, out, say)
    return extended


def _save(drafter: Drafter, items: Sequence[Item], out: Path, say: Say) -> None:
    """Writes OUT or, if the work was cut short, keeps what there is under another name."""
    writer = drafter.writer
    writer.progress("")
    for why, dropped in drafter.dropped.most_common():
        say(f"Dropped {dropped:,}: {why}.")
    named = parse_items([to_row(item) for item in items]) if items else []
    if not writer.stopped:
        if not named:
            raise TargetUnavailable("No draft passed the checks. Try a stronger model.")
        write_new(out, named)
        writer.journal.unlink(missing_ok=True)
        return
    kept = ""
    if writer.replies:
        kept = f" Its replies are kept in {writer.journal}: run the same command to go on."
    if writer.replies and named:
        names = (out.with_suffix(f".partial-{number}.jsonl") for number in counting(1))
        write_new(partial := next(name for name in names if not name.exists()), named)
        kept += f" The drafts so far are in {partial}."
    if writer.interrupted:
        raise Interrupted(f"Interrupted while asking the model.{kept}")
    raise TargetUnavailable(f"The model failed: {writer.fault}.{kept}")
