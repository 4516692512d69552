"""Finds runs and reads their results. It opens no records, so it never scores."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from types import GenericAlias
from typing import Any, Literal, TypedDict, TypeVar, cast, get_args

import msgspec
from msgspec import Struct, field

from bench.errors import BadInput
from bench.files.sheets import guard
from bench.metrics.registry import CORE
from bench.scenario.decisions import Tolerances
from bench.scenario.scoring import Scoring
from bench.store.summary import FORMAT, Interval, Metrics, Verdict
from bench.store.tallies import TALLIES_FILE, Tally
from bench.text.language import _

T = TypeVar("T")
RECALLS = ("recall@", "ann_recall@")


# These types name only what a history needs, which every release has written alike.
class Figures(Struct):
    """A configuration in `summary.json`."""

    name: str
    settings: dict[str, Any]
    verdict: Verdict
    streamed: bool
    metrics: Metrics
    intervals: dict[str, Interval] = {}
    sampling_intervals: dict[str, Interval] = {}
    samples: dict[str, int] = {}
    concurrency: int | None = None
    rate: float | None = None
    cache_mode: str | None = None

    def interval(self, metric: str) -> Interval | None:
        """Without the scorer's error, which runs with one scorer share."""
        return self.sampling_intervals.get(metric) or self.intervals.get(metric)


class RunSummary(Struct, kw_only=True):
    format: int = FORMAT
    started: datetime
    verdict: Verdict
    scenario: str = ""
    golden_items: int = 0
    golden_digest: str = ""
    scorer: str = ""
    configurations: list[Figures] = []
    capacity: list[Any] = []
    tags: dict[str, str] = {}


class _Scoring(Struct):
    k: tuple[int, ...] = Scoring().k


class ScenarioKeys(Struct):
    scoring: _Scoring = field(default_factory=_Scoring)
    tolerances: Tolerances = {}
    language: Literal["en", "zh"] = "en"


class _Configuration(Struct):
    scenario: ScenarioKeys


class _Setup(Struct):
    configuration: _Configuration


class _Manifest(Struct):
    started: float = 0.0
    job: str = "run"
    tags: dict[str, str] = {}
    setups: list[_Setup] = []

    @property
    def scenario(self) -> ScenarioKeys:
        return self.setups[0].configuration.scenario if self.setups else ScenarioKeys()


@dataclass(frozen=True)
class PastRun:
    path: Path
    summary: RunSummary
    tallies: list[Tally | None]  # one for each configuration
    exact_start: float  # the summary's is in whole seconds
    scenario: ScenarioKeys


def read_history(paths: Sequence[Path]) -> tuple[list[PastRun], list[str]]:
    """The runs in order of start, and a sentence for each that is left out."""
    folders = {folder.resolve(): folder for path in paths for folder in _run_folders(path)}
    runs, left_out = [], []
    shape = _summary_type(_metric_names(folders.values()))
    for folder in folders.values():
        try:
            runs.append(_read_run(folder, shape))
        except (OSError, ValueError, csv.Error) as problem:
            left_out.append(_("{path} is left out: {problem}", path=str(folder), problem=problem))
    if not runs:
        raise BadInput(" ".join(["found no run of `goldbench run` to show.", *left_out[:3]]))
    runs.sort(key=lambda run: (run.summary.started.timestamp(), run.exact_start))
    return runs, left_out


def _run_folders(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise BadInput("does not exist. Name run directories, or folders of them.", path)
    if (path / "summary.json").is_file() or (path / "scenario.json").is_file():
        yield path
    elif path.is_dir():  # a shell's `runs/*` may name other files too
        for child in sorted(path.iterdir()):
            if child.is_dir() and not path.resolve().is_relative_to(child.resolve()):
                yield from _run_folders(child)


def _decode(file: Path, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=shape)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise ValueError(f"{file.name}: {error}.") from None


def _metric_names(folders: Iterable[Path]) -> set[str]:
    """All that a history of these runs may follow."""
    names = set(CORE)
    for folder in folders:
        with suppress(OSError, ValueError):  # reading the run reports it
            scenario = (_decode(folder / "scenario.json", _Manifest) or _Manifest()).scenario
            names.update(scenario.tolerances)
            names.update(f"{family}{k}" for family in RECALLS for k in scenario.scoring.k)
    return names


def _summary_type(metrics: set[str]) -> type[RunSummary]:
    """Skips every other metric. A summary has thousands, and decoding them is most of the work."""
    fields: list[Any] = []
    for each in msgspec.structs.fields(Figures):
        if each.name in ("metrics", "intervals", "sampling_intervals", "samples"):
            values = dict.fromkeys(metrics, get_args(each.type)[1])
            chosen = TypedDict("chosen", values, total=False)  # type: ignore[misc]
            fields.append((each.name, chosen, field(default_factory=dict)))
    figures = msgspec.defstruct("ChosenFigures", fields, bases=(Figures,))
    configurations: Any = (
        "configurations",
        GenericAlias(list, figures),
        field(default_factory=list),
    )
    summary = msgspec.defstruct("Chosen", [configurations], bases=(RunSummary,), kw_only=True)
    return cast(type[RunSummary], summary)


def _read_run(folder: Path, shape: type[RunSummary]) -> PastRun:
    manifest = _decode(folder / "scenario.json", _Manifest) or _Manifest()
    summary = _decode(folder / "summary.json", shape)
    if summary is None:  # it was killed, or is still running
        started = datetime.fromtimestamp(int(manifest.started), UTC)
        summary = RunSummary(started=started, verdict="invalid", tags=manifest.tags)
    if summary.format > FORMAT:
        raise ValueError(_("it has a newer format. Upgrade goldbench to open it."))
    if manifest.job != "run" or summary.capacity:
        raise ValueError(_("it is a capacity search."))
    return PastRun(folder, summary, _tallies(folder, summary), manifest.started, manifest.scenario)


def _tallies(folder: Path, summary: RunSummary) -> list[Tally | None]:
    stored = None
    with suppress(ValueError):
        stored = _decode(folder / TALLIES_FILE, list[Tally])
    if stored and len(stored) == len(summary.configurations):
        return [*stored]
    counted = _count_requests(folder / "requests.csv")
    return [counted.get(guard(each.name)) for each in summary.configurations]


def _count_requests(sheet: Path) -> dict[str, Tally]:
    """For a run from before `questions.json`: each configuration's tally, by its name."""
    columns = ("configuration", "id", "query", "correct", "cause")
    try:
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            alike = Counter(map(itemgetter(*map(next(rows, []).index, columns)), rows))
    except (FileNotFoundError, ValueError, IndexError):  # absent, or edited by hand
        return {}
    queries: dict[str, str] = {}
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for (name, id, query, correct, cause), replies in alike.items():
        if correct:
            queries.setdefault(id, query)
            counts[name][id]["right" if correct == "True" else cause] += replies
    return {
        name: Tally(
            ids=list(by_id),
            queries=[queries[id] for id in by_id],
            scored=[each.total() for each in by_id.values()],
            right=[each["right"] for each in by_id.values()],
            hallucinated=[each["should_have_refused"] for each in by_id.values()],
            failed=[each["request_failed"] for each in by_id.values()],
        )
        for name, by_id in counts.items()
    }
