"""Other tools keep a whole conversation in one row. Here it becomes a row for each turn."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from bench.files.rows import FileRow
from bench.golden import values
from bench.golden.columns import field_of

TURN_LISTS = ("turns", "conversationTurns", "conversation", "conversations", "dialog", "dialogue")
_SPEAKER_KEYS = ("role", "speaker", "type", "from")  # OpenAI, MTRAG, Ragas, ShareGPT
_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "agent", "ai", "gpt", "bot")

Turn = dict[str, Any]


def turn_rows(row: FileRow, is_query: Callable[[str], bool], *, cells: bool) -> list[FileRow]:
    """The row's turns, or the row itself if it holds no list of turns or of chat messages."""
    lists = {}
    for name, value in row.items():
        if is_query(name) or name in TURN_LISTS:
            if cells and isinstance(value, str):
                value = values.literal(value)
            if isinstance(value, list) and value and all(isinstance(v, Mapping) for v in value):
                lists[name] = value
            elif is_query(name) and value:
                return [row]
    for name, entries in lists.items():
        if is_chat(entries):
            turns = _exchanges(entries, name if is_query(name) else "query")
            if all(len(turn) == 1 for turn in turns):  # nothing was ever replied
                turns = turns[-1:]
        elif name in TURN_LISTS:
            turns = [_bedrock_turn(entry) or dict(entry) for entry in entries]
        else:
            continue
        shared = {key: value for key, value in row.items() if key != name}
        return [row.with_fields(fields) for fields in _joined(shared, turns)]
    return [row]


def is_chat(value: Any) -> bool:
    """Whether a value is a list of chat messages, one of them a user's."""
    if not isinstance(value, list) or not all(isinstance(entry, Mapping) for entry in value):
        return False
    return any(_speaker(entry) in _USERS for entry in value)


def last_question(value: Any) -> Any:
    """What the user last said in a list of chat messages. Any other value is returned as it is."""
    return _exchanges(value, "query")[-1]["query"] if is_chat(value) else value


def _joined(shared: dict[str, Any], turns: list[Turn]) -> list[dict[str, Any]]:
    """Each turn with the row's own fields. The row's answer and sources are the last turn's."""
    named = {field_of(name): value for name, value in shared.items() if value not in (None, "")}
    last = turns[-1]
    if "expected_answer" in named:
        last.pop("expected_answer", None)
    # With a turn number, the row is itself one turn, and the rest is its history.
    one_turn = "conversation" in named and "turn" in named
    if one_turn or len(turns) == 1:
        return [shared | last]
    name = named.get("conversation") or named.get("id")
    if name is None:
        name = "c" + hashlib.sha256(ascii(turns).encode()).hexdigest()[:12]
    for_all = {key: value for key, value in shared.items() if field_of(key) in (None, "query_type")}
    for_last = {
        key: value for key, value in shared.items() if field_of(key) not in ("id", "conversation")
    }
    rows = []
    for number, turn in enumerate(turns, 1):
        row = (for_last if turn is last else for_all) | turn | {"conversation": name}
        if "id" not in map(field_of, turn):
            row["id"] = f"{name}-{number}"
        rows.append(row)
    return rows


def _speaker(message: Mapping[str, Any]) -> str:
    if not any(key in message for key in ("content", "text", "value", "tool_calls")):
        return ""
    return next((str(message[key]).lower() for key in _SPEAKER_KEYS if key in message), "")


def _text(message: Any) -> Any:
    """A message's text, which may be a list of parts."""
    if not isinstance(message, Mapping):
        return message
    content = next((message[key] for key in ("content", "text", "value") if key in message), None)
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return content


def _exchanges(messages: list[Mapping[str, Any]], query: str) -> list[Turn]:
    """A turn for each user message. The last reply that follows it is its expected answer."""
    turns: list[Turn] = []
    for message in messages:
        speaker = _speaker(message)
        if speaker in _USERS:
            turns.append({query: _text(message)})
            labels = message.get("enrichments")  # MTRAG
            if isinstance(labels, Mapping) and "Answerability" in labels:
                turns[-1]["answerability"] = labels["Answerability"]
        elif speaker in _ASSISTANTS and turns:
            if text := _text(message):
                turns[-1]["expected_answer"] = text
            if isinstance(calls := message.get("tool_calls"), list) and calls:
                turns[-1].setdefault("expected_tools", []).extend(calls)
    return turns


def _bedrock_turn(entry: Mapping[str, Any]) -> Turn | None:
    if not isinstance(entry.get("prompt"), Mapping):
        return None
    turn = {"query": _text(entry["prompt"])}
    if isinstance(references := entry.get("referenceResponses"), list) and references:
        answers = [_text(reference) for reference in references]
        turn["expected_answer"] = answers if len(answers) > 1 else answers[0]
    return turn
