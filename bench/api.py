"""The jobs as Python functions. Bad input raises BadInput; any other outcome is a verdict."""

import asyncio
import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput
from bench.features.compare import command as comparing
from bench.features.compare.result import Comparison
from bench.features.rebuild import rebuild
from bench.features.score_file import Scores, score_answers
from bench.golden.read import parse_items, read_golden
from bench.load import eventloop
from bench.report.live import LiveView
from bench.runner.execute import Run, run_plan
from bench.runner.plan import make_plan
from bench.scenario.read import read_scoring
from bench.store.directory import RunDirectory
from bench.store.summary import Summary


def _as_typed(overrides: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={json.dumps(value, default=str)}" for key, value in (overrides or {}).items()]


async def run_async(
    scenario: str | Path,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    tags: Mapping[str, str] | None = None,
) -> Run:
    """`run`, on the event loop that is already running, as in a notebook."""
    plan = make_plan(scenario, _as_typed(overrides), tags)
    with LiveView(sys.stderr if progress else io.StringIO()) as view:
        return await run_plan(plan, view, out=out)


def run(
    scenario: str | Path,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    tags: Mapping[str, str] | None = None,
) -> Run:
    """Runs a scenario file. `overrides` sets dotted keys, as `--set` does; `tags` label it."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise BadInput("an event loop is running here, so use `await bench.run_async(...)`.")
    return eventloop.run_async(
        run_async(scenario, out=out, overrides=overrides, progress=progress, tags=tags)
    )


def load_run(
    path: str | Path, *, overrides: Mapping[str, Any] | None = None, rescore: bool = False
) -> Run:
    """Opens a run directory. One that was killed is first rebuilt from its records.

    `overrides` and `rescore` rebuild it too, as `goldbench report --set` and `--rescore` do.
    """
    directory = RunDirectory(path)
    if not (overrides or rescore):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            stored = (directory.path / "summary.json").read_bytes()
            return Run(directory.path, msgspec.json.decode(stored, type=Summary))
    return Run(directory.path, rebuild(directory, _as_typed(overrides), rescore=rescore))


def score(
    golden: str | Path | Sequence[Mapping[str, Any]],
    answers: str | Path | Iterable[Mapping[str, Any]],
    *,
    scoring: Mapping[str, Any] | None = None,
) -> Scores:
    """Scores answers made elsewhere. Each argument is a file, or its rows as dicts."""
    items = read_golden(golden).items if isinstance(golden, str | Path) else parse_items(golden)
    return score_answers(items, answers, read_scoring(_as_typed(scoring)))


def compare(
    base: str | Path | Run,
    new: str | Path | Run,
    *,
    tolerances: Mapping[str, str | float] | None = None,
    allow_different: bool = False,
) -> Comparison:
    """What changed between two runs, and whether it is real. `DIR:2` names one configuration."""
    base, new = (each.path if isinstance(each, Run) else each for each in (base, new))
    return comparing.compare(
        base, new, tolerances=dict(tolerances or {}), allow_different=allow_different
    )
