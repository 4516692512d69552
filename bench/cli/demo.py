from pathlib import Path
from typing import Annotated

import typer

from bench.cli.output import note


def demo(
    corpus: Annotated[
        Path | None,
        typer.Option(
            help="JSONL of {id, title, text}, or a folder of text and Markdown files.",
            show_default="a small built-in one",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")] = 8000,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as slots=4 or ttl=30s."),
    ] = None,
) -> None:
    """Run the demo RAG service on this machine, until Ctrl-C.

    Example: goldbench demo --corpus golden/handbook.corpus.jsonl --set index=hnsw
    """
    from bench.demo.server import serve
    from bench.scenario.read import read_demo_settings

    settings = read_demo_settings(overrides or ())

    def ready(bound: int) -> None:
        print(f"listening on http://127.0.0.1:{bound}", flush=True)
        pace = "" if settings.generator else " The pace of its answers is simulated."
        note(f'POST {{"question": "..."}} to /ask; Ctrl-C stops it.{pace}')

    serve(corpus, settings, port, ready)
