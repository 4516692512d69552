"""A trial's stored scores: a line for each record, and a stamp that says what they came from."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from bench.errors import BadInput
from bench.files.replace import replace_file
from bench.store.directory import writing
from bench.store.lines import either_form, lines_of, read_blocks, write_lines
from bench.store.score import Score, ScorerUsage
from bench.store.trial import Trial


class ScoreLine(Struct, omit_defaults=True, gc=False):
    """Empty for a request that was not sent, or whose question the golden set lacks."""

    key: int = 0  # equal for equal replies to one item
    score: Score | None = None
    updated: Score | None = None  # against `updated_answer`, once the data began to change
    # With `scoring.sample`: one over the reply's chance to be drawn, or 0 if it was not drawn.
    weight: float | None = None
    by_rules: Score | None = None  # for a drawn reply, what the rules had said


class Stamp(Struct, kw_only=True):
    scorer: str
    version: str  # of the rules, and of a function's source
    settings: str  # this and the next two are digests
    inputs: str  # the records and the golden set
    sampled: bool = False
    scores: str = ""
    usage: ScorerUsage | None = None


def digest_lines(path: Path) -> str:
    """The same for the plain and the compressed form of a file. Empty if it is missing."""
    if not (path := either_form(path)).exists():
        return ""
    digest = hashlib.sha256()
    for block in read_blocks(path):
        digest.update(block)
    return digest.hexdigest()[:16]


class ScoreFiles:
    """The folder `scores` of a run. Where it is read-only, new scores go to a temporary one."""

    def __init__(self, run: Path) -> None:
        self._folder = run / "scores"
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._moved: dict[int, Path] = {}

    def _path(self, trial: Trial) -> Path:
        return self._moved.get(trial.number, self._folder) / f"{trial.number:03}.jsonl"

    def stamp(self, trial: Trial) -> Stamp | None:
        """None when the scores are absent or damaged."""
        path = self._path(trial)
        try:
            stamp = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=Stamp)
            return stamp if stamp.scores == digest_lines(path) else None
        except (OSError, ValueError, BadInput):
            return None

    def read(self, trial: Trial) -> Iterator[ScoreLine]:
        decoder = msgspec.json.Decoder(ScoreLine)
        for lines in map(lines_of, read_blocks(either_form(self._path(trial)))):
            decoded = {line: decoder.decode(line) for line in set(lines)}
            yield from map(decoded.__getitem__, lines)

    def write(self, trial: Trial, chunks: Iterable[bytes], stamp: Stamp, *, compress: bool) -> None:
        if not self._is_writable():
            self._temporary = self._temporary or tempfile.TemporaryDirectory()
            self._moved[trial.number] = Path(self._temporary.name)
        path = self._path(trial)
        with writing(path):
            write_lines(path, chunks, compress=compress)
            stamp.scores = digest_lines(path)
            replace_file(path.with_suffix(".json"), msgspec.json.encode(stamp))

    def _is_writable(self) -> bool:
        try:
            self._folder.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError:
            return False
        return True
