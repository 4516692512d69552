from pathlib import Path
from typing import Annotated

import typer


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
    from msgspec import inspect

    from bench.demo.server import serve
    from bench.scenario.convert import Converter
    from bench.scenario.demo import DemoSettings
    from bench.scenario.document import Node, Place
    from bench.scenario.matrix import override

    tree, _ = override(Node({}, Place("--set", None)), overrides or ())
    converter = Converter(Path.cwd(), lambda keys, typed, expanded: expanded)
    settings: DemoSettings = converter.convert(tree, inspect.type_info(DemoSettings))

    def ready(bound: int) -> None:
        print(f"listening on http://127.0.0.1:{bound}", flush=True)
        pace = "" if settings.generator else " The pace of its answers is simulated."
        typer.echo(f'POST {{"question": "..."}} to /ask; Ctrl-C stops it.{pace}', err=True)

    serve(corpus, settings, port, ready)
