"""Draws a page from its topics. All text is escaped, and the page may run only its own script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bench.metrics.registry import define
from bench.report.model import Opening, Topic
from bench.text.escape import escape_controls
from bench.text.language import _, current_language, ngettext, translate

_TEMPLATES = Path(__file__).with_name("templates")


def fill(subject: str, opening: Opening, facts: Mapping[str, str], topics: Sequence[Topic]) -> str:
    """One file that opens offline. Empty topics are left out."""
    glossary: dict[str, str] = {}

    def explain(metric: str) -> str:
        """A metric's tip. It is also noted for the glossary, since paper has no hover."""
        definition = define(metric)
        if definition is None:
            return ""
        text = translate(definition.text)
        glossary[translate(definition.label)] = text
        return f"{metric}: {text}"

    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = _environment().get_template("page.html")
    html: str = page.render(
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        language=current_language(),
        explain=explain,
        glossary=glossary,
        subject=subject,
        opening=opening,
        facts=facts,
        topics=[topic for topic in topics if topic],
    )
    return html


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.globals.update(gettext=_, ngettext=ngettext)
    return environment
