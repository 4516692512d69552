"""The run directory: all that a run keeps, and all that a report is rebuilt from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from bench.errors import BadInput, GoldbenchError
from bench.files.replace import replace_file, replacing
from bench.golden.item import Item
from bench.golden.read import read_copy
from bench.golden.write import to_copy
from bench.scenario.schema import Configuration
from bench.store.lines import either_form
from bench.store.record import Record
from bench.store.records import read_records
from bench.store.summary import Notice
from bench.store.trial import Trial
from bench.text.language import ngettext

FORMAT = 1
_MANIFEST = "scenario.json"
_LOCK = ".lock"
_OURS = (
    *("scenario.json", "golden*.jsonl", "records", "trials", "histograms", "neighbours"),
    *("monitor", "scores", "reviews.json", "summary.*", "report.html", "junit.xml", "*.csv"),
    "questions.json",
)

T = TypeVar("T")


class Neighbours(Struct, frozen=True):
    """A question's exact nearest ids, nearest first, with any that tie with the last."""

    ids: tuple[str, ...]
    scores: tuple[float, ...] | None = None  # higher is nearer


class StoredConfiguration(Struct, frozen=True, kw_only=True):
    """A configuration without its secrets, and what its target could do."""

    configuration: Configuration
    golden: str  # the copy's file name
    retrieval_only: bool = False
    can_bypass: bool = False
    can_reset: bool = False
    restarts: bool = False
    exact_from: int | None = None  # the configuration whose exact pass stands for this one's


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    job: Literal["run", "capacity"]
    started: float  # Unix time; every time in the records counts from here
    setups: list[StoredConfiguration]
    goldbench_version: str | None = None
    tags: dict[str, str] = {}

    @property
    def language(self) -> str:
        return self.setups[0].configuration.scenario.language


class _Versioned(Struct):
    format: int


class RunDirectory:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        file = self.path / _MANIFEST
        if not file.is_file():
            raise BadInput(f"is not a run directory: it has no {_MANIFEST}.", self.path)
        if (found := _read_json(file, _Versioned).format) > FORMAT:
            raise BadInput(f"has format {found}. Upgrade goldbench to open it.", self.path)
        if (self.path / _LOCK).exists():
            self._acquire().release()  # what another command is still writing cannot be read
        self.manifest = _read_json(file, Manifest)
        self._damaged_lines: dict[Path, set[int]] = defaultdict(set)  # in the records read so far
        self._golden_sets: dict[str, list[Item]] = {}

    @staticmethod
    def check_vacant(path: Path) -> None:
        if (path / _MANIFEST).exists():
            raise BadInput("already holds a run. Choose another --out, or --resume it.", path)
        if clash := next((file for pattern in _OURS for file in path.glob(pattern)), None):
            raise BadInput(
                f"holds {clash.name}, which a run may overwrite. Use a new folder.", path
            )

    @classmethod
    def create(
        cls, path: Path, manifest: Manifest, golden_sets: Mapping[str, Sequence[Item]]
    ) -> "RunDirectory":
        cls.check_vacant(path)
        try:
            (path / "records").mkdir(parents=True)  # fails if another run has just claimed it
            (path / "trials").mkdir()
        except OSError as error:
            raise BadInput(f"cannot be used for the run: {error.strerror}.", path) from None
        with writing(path):
            for name, items in golden_sets.items():
                replace_file(path / name, to_copy(items))
            replace_file(path / _MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        return cls(path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other commands out. The lock ends with this process, however that ends."""
        lock = self._acquire()
        try:
            for left_by_a_kill in self.path.glob(".*.part"):
                left_by_a_kill.unlink()
            yield
        finally:
            lock.release()

    def _acquire(self) -> FileLock:
        lock = FileLock(self.path / _LOCK)
        # A read-only directory needs no lock, and some network file systems have none.
        with suppress(OSError, NotImplementedError):
            try:
                lock.acquire(timeout=0.5)  # another command may just be checking it
            except Timeout:
                problem = (
                    "is in use by another goldbench command. Wait for that to end, or stop it."
                )
                raise BadInput(problem, self.path) from None
        return lock

    def items(self, setup: StoredConfiguration) -> list[Item]:
        if setup.golden not in self._golden_sets:
            self._golden_sets[setup.golden] = read_copy(self.path / setup.golden)
        return self._golden_sets[setup.golden]

    @contextmanager
    def replacing(self, name: str) -> Iterator[BinaryIO]:
        """A file of the run, to be written in parts. It appears whole or not at all."""
        path = self.path / name
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as file:
                yield file

    def write(self, name: str, content: str | bytes) -> None:
        with self.replacing(name) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def amend(
        self, setups: list[StoredConfiguration], golden_sets: Mapping[str, Sequence[Item]]
    ) -> None:
        """Replaces the stored scenario, and the named copies of golden sets."""
        with writing(summary := self.path / "summary.json"):
            summary.unlink(missing_ok=True)  # it is out of date
        for name, items in golden_sets.items():
            self.write(name, to_copy(items))
        self._golden_sets.clear()
        self.manifest = msgspec.structs.replace(self.manifest, setups=setups)
        self.write(_MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)))

    def save(self, trial: Trial) -> None:
        self.write(f"trials/{trial.number:03}.json", msgspec.json.encode(trial))

    def trials(self) -> list[Trial]:
        found = [_read_json(file, Trial) for file in self.path.glob("trials/*.json")]
        return sorted(found, key=lambda trial: trial.number)

    def trials_so_far(self) -> list[Trial]:
        """For the budget: a killed trial's own count and cost may be some seconds old."""
        trials = self.trials()
        for trial in trials:
            if trial.ending is None and self.records_file(trial).exists():
                prices = self.manifest.setups[trial.configuration].configuration.scenario.prices
                sent, cost = 0, 0.0
                for record in chain.from_iterable(self.records(trial)):
                    sent += 1
                    if prices:
                        cost += record.reply.cost(prices) or 0.0
                trial.sent, trial.cost = max(trial.sent, sent), max(trial.cost, cost)
        return trials

    def records_file(self, trial: Trial) -> Path:
        return either_form(self.path / f"records/{trial.number:03}.jsonl")

    def records(self, trial: Trial) -> Iterator[list[Record]]:
        path = self.records_file(trial)
        return read_records(path, trial, self._damaged_lines[path])

    def damage_notices(self) -> Iterator[Notice]:
        for path, lines in self._damaged_lines.items():
            if lines:
                message = ngettext(
                    "{count:,} line of {file} is damaged and was left out: line {line:,}.",
                    "{count:,} lines of {file} are damaged and were left out, from line {line:,}.",
                    len(lines),
                    file=f"records/{path.name}",
                    line=min(lines),
                )
                yield Notice("damaged_records", message)

    def save_neighbours(self, configuration: int, truth: dict[str, Neighbours]) -> None:
        self.write(f"neighbours/{configuration + 1:03}.json", msgspec.json.encode(truth))

    def neighbours(self, configuration: int) -> dict[str, Neighbours]:
        file = self.path / f"neighbours/{configuration + 1:03}.json"
        return _read_json(file, dict[str, Neighbours]) if file.exists() else {}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GoldbenchError(
            f"cannot write {path}: {error.strerror}. The records so far are kept: "
            "make room, then use `goldbench report` or `goldbench run --resume` on the run."
        ) from None


def _read_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"cannot be read: {error}.", path) from None
