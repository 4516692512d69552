"""Measures goldbench beside its peers, and prints one table. Needs Linux and two idle cores."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.page import publish
from benchmarks.peers.environments import HOME, prepare
from benchmarks.peers.loads import SLOW, TESTS, TOOLS
from benchmarks.peers.rig import Run, measure
from benchmarks.peers.table import draw


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--tools", nargs="+", choices=TOOLS, default=TOOLS, help="others keep their last results")
    add("--tests", nargs="+", choices=TESTS, default=[*TESTS], help="likewise")
    add("--repeats", type=int, default=3, help="for all but those below (default 3)")
    add("--slow-repeats", type=int, default=1, help="for AIPerf and GuideLLM (default 1)")
    add("--scale", type=float, default=1, help="multiplies the length of every load")
    add("--results", type=Path, default=HOME / "results", help="where the raw results are kept")
    add("--draw", action="store_true", help="measure nothing; draw the kept results")
    add("--publish", action="store_true", help="also put the table in docs/performance.md")
    options = parser.parse_args()
    if min(options.repeats, options.slow_repeats, options.scale) <= 0:
        parser.error("--repeats, --slow-repeats and --scale must be above zero")
    if not options.draw and (sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2):
        parser.error("measuring needs Linux and two cores")
    return options


def _turns(options: argparse.Namespace) -> Iterator[tuple[str, str, int]]:
    """Tools take turns, in a different order each time, so that drift hits all alike."""
    for repeat in range(max(options.repeats, options.slow_repeats)):
        for test in dict.fromkeys(options.tests):
            tools = [
                tool
                for tool in TESTS[test].tools
                if tool in options.tools
                and repeat < (options.slow_repeats if tool in SLOW else options.repeats)
            ]
            for position in range(len(tools)):
                yield tools[(position + repeat) % len(tools)], test, repeat + 1


def _install(tools: list[str]) -> dict[str, str]:
    versions = {}
    for tool in tools:
        try:
            versions[tool] = prepare(tool)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"{tool} could not be installed: {error}", file=sys.stderr)
    return versions


def _measure_all(options: argparse.Namespace) -> None:
    versions = _install(options.tools)
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[0]})
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    turns, began = list(_turns(options)), time.monotonic()
    for position, (tool, test, repeat) in enumerate(turns, 1):
        kept = options.results.resolve() / tool / test
        if repeat == 1:
            shutil.rmtree(kept, ignore_errors=True)
        for length, load in TESTS[test].loads(tool, options.scale).items():
            folder = kept / f"{repeat}-{length}"
            folder.mkdir(parents=True)
            version = versions.get(tool, "")
            run = Run(tool=tool, version=version, test=test, repeat=repeat, length=length)
            run.problem = None if version else "failed: it could not be installed"
            try:
                if version:
                    # Sampling would delay the server's stamps, so only the CPU tests have it.
                    measure(run, load, folder, cores[-1], for_cpu=bool(TESTS[test].short))
            except Exception as error:  # one run's fault must not lose the others
                run.problem = f"failed: {error!r}"
            (folder / "run.json").write_bytes(msgspec.json.format(msgspec.json.encode(run)))
            outcome = f"{run.problem}; see {folder}" if run.problem else f"{run.replies:,} replies"
            step = f"[{position}/{len(turns)}, {time.monotonic() - began:.0f} s]"
            print(f"{step} {tool} {test} {folder.name}: {outcome}", file=sys.stderr)


def main() -> None:
    options = _options()
    if not options.draw:
        _measure_all(options)
    files = sorted(options.results.glob("*/*/*/run.json"))
    if not files:
        sys.exit(f"{options.results} holds no results.")
    runs = [msgspec.json.decode(file.read_bytes(), type=Run) for file in files]
    table = draw(runs)
    (options.results / "table.md").write_text(table + "\n", encoding="utf-8")
    print(table)
    if options.publish:
        publish("peers", table)
    sys.exit(any(run.problem for run in runs))


if __name__ == "__main__":
    main()
