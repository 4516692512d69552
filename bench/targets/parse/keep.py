"""The selectors of a session's `keep`."""

from collections.abc import Mapping
from typing import Any

from bench.scenario.target import OpenStep, SessionSettings
from bench.targets.errors import RequestError
from bench.targets.parse.selectors import compile_selector

_MAX_KEYS = 12


class Keep:
    def __init__(self, section: SessionSettings | OpenStep | None) -> None:
        self._written = (section.keep if section else None) or {}
        key = "target.session.open.keep" if isinstance(section, OpenStep) else "target.session.keep"
        self.key = key
        self.selectors = {
            name: compile_selector(text, f"{key}.{name}") for name, text in self._written.items()
        }

    def from_document(self, document: Any, kept: dict[str, Any]) -> None:
        for name, select in self.selectors.items():
            if (value := select(document)) not in (None, ""):
                kept[name] = value

    def from_event(self, event: dict[str, Any], kept: dict[str, Any]) -> None:
        """A selector may be written for the whole event, or for its data as for a reply."""
        self.from_document(event, kept)
        self.from_document(event["data"], kept)

    def lacking(self, kept: Mapping[str, Any], document: Any = None) -> RequestError | None:
        """Only the document's keys are shown, as any value may be a secret."""
        for name, selector in self._written.items():
            if kept.get(name) is None:
                hint = "`goldbench probe` shows the reply"
                if type(document) is dict and document:
                    hint = f"The reply has the keys {', '.join(list(document)[:_MAX_KEYS])}"
                return "not_kept", f"{self.key}.{name}: `{selector}` selects nothing. {hint}."
        return None
