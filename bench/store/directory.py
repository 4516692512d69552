"""The run directory: all that a run keeps, and all that a report is rebuilt from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

import msgspec
from msgspec import Struct

from bench.errors import BadInput, GoldbenchError
from bench.files.replace import replace_file, replacing
from bench.golden.item import Item
from bench.golden.read import read_copy
from bench.golden.write import to_copy
from bench.scenario.schema import Configuration
from bench.store.record import Record
from bench.store.trial import Trial

FORMAT = 1
_MANIFEST = "scenario.json"
_OURS = (
    *("scenario.json", "golden*.jsonl", "records", "trials", "histograms", "neighbours"),
    *("scores", "reviews.json", "summary.*", "report.html", "junit.xml", "*.csv"),
)
_BATCH_BYTES = 1 << 20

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


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    job: Literal["run", "capacity"]
    started: float  # Unix time; every time in the records counts from here
    setups: list[StoredConfiguration]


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
        self.manifest = _read_json(file, Manifest)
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
                for reply in (r.reply for batch in self.records(trial, Record) for r in batch):
                    sent += 1
                    if prices:
                        cost += prices.cost(reply.input_tokens or 0, reply.output_tokens or 0)
                trial.sent, trial.cost = max(trial.sent, sent), max(trial.cost, cost)
        return trials

    def records_file(self, trial: Trial) -> Path:
        return self.path / f"records/{trial.number:03}.jsonl"

    def records(self, trial: Trial, shape: type[T]) -> Iterator[list[T]]:
        """Batches of a trial's records, as `Record` or as the part of it that is needed."""
        path = self.records_file(trial)
        if not path.exists():
            if trial.sent:
                raise BadInput("is missing, so the run cannot be rebuilt.", path)
            return
        decoder, number = msgspec.json.Decoder(shape), 0
        with path.open("rb", buffering=_BATCH_BYTES) as file:
            while lines := file.readlines(_BATCH_BYTES):
                # A kill or a full disk may tear the last line.
                if not lines[-1].endswith(b"\n"):
                    lines.pop()
                batch = []
                for line in lines:
                    number += 1
                    try:
                        batch.append(decoder.decode(line))
                    except (msgspec.DecodeError, UnicodeError) as error:
                        raise BadInput(f"damaged record: {error}.", path, number) from None
                yield batch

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
