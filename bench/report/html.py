"""Fills a page's template. All text is escaped, and the page may run only its own script."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bench.metrics.registry import define
from bench.report.messages import VERDICT_TONES
from bench.report.model import Topic
from bench.store.summary import Verdict
from bench.text.escape import escape_controls

_TEMPLATES = Path(__file__).with_name("templates")


def fill(
    subject: str, verdict: Verdict, reason: str, facts: dict[str, str], topics: Sequence[Topic]
) -> str:
    glossary: dict[str, str] = {}

    def explain(metric: str) -> str:
        """Also notes the metric for the glossary, since paper has no hover."""
        if not (definition := define(metric)):
            return ""
        glossary[definition.label] = definition.text
        return f"{metric}: {definition.text}"

    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = _environment().get_template("page.html")
    return page.render(
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        explain=explain,
        glossary=glossary,
        subject=subject,
        verdict=verdict,
        tone=VERDICT_TONES[verdict],
        reason=reason,
        facts=facts,
        topics=[topic for topic in topics if topic],
    )


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
