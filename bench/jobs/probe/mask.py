"""Keeps a scenario's secrets out of what a service sent back, however it spelt them."""

import html
import json
import re
from base64 import b64encode
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from bench.scenario.secrets import MASK, Secrets, is_secret_name, scrub
from bench.scenario.target import TargetSettings

_USERINFO = re.compile(r"://([^/?#:]*):?([^/?#]*)@")
_PAIR = re.compile(r'(?<![\w-])(?P<name>[\w-]+)(?:=|":)(?P<value>"(?:[^"\\]|\\.)*"|[^&\s,"{}\[]+)')


class Mask:
    def __init__(self, secrets: Secrets, target: TargetSettings) -> None:
        known = secrets.for_messages()
        for user, password in _USERINFO.findall(f"{target.url} {target.proxy}"):
            known.append(b64encode(unquote(f"{user}:{password}").encode()).decode())
        spelt = {spelling for secret in known for spelling in _spellings(secret)}
        self._secrets = sorted(spelt, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        text = scrub(text, self._secrets)
        if text.endswith("…"):  # cut short before it came here, perhaps in mid-secret
            for secret in self._secrets:
                for size in range(len(secret), 3, -1):
                    if text.endswith(secret[:size] + "…"):
                        return f"{text[: -size - 1]}{MASK}…"
        return text

    def within(self, value: Any) -> Any:
        """The same for every text inside plain data."""
        if isinstance(value, dict):
            return {self(key): self.within(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.within(each) for each in value]
        return self(value) if isinstance(value, str) else value

    def header(self, name: str, value: str) -> str:
        return self(f"{name}: {MASK if is_secret_name(name) else value}")

    def sent(self, text: str) -> str:
        """A request's URL or body, where a name also gives away a secret too short to look for."""

        def hide(pair: re.Match[str]) -> str:
            secret = is_secret_name(pair["name"]) and pair["value"] not in ("true", "false")
            return pair[0].removesuffix(pair["value"]) + MASK if secret else pair[0]

        return _PAIR.sub(hide, self(text))


def _spellings(secret: str) -> set[str]:
    escaped = json.dumps(secret)[1:-1]
    return {
        secret,
        escaped,
        escaped.replace("/", "\\/"),
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(secret),
        quote_plus(secret),
        quote_plus(secret, safe="/?:@!$'()*,"),
        html.escape(secret),
    }
