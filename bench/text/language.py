"""Marks messages for translation, and shows them in the reader's language.

A message is a whole sentence with named placeholders: `_("{count:,} replies failed.", count=n)`.
It comes out in English except inside `use_language`, which only the code that draws a report
enters. So all that is stored is English, and `translate` turns it into the reader's language.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from string import Formatter

CATALOGUES = Path(__file__).with_name("locale")

_language: ContextVar[str] = ContextVar("language", default="en")
# What stands between two stored messages, and its Chinese form.
_CHINESE_MARKS = {" and ": "，且", " ": "", ". ": "。", ", ": "，", ": ": "：", "; ": "；"}
_SEPARATOR = re.compile("|".join(map(re.escape, _CHINESE_MARKS)))
# A message such as "{low} to {high}" would match text that it never produced.
_LOOSE = re.compile(r"{\w+}(?: [a-z]+){1,2} {\w+}\.?")
_WITHIN_CLAUSE = r"(?:(?![.;] ).)*?"
_NUMBER = r"[-+]?[\d,.]+(?:e[-+]\d+)?%?"


@contextmanager
def use_language(language: str) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> str:
    return _language.get()


def _(message: str, /, **values: object) -> str:
    """The message in the current language, with its placeholders filled as by `str.format`."""
    return _catalogue(_language.get()).get(message, message).format(**values)


def ngettext(singular: str, plural: str, count: float, /, **values: object) -> str:
    """Like `_`, for a message whose wording depends on its `{count}`."""
    return _(singular if count == 1 else plural, count=count, **values)


def N_(message: str) -> str:
    """Marks a message in a constant. Pass the constant to `_` where it is used."""
    return message


def translate(text: str) -> str:
    """Stored English text in the current language. What the catalogue lacks stays as it is."""
    language = _language.get()
    return text if language == "en" else _translate(text, language)


@cache
def _catalogue(language: str) -> dict[str, str]:
    """English message -> its translation. Chinese, the only other language, has no plural."""
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.id]
    translations = {}
    for entry in entries:
        forms = [entry.id] if isinstance(entry.id, str) else entry.id
        text = entry.string[0] if isinstance(entry.string, tuple | list) else entry.string
        if text:
            translations.update(dict.fromkeys(forms, text))
    return translations


@dataclass(frozen=True)
class _Pattern:
    """Recognises the English text that one message produced."""

    literals: tuple[str, ...]
    regex: str
    translation: str
    quoted: frozenset[str]  # placeholders for someone's own words, which are never translated


@cache
def _patterns(language: str) -> list[_Pattern]:
    """The messages with the most fixed text come first, since they are the most specific."""
    patterns = [
        _pattern(message, translation)
        for message, translation in _catalogue(language).items()
        if re.search("[A-Za-z]", re.sub("{.*?}", "", message)) and not _LOOSE.fullmatch(message)
    ]
    return sorted(patterns, key=lambda pattern: -sum(map(len, pattern.literals)))


def _pattern(message: str, translation: str) -> _Pattern:
    literals, regex = [], ""
    for literal, name, number_format, _conversion in Formatter().parse(message):
        literals.append(literal)
        regex += re.escape(literal)
        if name and f"(?P<{name}>" in regex:
            regex += f"(?P={name})"
        elif name:
            value = _NUMBER if number_format else ".*?" if regex else _WITHIN_CLAUSE
            regex += f"(?P<{name}>{value})"
    if message.endswith("."):
        regex += "(?= |; |$)"
    else:  # a placeholder for text at the very end takes all that is left
        regex += "$" if re.search(r"{\w+}$", message) else "(?=[.:;,] | and |$)"
    quoted = frozenset(re.findall(r"""['"`]{(\w+)}""", message))
    return _Pattern(tuple(literals), regex, translation, quoted)


@lru_cache(maxsize=4096)
def _translate(text: str, language: str) -> str:
    """The text may be several messages, one after another."""
    result = ""
    while text:
        known = _translate_start(text, language)
        part, text = known or _first_clause(text)
        result += part
        if separator := _SEPARATOR.match(text):
            result += _CHINESE_MARKS[separator[0]] if known else separator[0]
            text = text[separator.end() :]
    return result


def _first_clause(text: str) -> tuple[str, str]:
    clause = re.split("(?<=.)[.:;] ", text, maxsplit=1)[0]
    return clause, text[len(clause) :]


def _translate_start(text: str, language: str) -> tuple[str, str] | None:
    """The longest message that the text starts with, translated, and the rest."""
    matches = [
        (found, pattern)
        for pattern in _patterns(language)
        if all(literal in text for literal in pattern.literals)
        and (found := re.match(pattern.regex, text, re.DOTALL))
    ]
    if not matches:
        return None
    found, pattern = max(matches, key=lambda match: match[0].end())
    pieces = []
    for literal, name, _format, _conversion in Formatter().parse(pattern.translation):
        value = found[name] if name else ""
        # A value of several words may be a message itself, such as a cause.
        nested = " " in value and value != text and name not in pattern.quoted
        pieces += [literal, _translate(value, language) if nested else value]
    return "".join(pieces), text[found.end() :]
