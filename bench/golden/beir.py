"""BEIR: queries in one file, and the documents relevant to them in another."""

from collections import defaultdict
from pathlib import Path

from bench.errors import BadInput
from bench.files.read import read_rows
from bench.files.rows import FileRow, FileRows
from bench.golden.columns import is_query

_JUDGMENT = ("query-id", "corpus-id", "score")


def are_beir_queries(rows: list[FileRow]) -> bool:
    if not rows or not all("_id" in row and "text" in row for row in rows):
        return False
    return not any(is_query(name, {}) for name in rows[0])


def join_judgments(queries: list[FileRow], path: Path, split: str | None) -> FileRows:
    """Gives each query its relevant documents as `source`."""
    if path.stem.lower() == "corpus":
        raise BadInput("is a BEIR corpus. The golden set is the queries.jsonl beside it.", path)
    for row in queries:
        row["query"] = row.pop("text")
    file = _judgments_file(path.parent, split)
    if file is None:
        return FileRows(queries, ["BEIR queries with no qrels beside them, so none has a source."])
    judged = _relevant_documents(file)
    kept = [row for row in queries if str(row["_id"]) in judged]
    if not kept:
        raise BadInput(f"judges none of the queries in {path.name}.", file)
    for row in kept:
        row["source"] = judged[str(row["_id"])]
    notes = [f"BEIR queries, with sources from {file.relative_to(path.parent).as_posix()}."]
    if len(kept) < len(queries):
        notes.append(f"Left out {len(queries) - len(kept):,} queries that it does not judge.")
    return FileRows(kept, notes)


def _judgments_file(folder: Path, split: str | None) -> Path | None:
    found = sorted([*folder.glob("qrels/*"), *folder.glob("qrels.*")])
    files = {file.stem: file for file in found if file.suffix in (".tsv", ".jsonl")}
    if split is None:
        if len(files) < 2:
            return next(iter(files.values()), None)
        split = "test"
    if split not in files:
        problem = (
            f"has no qrels named {split!r}. Choose with --sheet: {', '.join(files) or 'none'}."
        )
        raise BadInput(problem, folder)
    return files[split]


def _relevant_documents(file: Path) -> dict[str, list[str]]:
    relevant: dict[str, list[str]] = defaultdict(list)
    for row in read_rows(file, lambda name: name in _JUDGMENT).rows:
        try:
            query, document, score = (str(row[name]) for name in _JUDGMENT)
            relevant[query] += [document] if float(score) > 0 else []
        except (KeyError, ValueError):
            problem = "a judgment needs a query-id, a corpus-id and a number as its score."
            raise BadInput(problem, file, row.line) from None
    return relevant
