from typing import Annotated

import typer

from bench.cli.options import DEFAULT_SCENARIO, Overrides, ScenarioPath
from bench.cli.output import note


def serve(
    scenario: ScenarioPath = DEFAULT_SCENARIO,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")] = 8080,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other needs a token in GOLDBENCH_TOKEN.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that callers reach it by. Repeatable."),
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Evaluate the scenario's service on request, over HTTP, until Ctrl-C.

    Example: goldbench serve goldbench.yaml --port 8080
    """
    from bench.features.serve.routes import serve_scenario
    from bench.load.eventloop import run_async

    def ready(url: str) -> None:
        print(f"listening on {url}", flush=True)
        routes = "/api/eval/golden-set or /api/eval/risk-coverage"
        note(f"POST to {routes}; Ctrl-C stops it.")

    names = allow_host or ()
    run_async(
        serve_scenario(scenario, overrides or (), host=host, port=port, names=names, ready=ready)
    )
