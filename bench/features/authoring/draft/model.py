"""The model that writes drafts. Each reply is saved as it comes, so none is paid for twice."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bench.errors import BadInput, BadSetting
from bench.scenario.scoring import Endpoint
from bench.scoring.judge.chat import Chat
from bench.scoring.judge.response import ChatFailure
from bench.targets.http.network import check_network
from bench.text.thinking import without_thinking

_LENIENT_JSON = json.JSONDecoder(strict=False)
_LABELS = {"question": "question", "问题": "question", "answer": "answer", "答案": "answer"}
_LABELLED = re.compile(r'(?im)^[ *]*(question|answer|问题|答案)[:：][ *"]*+(.{1,1000}?)[ "]?$')


def read_headers(texts: Sequence[str]) -> dict[str, str]:
    found = [re.fullmatch(r"([\w-]+)\s*[:=](.*)", text.strip(), re.ASCII) for text in texts]
    if not all(found):  # the text is not repeated, as it may hold a key
        raise BadInput("write NAME: VALUE, such as 'X-Team: search'.", "--header")
    return {header[1]: header[2].strip() for header in found if header}


def read_params(texts: Sequence[str]) -> dict[str, Any]:
    params = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise BadInput("write KEY=VALUE, such as enable_thinking=false.", "--param")
        try:
            params[key] = msgspec.json.decode(value)
        except (ValueError, RecursionError):
            params[key] = value
    return params


class DraftModel:
    def __init__(self, endpoint: Endpoint, journal: Path, progress: Callable[[str], None]) -> None:
        try:
            check_network(endpoint.url, endpoint, "")
        except BadSetting as error:
            raise BadInput(f"--{error.key.rpartition('.')[2]} {error.problem}") from None
        self.model, self.journal = endpoint.model, journal
        self.chat = Chat(endpoint)
        self.replies: dict[str, str] = {}
        self.fault: str | None = None  # why it will not be asked again
        self.interrupted = False
        self.progress = progress
        self._works = False
        for line in journal.read_bytes().splitlines() if journal.exists() else ():
            with suppress(ValueError):  # a kill may have cut the last line short
                key, reply = msgspec.json.decode(line, type=tuple[str, str])
                self.replies[key] = reply

    @property
    def stopped(self) -> bool:
        return self.interrupted or self.fault is not None

    def ask(self, prompts: Sequence[str]) -> list[dict[str, Any] | None]:
        """The JSON object in each reply: empty if there is none, and None if no reply came."""
        keys = [hashlib.sha256(f"{self.model}\n{text}".encode()).hexdigest() for text in prompts]
        new = {
            key: text for key, text in zip(keys, prompts, strict=True) if key not in self.replies
        }
        if new and not self.stopped:
            try:
                self._request(list(new), list(new.values()))
            except KeyboardInterrupt:
                self.interrupted = True
        return [_object_in(self.replies[key]) if key in self.replies else None for key in keys]

    def _request(self, keys: list[str], prompts: list[str]) -> None:
        def keep(index: int, reply: str) -> None:
            self.replies[keys[index]], self._works = reply, True
            with self.journal.open("ab") as file:
                file.write(b"\n" + msgspec.json.encode((keys[index], reply)))
            self.progress(f"replies: {len(self.replies):,}")

        results = self.chat.ask_all([[{"role": "user", "content": p}] for p in prompts], keep)
        failures = [result for result in results if isinstance(result, ChatFailure)]
        # One prompt that the model balks at must not end a run that has worked so far.
        if failures and (self.chat.gave_up or not self._works):
            self.fault = str(failures[0])


def _object_in(reply: str) -> dict[str, Any]:
    """Models wrap their JSON in thinking and fences, and small ones write labelled lines."""
    text = without_thinking(reply)
    for start in list(re.finditer(r'\{\s*"', text))[:20]:
        with suppress(ValueError, RecursionError):
            found: dict[str, Any] = _LENIENT_JSON.raw_decode(text, start.start())[0]
            json.dumps(found, ensure_ascii=False).encode()  # refuses half a character
            return found
    return {_LABELS[label.lower()]: value for label, value in reversed(_LABELLED.findall(text))}
