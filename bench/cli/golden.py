import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.errors import BadInput

if TYPE_CHECKING:
    from bench.golden.item import Item
    from bench.golden.read import GoldenSet
    from bench.jobs.check import Checkup

app = typer.Typer(help="Check, convert, draft and review a golden set.", no_args_is_help=True)

SHOWN_OF_A_KIND = 10

GoldenFile = Annotated[Path, typer.Argument(help="JSONL, JSON, CSV, TSV, XLSX, YAML or BEIR.")]
NewFile = Annotated[Path, typer.Argument(help="The .jsonl file to write. It must be new.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=NAME", help="A field's column, as in query=Frage."),
]
Sheet = Annotated[str | None, typer.Option(help="The spreadsheet's sheet, or the BEIR split.")]
Vectors = Annotated[Path | None, typer.Option(help="An .npy file of query vectors.")]
_CORPUS = "JSONL of {id, title, text}, or a folder of text and Markdown files."


def column_mapping(options: Sequence[str] | None) -> dict[str, str]:
    pairs = [option.partition("=") for option in options or ()]
    for field, equals, _ in pairs:
        if not equals:
            raise BadInput(f"--column takes FIELD=NAME, as in query=Frage, and not {field!r}.")
    return {field.strip(): name.strip() for field, _, name in pairs}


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
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find what would make a golden set's figures wrong or loose. Exits 1 on an error.

    Example: goldbench golden check questions.xlsx --corpus docs/
    """
    import msgspec

    from bench.golden.corpus import read_corpus
    from bench.jobs.check import check_golden

    golden = _read(file, column, sheet, vectors, err=as_json)
    checkup = check_golden(golden, read_corpus(corpus, _note) if corpus else None)
    if as_json:
        about = {"items": len(golden.items), "notes": golden.notes}
        typer.echo(msgspec.json.encode(about | msgspec.structs.asdict(checkup)))
    else:
        _print_checkup(file, checkup, show_all)
    if any(strict or finding.level == "error" for finding in checkup.findings):
        raise typer.Exit(1)


@app.command()
def convert(
    file: GoldenFile,
    out: NewFile,
    column: Columns = None,
    sheet: Sheet = None,
    vectors: Vectors = None,
) -> None:
    """Write any golden set as goldbench's own JSONL.

    Example: goldbench golden convert fragen.xlsx golden.jsonl --column query=Frage
    """
    from bench.golden.write import write_new

    golden = _read(file, column, sheet, vectors)
    write_new(out, golden.items)
    _say(f"Wrote {out}: {golden.describe()}")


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
    temperature: Annotated[float | None, typer.Option(min=0, help="Default: the model's.")] = None,
    rate: Annotated[float, typer.Option(min=0.01, help="Requests a second, at most.")] = 5,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Requests at once.")] = 4,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for a reply.")] = 120,
    seed: Annotated[int, typer.Option(help="Chooses the passages.")] = 1,
) -> None:
    """Have a model draft questions from a corpus, or paraphrases and near misses for a set.

    Example: goldbench golden draft docs/ --url http://127.0.0.1:8080/v1 --model qwen --count 90
    """
    from bench.golden.corpus import read_corpus
    from bench.golden.write import require_new
    from bench.jobs.draft.job import ROUNDS, Drafter, save
    from bench.jobs.draft.writer import Writer
    from bench.scenario.scoring import Endpoint

    if corpus is None and extend is None:
        raise BadInput("give a corpus to draft questions from, or --extend and a golden set.")
    if key_env and not os.environ.get(key_env):
        raise BadInput("--key-env takes the name of an environment variable that is set.")
    endpoint = Endpoint(
        url=url,
        model=model,
        headers={"Authorization": f"Bearer {os.environ[key_env].strip()}"} if key_env else {},
        params={"temperature": temperature},
        rate=rate,
        concurrency=concurrency,
        timeout=timeout,
    )
    require_new(out)
    writer = Writer(endpoint, out.with_suffix(".jsonl.replies"), _progress)
    drafter = Drafter(writer, read_corpus(corpus, _note) if corpus else [])
    if extend is None:
        usual = count + count // 3
        _say(
            f"Asking {model}: about {usual} requests, more if drafts fail their checks "
            f"(up to {ROUNDS} rounds).",
            err=True,
        )
        items = drafter.new_items(count, seed)
    else:
        items = _read(extend, column, sheet).items
        if near_misses and corpus is None:
            _say("No near misses: their answers have to come from a corpus.", err=True)
            near_misses = 0
        most = len(items) * (bool(paraphrases) + bool(near_misses) + near_misses)
        _say(f"Asking {model}: at most {most:,} requests.", err=True)
        items = drafter.with_near_misses(drafter.with_paraphrases(items, paraphrases), near_misses)
    _progress("")
    for why, dropped in drafter.dropped.most_common():
        _say(f"Dropped {dropped:,}: {why}.", err=True)
    save(items, out, writer)
    if extend is None and len(items) < count:
        _say(f"Only {len(items):,} of {count:,} drafts passed the checks.", err=True)
    _say(f"Wrote {out}: {_described(items)}")
    _say(f"Review them with: goldbench golden accept {out} reviewed.jsonl", err=True)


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
    from bench.golden.write import require_new, write_new
    from bench.jobs.draft.review import accepted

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
        _say("\nStopped. The rest stay marked as drafts.", err=True)
    kept = [one for item in items if (one := verdicts.get(item.id, item))]
    if verdicts and kept:
        write_new(out, kept)
        _say(f"Wrote {out}: {_described(kept)}")
    else:
        _say("Nothing was accepted, so nothing was written.")


def _verdict(item: "Item", place: str) -> "Item | None":
    from msgspec.structs import replace

    from bench.jobs.draft.review import accepted, card, rejected
    from bench.report.plain import one_line

    while True:
        _say(f"\nDraft {place}", err=True)
        for label, text in card(item):
            _say(f"  {label:<11}{one_line(text, 2000)}", err=True)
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
    err: bool = True,
) -> "GoldenSet":
    from bench.golden.read import read_golden

    golden = read_golden(file, columns=column_mapping(columns), sheet=sheet, vectors=vectors)
    _say(f"{file}: {golden.describe()}", err=err)
    for note in golden.notes:
        _say(f"  {note}", err=err)
    return golden


def _described(items: "list[Item]") -> str:
    from bench.golden.read import GoldenSet

    return GoldenSet(items, {}, []).describe()


def _print_checkup(file: Path, checkup: "Checkup", show_all: bool) -> None:
    from collections import Counter

    from bench.report.plain import one_line

    seen: Counter[str] = Counter()
    _say("")
    for finding in checkup.findings:
        seen[finding.code] += 1
        if show_all or seen[finding.code] <= SHOWN_OF_A_KIND:
            place = f"{file}:{finding.line}" if finding.line else str(file)
            _say(f"{place}: {finding.level}: {one_line(finding.message)} [{finding.code}]")
    for code, count in seen.items():
        if count > SHOWN_OF_A_KIND and not show_all:
            _say(f"... and {count - SHOWN_OF_A_KIND:,} more of [{code}]; --all lists them.")
    errors = sum(finding.level == "error" for finding in checkup.findings)
    _say(f"Errors: {errors:,}. Warnings: {len(checkup.findings) - errors:,}.")
    if checkup.widths:
        _say("\nAt this size, the 95% intervals will be about this wide:")
    for width in checkup.widths:
        low, high = width.interval
        _say(
            f"  {width.metric:<19}a measured {width.measured:>3.0%} could be "
            f"{low:.1%} to {high:.1%} (n = {width.questions:,})"
        )


def _say(text: str, *, err: bool = False) -> None:
    from bench.report.plain import harmless

    typer.echo(harmless(text), err=err)


def _note(text: str) -> None:
    _say(text, err=True)


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        typer.echo(f"\r{text:<30}\r", err=True, nl=False)
