import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.options import AsJson, Columns, Sheet, column_mapping
from bench.cli.output import note, say
from bench.errors import BadInput

if TYPE_CHECKING:
    from bench.golden.item import Item
    from bench.golden.read import GoldenSet

app = typer.Typer(help="Check, convert, draft and review a golden set.", no_args_is_help=True)

GoldenFile = Annotated[
    Path, typer.Argument(help="JSONL, JSON, CSV, TSV, XLSX, Parquet, YAML or BEIR.")
]
NewFile = Annotated[Path, typer.Argument(help="The .jsonl file to write. It must be new.")]
Vectors = Annotated[Path | None, typer.Option(help="An .npy file of query vectors.")]
_CORPUS = "JSONL or a table of {id, title, text}, or a folder of text and Markdown files."


@app.command()
def check(
    file: GoldenFile,
    corpus: Annotated[
        Path | None, typer.Option(help=f"Check sources against it: {_CORPUS}")
    ] = None,
    column: Columns = None,
    sheet: Sheet = None,
    vectors: Vectors = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="List every finding.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find what would make a golden set's figures wrong or loose. Exits 1 on an error.

    Example: goldbench golden check questions.xlsx --corpus docs/
    """
    import msgspec

    from bench.features.authoring.lint import check_golden
    from bench.features.authoring.lint_report import render_lint
    from bench.golden.corpus import read_corpus

    golden = _read(file, column, sheet, vectors, tell=note if as_json else say)
    result = check_golden(golden, read_corpus(corpus, note) if corpus else None)
    if as_json:
        about = {"items": len(golden.items), "notes": golden.notes}
        typer.echo(msgspec.json.encode(about | msgspec.structs.asdict(result)))
    else:
        say(render_lint(file, result, show_all=show_all))
    if any(strict or finding.level == "error" for finding in result.findings):
        raise typer.Exit(1)


@app.command()
def convert(
    file: GoldenFile,
    out: Annotated[Path, typer.Argument(help="A new .jsonl, .csv or .xlsx file.")],
    column: Columns = None,
    sheet: Sheet = None,
    vectors: Vectors = None,
) -> None:
    """Write any golden set as JSONL, CSV or XLSX, under goldbench's own names.

    Example: goldbench golden convert fragen.xlsx golden.jsonl --column query=Frage
    """
    from bench.features.authoring.convert import write_checked

    golden = _read(file, column, sheet, vectors)
    write_checked(out, golden.items)
    say(f"Wrote {out}: {golden.describe()}")


@app.command()
def draft(
    url: Annotated[str, typer.Option(help="An OpenAI-compatible API: http://127.0.0.1:8080/v1.")],
    model: Annotated[str, typer.Option(help="The model that writes the drafts.")],
    corpus: Annotated[Path | None, typer.Argument(help=_CORPUS)] = None,
    out: Annotated[Path, typer.Option(help="A new .jsonl file.")] = Path("drafts.jsonl"),
    count: Annotated[int, typer.Option(min=1, max=10_000, help="Questions to draft.")] = 60,
    extend: Annotated[
        Path | None, typer.Option(help="Add to this set's items, and draft no new ones.")
    ] = None,
    paraphrases: Annotated[int, typer.Option(min=0, max=10, help="With --extend: per item.")] = 2,
    near_misses: Annotated[
        int, typer.Option(min=0, max=10, help="With --extend and a corpus: per item.")
    ] = 1,
    column: Columns = None,
    sheet: Sheet = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the API key.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="NAME:VALUE", help="A header to send. Repeatable.")
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A field of the request, as JSON or text."),
    ] = None,
    ca: Annotated[str | None, typer.Option(help="A PEM file of authorities to trust.")] = None,
    proxy: Annotated[str | None, typer.Option(help="A URL, or env for the usual ones.")] = None,
    temperature: Annotated[float | None, typer.Option(min=0, help="Default: the model's.")] = None,
    rate: Annotated[float, typer.Option(min=0.01, help="Requests a second, at most.")] = 5,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Requests at once.")] = 4,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for a reply.")] = 120,
    seed: Annotated[int, typer.Option(help="Chooses the passages.")] = 1,
) -> None:
    """Have a model draft questions from a corpus, or paraphrases and near misses for a set.

    Example: goldbench golden draft docs/ --url http://127.0.0.1:8080/v1 --model qwen --count 90
    """
    from bench.features.authoring.draft.command import draft_items, extend_items
    from bench.features.authoring.draft.model import DraftModel, read_headers, read_params
    from bench.golden.corpus import read_corpus
    from bench.golden.write import require_new
    from bench.scenario.scoring import Endpoint
    from bench.scenario.target import Tls

    if corpus is None and extend is None:
        raise BadInput("give a corpus to draft questions from, or --extend and a golden set.")
    if key_env and not os.environ.get(key_env):
        raise BadInput("--key-env takes the name of an environment variable that is set.")
    key = {"Authorization": f"Bearer {os.environ[key_env].strip()}"} if key_env else {}
    endpoint = Endpoint(
        url=url,
        model=model,
        headers=key | read_headers(header or ()),
        params={"temperature": temperature} | read_params(param or ()),
        tls=Tls(ca=ca) if ca else None,
        proxy=proxy,
        rate=rate,
        concurrency=concurrency,
        timeout=timeout,
    )
    require_new(out)
    writer = DraftModel(endpoint, out.with_suffix(".jsonl.replies"), _progress)
    documents = read_corpus(corpus, note) if corpus else []
    if extend is None:
        items = draft_items(writer, documents, out, note, count=count, seed=seed)
    else:
        given = _read(extend, column, sheet).items
        items = extend_items(
            writer, documents, out, note, given, paraphrases=paraphrases, near_misses=near_misses
        )
    say(f"Wrote {out}: {_described(items)}")
    note(f"Review them with: goldbench golden accept {out} reviewed.jsonl")


@app.command()
def accept(
    file: GoldenFile,
    out: NewFile,
    everything: Annotated[
        bool, typer.Option("--all", help="You have read the file: accept every draft in it.")
    ] = False,
) -> None:
    """Go through a model's drafts, and accept, correct or reject each.

    Example: goldbench golden accept drafts.jsonl golden.jsonl
    """
    from bench.features.authoring.draft.accept import accepted
    from bench.golden.write import require_new, write_new

    require_new(out)
    items = _read(file).items
    drafts = [item for item in items if item.unreviewed]
    if not drafts:
        raise BadInput("has no unreviewed drafts.", file)
    verdicts: dict[str, Item | None] = {}
    try:
        for number, item in enumerate(drafts, 1):
            place = f"{number} of {len(drafts)}"
            verdicts[item.id] = accepted(item) if everything else _verdict(item, place)
    except typer.Abort:
        note("\nStopped. The rest stay marked as drafts.")
    kept = [one for item in items if (one := verdicts.get(item.id, item))]
    if verdicts and kept:
        write_new(out, kept)
        say(f"Wrote {out}: {_described(kept)}")
    else:
        say("Nothing was accepted, so nothing was written.")


def _verdict(item: "Item", place: str) -> "Item | None":
    from msgspec.structs import replace

    from bench.features.authoring.draft.accept import accepted, card, rejected
    from bench.text.escape import one_line

    while True:
        note(f"\nDraft {place}")
        for label, text in card(item):
            note(f"  {label:<11}{one_line(text, 2000)}")
        key = typer.prompt("[a]ccept, [r]eject, [e]dit, [s]kip or [q]uit", err=True).strip().lower()
        if key in ("q", "quit"):
            raise typer.Abort
        if key in ("a", "accept", "y"):
            return accepted(item)
        if key in ("r", "reject", "n"):
            return rejected(item)
        if key in ("s", "skip"):
            return item
        if key in ("e", "edit"):
            query, answer = (
                typer.prompt(ask, default="", show_default=False, err=True).strip()
                for ask in ("Question (Enter keeps it)", "Answer (Enter keeps it, - means refuse)")
            )
            item = replace(item, query=query or item.query)
            if answer == "-":
                item = replace(item, expected_answer=None, source=())
            elif answer:
                item = replace(item, expected_answer=(answer,))


def _read(
    file: Path,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    vectors: Path | None = None,
    *,
    tell: Callable[[str], None] = note,
) -> "GoldenSet":
    from bench.golden.read import read_golden

    golden = read_golden(file, columns=column_mapping(columns), sheet=sheet, vectors=vectors)
    tell(f"{file}: {golden.describe()}")
    for line in golden.notes:
        tell(f"  {line}")
    return golden


def _described(items: "list[Item]") -> str:
    from bench.golden.read import GoldenSet

    return GoldenSet(items, {}, []).describe()


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        typer.echo(f"\r{text:<30}\r", err=True, nl=False)
