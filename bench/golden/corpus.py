"""The documents that a service answers from."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from bench.errors import BadInput
from bench.files.decoding import AnyPath, read_text
from bench.files.read import read_rows
from bench.golden import values

_IDS = ("id", "_id", "doc_id", "docid")
_TEXTS = ("text", "content", "contents", "page_content")
_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".mdx", ".rst")
_OTHER_DOCUMENTS = (".pdf", ".doc", ".docx", ".ppt", ".pptx", ".xlsx", ".html", ".htm", ".rtf")


class Document(Struct, frozen=True):
    id: str
    title: str
    text: str


def read_corpus(path: AnyPath, say: Callable[[str], None] | None = None) -> list[Document]:
    """A table of {id, title, text}, or text and Markdown files, whose ids are their paths."""
    path = Path(path)
    if (path / "corpus.jsonl").is_file():
        path /= "corpus.jsonl"
    if path.is_dir():
        files = _files(path)
        documents = [_from_file(f, path) for f in files if f.suffix.lower() in _TEXT_SUFFIXES]
        if say and (unread := [f for f in files if f.suffix.lower() in _OTHER_DOCUMENTS]):
            say(
                f"{path}: left out documents that are not text or Markdown ({len(unread):,}, such "
                f"as {unread[0].relative_to(path).as_posix()}). Save them as text to use them."
            )
    elif path.suffix.lower() in _TEXT_SUFFIXES:
        documents = [_from_file(path, path.parent)]
    else:
        documents = list(_from_rows(path))
    if not any(document.text for document in documents):
        raise BadInput(
            "holds no documents. A corpus is JSONL or a table of {id, title, text}, "
            "or a folder of .txt and .md files.",
            path,
        )
    return documents


def _files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _from_file(file: Path, folder: Path) -> Document:
    text = read_text(file).strip()
    heading = re.match(r"(?s:---\n.*?\n---\s+)?#+ +(.+)", text)
    title = heading[1].strip() if heading else file.stem
    return Document(file.relative_to(folder).as_posix(), title, text)


def _from_rows(path: Path) -> Iterator[Document]:
    first_lines: dict[str, int] = {}
    for row in read_rows(path, lambda name: name.lower() in (*_IDS, *_TEXTS, "title")).rows:
        line = row.line
        fields = {name.strip().lower(): value for name, value in row.items()}
        name, text = _field(fields, _IDS, path, line), _field(fields, _TEXTS, path, line)
        if not name or text is None:
            raise BadInput(f"a document needs 'id' and 'text'; this has {list(row)}.", path, line)
        if name in first_lines:
            raise BadInput(f"the id {name!r} is already on line {first_lines[name]}.", path, line)
        first_lines[name] = line
        yield Document(name, _field(fields, ("title",), path, line) or "", text)


def _field(fields: dict[str, Any], names: tuple[str, ...], path: Path, line: int) -> str | None:
    for name in names:
        if name in fields:
            try:
                return values.text(fields[name])
            except values.WrongValue as error:
                raise BadInput(f"{name!r} {error}", path, line) from None
    return None
