"""The text of a sample request: literal parts, `${VARIABLE}`s and `{{template}}`s.

It is held as a scenario spells it. `spell` escapes a user's text that only looks like a variable or
a template, and `split` gives the typed parts back.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bench.targets.templates import PLACEHOLDER

# A template's value is never read again, so these `target.vars` keep text from being expanded.
ESCAPES = {"dollar": "$", "brace": "{"}
_REFERENCE = re.compile(rf"\$\{{([A-Za-z_]\w*)(?::-[^{{}}]*)?\}}|{PLACEHOLDER.pattern}")


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return f"${{{self.name}}}"


@dataclass(frozen=True)
class Template:
    name: str

    def __str__(self) -> str:
        return f"{{{{{self.name}}}}}"


Part = str | Variable | Template


def escape(name: str) -> str:
    return str(Template(f"target.vars.{name}"))


def spell(parts: Iterable[Part]) -> str:
    text = ""
    for part in _merged(parts):
        if isinstance(part, str):
            part = PLACEHOLDER.sub(lambda found: escape("brace") + found[0][1:], part)
            text += re.sub(r"\$(?=\{)", escape("dollar"), part)
        elif text.endswith("$"):
            text = text[:-1] + escape("dollar") + str(part)
        else:
            text += str(part)
    return text


def split(text: str) -> list[Part]:
    literals = {f"target.vars.{name}": character for name, character in ESCAPES.items()}
    parts: list[Part] = []
    end = 0
    for found in _REFERENCE.finditer(text):
        parts.append(text[end : found.start()])
        parts.append(Variable(found[1]) if found[1] else literals.get(found[2], Template(found[2])))
        end = found.end()
    return _merged([*parts, text[end:]])


def _merged(parts: Iterable[Part]) -> list[Part]:
    """Neighbouring literal parts as one, and no empty one."""
    merged: list[Part] = []
    for part in parts:
        if merged and isinstance(part, str) and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return [part for part in merged if part]


def map_literals(change: Callable[[str], str | Iterable[Part]], text: str) -> str:
    """Changes each literal part into other text, or into parts of any type."""
    changed: list[Part] = []
    for part in split(text):
        new = change(part) if isinstance(part, str) else [part]
        changed += [new] if isinstance(new, str) else new
    return spell(changed)


def replaced(literal: str, old: str, new: Part) -> list[Part]:
    """Literal text, with another part wherever it has `old`."""
    return [part for piece in literal.split(old) for part in (new, piece)][1:]


def unescaped(text: str) -> str:
    """The text as the user wrote it."""
    return "".join(map(str, split(text)))


def variables(text: str) -> list[str]:
    return [part.name for part in split(text) if isinstance(part, Variable)]
