"""Brings the Chinese catalogue up to date with the code. `make messages` runs it.

It adds each new message with an empty `msgstr`, drops those that are gone, and prints the ones
that are still to be translated.
"""

import ast

from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment

from bench.text.language import CATALOGUES

PACKAGE = CATALOGUES.parents[1]
CHINESE = CATALOGUES / "zh.po"
HEADER = """\
# The report in Chinese. `make messages` adds the code's new messages and lists the empty ones.
msgid ""
msgstr ""
"Language: zh\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=1; plural=0;\\n"

"""
FORMS = {"_": 1, "N_": 1, "ngettext": 2}  # how many of a function's arguments are messages


def marked_in_python(source):
    if "bench.text.language" not in source:
        return
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        forms = call.args[: FORMS.get(getattr(call.func, "id", ""), 0)]
        if forms and all(isinstance(form, ast.Constant) for form in forms):
            yield tuple(form.value for form in forms)


def marked_in_template(source):
    environment = Environment(extensions=["jinja2.ext.i18n"])
    for _line, _function, strings in environment.extract_translations(source):
        yield (strings,) if isinstance(strings, str) else tuple(filter(None, strings))


def marked():
    """Each message's English forms, and the first file that has it."""
    found = {}
    for pattern, extract in (("*.py", marked_in_python), ("*.html", marked_in_template)):
        for path in sorted(PACKAGE.rglob(pattern)):
            for forms in extract(path.read_text("utf-8")):
                found.setdefault(forms, path.relative_to(PACKAGE.parent).as_posix())
    return found


def translations():
    """The Chinese for each message, by its first English form."""
    with CHINESE.open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.id]
    return dict((e.id[0], e.string[0]) if e.pluralizable else (e.id, e.string) for e in entries)


def write(chinese):
    catalogue = Catalog("zh")
    for forms, path in marked().items():
        text = chinese.get(forms[0], "")
        id, string = (forms, (text,)) if forms[1:] else (forms[0], text)
        catalogue.add(id, string, [(path, None)]).flags.clear()
        if not text:
            print(f"{path}: {forms[0]}")
    with CHINESE.open("wb") as file:
        file.write(HEADER.encode())
        write_po(file, catalogue, width=0, omit_header=True, include_lineno=False)


if __name__ == "__main__":
    write(translations())
