from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import AsJson, Columns, column_mapping
from bench.cli.output import note
from bench.errors import BadInput, ExitCode
from bench.files.replace import replace_file


def score(
    golden: Annotated[Path, typer.Argument(help="The golden set.")],
    answers: Annotated[
        Path, typer.Argument(help="JSONL of {id or query, answer, contexts?, context_ids?}.")
    ],
    as_json: AsJson = False,
    items: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each answer's verdict as JSONL.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A `scoring.` key of a scenario. Repeatable."
        ),
    ] = None,
    column: Columns = None,
) -> None:
    """Score answers that were made elsewhere.

    Example: goldbench score golden.jsonl answers.jsonl --set scoring.refusal_markers=NO_ANSWER
    """
    import msgspec

    from bench.features.score_file import score_answers
    from bench.golden.read import read_golden
    from bench.report.scorer import usage_sentence
    from bench.report.terminal import render_figures
    from bench.scenario.read import read_scoring

    if items and items.resolve() in (golden.resolve(), answers.resolve()):
        raise BadInput("is an input, which --items would overwrite. Name another file.", items)
    golden_set = read_golden(golden, columns=column_mapping(column))
    scores = score_answers(golden_set.items, answers, read_scoring(overrides or ()), say=note)
    notes = [golden_set.describe(), *golden_set.notes]
    notes += [f"warning: {warning.message}" for warning in scores.warnings]
    if scores.scorer_usage:
        notes.append(usage_sentence(scores.scorer_usage))
    note("\n".join(notes))
    if items:
        try:
            replace_file(items, msgspec.json.Encoder().encode_lines(scores.items))
        except OSError as error:
            raise BadInput(f"cannot be written: {error.strerror}.", items) from None
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(scores.as_json())))
    else:
        print(render_figures(scores.figures))
    if any(warning.invalidates for warning in scores.warnings):
        raise typer.Exit(ExitCode.INVALID)
