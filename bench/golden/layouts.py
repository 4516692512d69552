"""Where other tools keep the questions in a JSON or YAML document."""

from collections.abc import Callable, Iterator
from typing import Any

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.rows import FileRow
from bench.golden.columns import claim, field_of, listed
from bench.golden.dialogues import is_chat

# LangSmith and promptfoo keep an item's fields one level down.
_ENVELOPES = ("inputs", "outputs", "vars")


def rows_of(
    tree: Any, path: AnyPath, is_query: Callable[[str], bool], line: int = 1
) -> list[FileRow]:
    if isinstance(tree, list):
        return [row for entry in tree for row in _entry_rows(entry, path, line)]
    if not isinstance(tree, FileRow):
        raise BadInput("must hold a list of items, each with a query.", path, line)
    queries = [value for name, value in tree.items() if is_query(name)]
    if "tests" in tree and tree.keys() & {"prompts", "providers", "targets", "defaultTest"}:
        return _promptfoo_rows(tree, path)
    if tree.keys() & {"qas", "paragraphs", "turns", "conversationTurns"}:
        return list(_entry_rows(tree, path, line))
    if queries and isinstance(queries[0], dict) and "relevant_docs" in tree:
        return _retrieval_pairs(tree, queries[0])
    if queries and _is_column(queries[0]) and "messages" not in tree:
        return _parallel_columns(tree, queries[0], path)
    is_item = any(isinstance(query, str) or is_chat(query) for query in queries)
    if is_item or {"messages", *_ENVELOPES} & set(tree):
        return list(_entry_rows(tree, path, line))
    return _wrapped_rows(tree, path, is_query)


def _promptfoo_rows(tree: FileRow, path: AnyPath) -> list[FileRow]:
    """Its `prompts` are templates. The questions are in the `vars` of its `tests`."""
    tests = tree["tests"] if isinstance(tree["tests"], list) else [tree["tests"]]
    if file := next((test for test in tests if isinstance(test, str)), None):
        problem = f"keeps tests in another file, {file[:80]!r}. Give that file as the golden set."
        raise BadInput(problem, path, tree.line)
    return [row for test in tests for row in _entry_rows(test, path, tree.line)]


def _wrapped_rows(tree: FileRow, path: AnyPath, is_query: Callable[[str], bool]) -> list[FileRow]:
    """Items under a key such as `data` or `examples`, or each under its own id."""
    lists = {
        name: rows_of(value, path, is_query, tree.line)
        for name, value in tree.items()
        if isinstance(value, list) and value and all(isinstance(one, FileRow) for one in value)
    }
    asking = [name for name, rows in lists.items() if any(any(map(is_query, r)) for r in rows)]
    if len(asking) > 1:
        raise BadInput(f"holds several lists of items ({listed(asking)}). Keep one.", path)
    if asking or len(lists) == 1:
        return lists[(asking or list(lists))[0]]
    if all(_is_item(value, is_query) for value in tree.values()):
        return [_with_id(row, name) for name, row in tree.items()]
    if len(inner := [value for value in tree.values() if isinstance(value, FileRow)]) == 1:
        return rows_of(inner[0], path, is_query)
    return [tree] if any(tree.values()) else []


def _is_item(value: Any, is_query: Callable[[str], bool]) -> bool:
    return isinstance(value, FileRow) and any(
        is_query(n) and isinstance(value[n], str) for n in value
    )


def _with_id(row: FileRow, name: str) -> FileRow:
    has_id = any(field_of(key) == "id" for key in row)
    return row if has_id else FileRow.at(row.line, {"id": name} | row)


def _is_column(value: Any) -> bool:
    cells = list(value.values()) if isinstance(value, dict) else value
    return isinstance(cells, list) and bool(cells) and all(isinstance(one, str) for one in cells)


def _parallel_columns(tree: FileRow, queries: Any, path: AnyPath) -> list[FileRow]:
    """A list for each field, or a mapping by row number as pandas writes it."""
    places = list(queries) if isinstance(queries, dict) else range(len(queries))
    columns = {}
    for name, cells in tree.items():
        if not isinstance(cells, type(queries)):
            continue
        if len(cells) == len(queries) and (isinstance(cells, list) or set(cells) == set(places)):
            columns[name] = cells
        elif claim(name):
            problem = f"{name!r} has {len(cells)} entries for {len(queries)} questions. Pair them."
            raise BadInput(problem, path, tree.line)
    return [FileRow.at(tree.line, {n: cells[at] for n, cells in columns.items()}) for at in places]


def _retrieval_pairs(tree: FileRow, queries: dict[str, Any]) -> list[FileRow]:
    """LlamaIndex's retrieval data set."""
    relevant = tree["relevant_docs"] if isinstance(tree["relevant_docs"], dict) else {}
    return [
        FileRow.at(tree.line, {"id": name, "query": query, "source": relevant.get(name)})
        for name, query in queries.items()
    ]


def _entry_rows(entry: Any, path: AnyPath, line: int) -> Iterator[FileRow]:
    """`line` is that of the entry's parent, for an entry that does not know its own."""
    line = getattr(entry, "line", line)
    if isinstance(entry, str):
        yield FileRow.at(line, {"query": entry})
    elif entry is None:
        return
    elif not isinstance(entry, dict):
        raise BadInput(f"an item must have named fields, unlike {str(entry)[:60]}.", path, line)
    elif "query" in entry:  # under our own names, every other field is the user's
        yield FileRow.at(line, entry)
    elif isinstance(entry.get("paragraphs"), list) and _all_have("qas", entry["paragraphs"]):
        for paragraph in entry["paragraphs"]:
            yield from _entry_rows(paragraph, path, line)
    elif isinstance(entry.get("qas"), list):
        yield from _passage_rows(entry, path, line)
    else:
        yield _flattened(FileRow.at(line, entry))


def _all_have(name: str, entries: list[Any]) -> bool:
    return bool(entries) and all(isinstance(one, dict) and name in one for one in entries)


def _passage_rows(passage: dict[str, Any], path: AnyPath, line: int) -> Iterator[FileRow]:
    """SQuAD and CMRC list the questions under their passage."""
    source = passage.get("context_id", passage.get("id"))
    for question in passage["qas"]:
        for row in _entry_rows(question, path, line):
            row.pop("plausible_answers", None)
            if row.pop("is_impossible", False) is True:
                row["answers"] = None
            elif source is not None:
                row.setdefault("source", source)
            yield row


def _flattened(row: FileRow) -> FileRow:
    for name in _ENVELOPES:
        if isinstance(row.get(name), dict) and not (row[name].keys() & row.keys()):
            row.update(row.pop(name))
    facts = row.get("supporting_facts")  # HotpotQA: [title, sentence] pairs, or two lists
    if isinstance(facts, dict) and "title" in facts:
        row.setdefault("source", facts["title"])
    elif isinstance(facts, list) and all(isinstance(one, list) and one for one in facts):
        row.setdefault("source", [fact[0] for fact in facts])
    return row
