import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import DEFAULT_SCENARIO, DryRun, Out, Overrides, ScenarioPath
from bench.errors import BadInput


def run(
    scenario: ScenarioPath = DEFAULT_SCENARIO,
    out: Out = None,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Finish a run, and repeat its invalid trials."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Then compare with this run; exit 1 on a regression."),
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option(
            "--tag", metavar="KEY=VALUE", help="Label the run, as with its commit. Repeatable."
        ),
    ] = None,
) -> None:
    """Replay the golden set under load; report speed beside quality.

    Example: goldbench run scenarios/prelaunch.yaml --set load.concurrency=16
    """
    from bench.load.eventloop import run_async
    from bench.report.live import LiveView
    from bench.runner.execute import announce, run_plan
    from bench.runner.plan import make_plan

    plan = make_plan(scenario, overrides or (), dict(map(_tag, tags or ())))
    if baseline:
        from bench.features.compare.command import check_baseline

        check_baseline(baseline, plan)
    with LiveView(sys.stdout if dry_run else sys.stderr) as view:
        if dry_run:
            announce(plan, view, out=out, resume=resume)
            return
        result = run_async(run_plan(plan, view, out=out, resume=resume))

    from bench.cli.report import show

    show(result.summary, result.path)
    exit_code = result.summary.exit_code
    if baseline and result.summary.verdict != "invalid":
        from bench.features.compare.command import compare, language_of
        from bench.features.compare.render import render_comparison
        from bench.text.language import use_language

        comparison = compare(baseline, result.path, out=result.path)
        with use_language(language_of(result.path)):
            print(f"\n{render_comparison(comparison)}")
        exit_code = max(exit_code, comparison.exit_code)
    raise typer.Exit(exit_code)


def _tag(typed: str) -> tuple[str, str]:
    key, equals, value = typed.encode(errors="replace").decode().partition("=")
    if not (key.strip() and equals):
        raise BadInput(f"--tag takes KEY=VALUE, as in commit=1a2b3c4, and not {typed!r}.")
    return key.strip(), value
