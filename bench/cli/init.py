import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.options import DEFAULT_SCENARIO, Columns, Sheet, column_mapping
from bench.cli.output import note, say


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path(),
    url: Annotated[str | None, _option("URL", "Your service's address.", "--url")] = None,
    curl: Annotated[
        str | None,
        _option("COMMAND", 'A browser\'s "Copy as cURL", or - to paste it. It is never run.'),
    ] = None,
    header: Annotated[
        list[str] | None, _option("'NAME: VALUE'", "A header. Repeatable.", "--header", "-H")
    ] = None,
    body: Annotated[
        str | None, _option("JSON", 'With --url: a request, as in \'{"q": "{{query}}"}\'.')
    ] = None,
    question: Annotated[
        str | None, _option("TEXT", "The question in that request, or the one to send.")
    ] = None,
    kind: Annotated[
        str | None, _option("NAME", "openai, ollama, lightrag, http, ... Default: recognised.")
    ] = None,
    model: Annotated[str | None, _option("NAME", "The model, for kinds that have one.")] = None,
    golden: Annotated[
        Path | None, _option("FILE", "Your golden set or spreadsheet. Default: a starter.")
    ] = None,
    column: Columns = None,
    sheet: Sheet = None,
    no_send: Annotated[
        bool, typer.Option("--no-send", help="Do not ask the service a question.")
    ] = False,
) -> None:
    """Write a scenario that runs at once, for the demo or for your own service.

    With --url or --curl, it asks the service one question to learn where the answer is. Secrets
    become environment variables, and no file is overwritten.

    Example: goldbench init --url http://127.0.0.1:8000/ask --golden questions.xlsx
    """
    from bench.features.onboarding.init.command import InitOptions, start_project
    from bench.load.eventloop import run_async

    if curl == "-":
        from bench.features.onboarding.init.curl import MAX_COMMAND

        if sys.stdin.isatty():
            note("Paste the command, then press Enter and Ctrl-D (on Windows, Ctrl-Z and Enter).")
        curl = sys.stdin.buffer.read(4 * MAX_COMMAND + 4).decode("utf-8-sig", "replace")
    options = InitOptions(
        url=url,
        curl=curl,
        headers=header or (),
        body=body,
        question=question,
        kind=kind,
        model=model,
        golden=golden,
        columns=column_mapping(column),
        sheet=sheet,
        send=not no_send,
    )
    say("\n".join(run_async(start_project(folder / DEFAULT_SCENARIO, options, note))))
