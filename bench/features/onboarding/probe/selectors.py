"""Guesses the selectors for a reply, from the names that services give to its parts."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from bench.features.onboarding.probe.body import Body, Event, Route, leaves, selector
from bench.targets.parse.selectors import compile_selector
from bench.text.scripts import HAN

Selectors = dict[str, Any]


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_ANSWER_NAMES = [  # likeliest first
    _names(r"(final_?)?answer(_?text)?|答案|回答|回复"),
    _names(r"(\w*_)?(response|reply|output|completion|generat(ion|ed)|delta|token|chunk)(_?text)?"),
    _names(r"\w*(text|content)|result|内容"),
    _names(r"data|message|value|body"),
]
_PASSAGES = _names(
    r"\w*(source|context|document|doc|reference|citation|passage|evidence|retriev)\w*"
    r"|chunks|hits|matches|nodes|refs|来源|引用|参考\w*"
)
_ASIDE = _names(r"\w*(reason|think|thought|histor|debug|error|usage|suggest|related|tool)\w*")
_LABEL = _names(
    r"(\w*_)?(id|uuid|type|event|kind|status|state|role|model|object|version|url|time|at|code"
    r"|query|question|prompt|lang|language|msg|name)|\w*(?-i:Id)"
)
_SIDE_EVENT = _names(r"status|progress|log|ping|step|meta|start|info|heartbeat")
_ENDING = _names(
    r"(?:^|[\W_]|is)(done|end|ended|eos|finish|finished|stop|completed?|final|close)\b"
)
_END_MARK = _names(r"[\[<]\W*(done|end|eof|eos)\W*|(?-i:DONE|END|EOF)")
_PASSAGE_TEXT = _names(
    r"(page_?|chunk_?)?(text|content)|(snippet|passage|excerpt|chunk|context)s?|body|内容"
)
_PASSAGE_IDS = [
    _names(r"_?id|(chunk|doc|document|source)_?id"),
    _names(r"source|(file|doc|document)_?(name|path)?|url|title"),
]
_FIGURES = {
    "confidence": _names(r"confidence(_?score)?|置信度"),
    "input_tokens": _names(r"(input|prompt)_?tokens"),
    "output_tokens": _names(r"(output|completion)_?tokens"),
    "cached_tokens": _names(r"cached_?tokens"),
    "reasoning_tokens": _names(r"reasoning_?tokens"),
}
_STOP_REASON = _names(r"(finish|stop|done)_?reason")
_ALL_WELL = _names(
    r"(ok|done|(\w+ ){0,4}(success(ful(ly)?)?|succeeded|processed|completed?)|\w{0,6}(成功|完成))"
    r"[.!。！]?"
)
_PROSE = re.compile(rf"\S\s+\S|[{HAN}]{{2}}")


def suggest_selectors(body: Body, question: str) -> dict[str, Selectors]:
    """The `reply` or the `events` section. Empty when nothing looks like an answer."""
    if body.events:
        found = _for_events(body.events, question)
        if not (body.stays_open and found.get("done") == "eof"):
            return {"events": found} if found else {}
        # With no end mark, frames can be read only if one of them holds the whole answer.
        documents = [event["data"] for event in body.events]
        found = _for_document(documents[-1], question)
        select = compile_selector(found.get("answer", "@"), "answer")
        return {} if not found or any(map(select, documents[:-1])) else {"reply": found}
    found = _for_document(body.document, question)
    return {"reply": found} if found else {}


def _for_document(document: Any, question: str) -> Selectors:
    if not isinstance(document, dict | list):
        return {}
    candidates: dict[Route, tuple[int, int]] = {}  # each with its name's rank, and its length
    for route, value in leaves(document):
        if not isinstance(value, str) or value.strip() in ("", question.strip()):
            continue
        rank = _answer_rank(route)
        if rank is None or (rank == 0 and not _PROSE.search(value)):
            continue
        if rank > 1 or not _ALL_WELL.fullmatch(value):
            candidates[route] = rank, len(value)
    has_status = isinstance(document, dict) and document.keys() & {"status", "code", "success"}
    if has_status and len(candidates) > 1:
        candidates.pop(("message",), None)  # beside a status, it is about the request
    if not candidates:
        return {}
    route = max(candidates, key=candidates.__getitem__)
    return {"answer": selector(_latest(document, route)), **_beside(document, ())}


def _latest(document: Any, route: Route) -> Route:
    """In a conversation that is sent back whole, the answer is the last turn."""
    steps = []
    for step in route:
        turns = isinstance(step, int) and isinstance(document[step], dict)
        steps.append(-1 if turns and "role" in document[step] else step)
        document = document[step]
    return tuple(steps)


def _answer_rank(route: Route) -> int | None:
    """Higher is likelier. None for what is surely something else."""
    names = [step for step in route if isinstance(step, str)]
    if not names:
        return 1
    if _LABEL.fullmatch(names[-1]) or any(
        _PASSAGES.fullmatch(name) or _ASIDE.fullmatch(name) for name in names
    ):
        return None
    ranks = (rank for rank, form in enumerate(_ANSWER_NAMES) if form.fullmatch(names[-1]))
    return len(_ANSWER_NAMES) - next(ranks, len(_ANSWER_NAMES))


def _beside(value: Any, root: Route, *, passages: bool = False) -> Selectors:
    """Selectors for all but the answer. With `passages`, a list of any name holds passages."""
    found: Selectors = {}
    lists: dict[str, dict[str, tuple[str, list[Any]]]] = {}
    for route, leaf in leaves(value, root):
        name = next((step for step in reversed(route) if isinstance(step, str)), "")
        first = next((at for at, step in enumerate(route) if isinstance(step, int)), None)
        if _STOP_REASON.fullmatch(name) and type(leaf) is str:
            found.setdefault("stop_reason", selector(route))
        elif first is None:
            for key, form in _FIGURES.items():
                if form.fullmatch(name) and type(leaf) in (int, float):
                    found.setdefault(key, selector(route))
        elif passages or any(_PASSAGES.fullmatch(str(step)) for step in route[:first]):
            fields = lists.setdefault(selector(route[:first]), {})
            fields.setdefault(selector(route, every=True), (name, []))[1].append(leaf)
    readings = [dict(_passages(fields)) for fields in lists.values()]
    best = max(readings, key=lambda each: ("contexts" in each, len(each)), default={})
    return best | found | dict(_envelope(value, root))


def _passages(fields: dict[str, tuple[str, list[Any]]]) -> Iterator[tuple[str, str]]:
    """Selectors for the text and ids in one list. `fields` has each path's name and values."""
    texts = {
        path: (bool(_PASSAGE_TEXT.fullmatch(name)), sum(map(len, values)) / len(values))
        for path, (name, values) in fields.items()
        if all(isinstance(each, str) for each in values)
        and not any(form.fullmatch(name) for form in _PASSAGE_IDS)
        and any(_PROSE.search(each) for each in values)
    }
    # Titles taken for passages would make every answer look ungrounded.
    if texts:
        best = max(texts, key=texts.__getitem__)
        named_as_text, mean_length = texts[best]
        if named_as_text or mean_length >= 40:
            yield "contexts", best
    for form in _PASSAGE_IDS:
        for path, (name, values) in fields.items():
            if form.fullmatch(name) and all(type(each) in (str, int) for each in values):
                yield "context_ids", path
                return


def _envelope(value: Any, root: Route) -> Iterator[tuple[str, str]]:
    """A service that wraps its replies in a code sends its failures with HTTP 200."""
    for name, leaf in value.items() if isinstance(value, dict) else ():
        path, error = selector((*root, name)), selector((*root, "error"))
        if name in ("success", "ok") and isinstance(leaf, bool):
            yield "error", f"{error} || {path} == `false`"
        elif name in ("code", "errcode", "errno", "retcode") and str(leaf).isdecimal():
            good = leaf if int(leaf) in (0, 200) else 0
            literal = f"'{good}'" if isinstance(leaf, str) else f"`{good}`"
            yield "error", f"{error} || ({path} && {path} != {literal})"


def _tag(event: Event) -> tuple[str, str]:
    """The test that tells this sort of event from the others, and its name."""
    data = event["data"] if isinstance(event["data"], dict) else {}
    tags = [(f"data.{key}", data.get(key)) for key in ("type", "event", "kind")]
    for path, name in [("event", event["event"]), *tags]:
        plain = isinstance(name, str) and re.fullmatch(r"[\w.:/ -]+", name)
        if plain and (path, name) != ("event", "message"):
            return f"{path} == '{name}'", str(name)
    return "", ""


def _for_events(events: Sequence[Event], question: str) -> Selectors:
    """The answer is the likeliest of the texts that recur at one place in one sort of event."""
    pieces: dict[tuple[str, str, Route], list[str]] = {}  # by the event's test and name, and place
    beside: Selectors = {}
    for event in events:
        test, name = _tag(event)
        data = event["data"]
        if not isinstance(data, dict | list | str) and not _END_MARK.fullmatch(event["raw"]):
            pieces.setdefault((test, name, ("raw",)), []).append(event["raw"])
        for route, value in leaves(data, ("data",)):
            if isinstance(value, str) and value and value != question:
                pieces.setdefault((test, name, route), []).append(value)
        listed = bool(_PASSAGES.fullmatch(name))
        for key, path in _beside(data, ("data",), passages=listed).items():
            beside.setdefault(key, f"{test} && {path} || `null`" if listed else path)
    likely = {
        (test, name, route): (not _SIDE_EVENT.search(name), rank > 0, len(texts), rank)
        for (test, name, route), texts in pieces.items()
        if not (_ASIDE.search(name) or _PASSAGES.fullmatch(name))
        if (rank := _answer_rank(route[1:])) is not None
    }
    if not likely:
        return {}
    test, _, route = best = max(likely, key=likely.__getitem__)
    done = _end_mark(events)
    if not test and any(other != best and other[2] == route for other in pieces):
        test = "event == 'message'"
    tests = [test, done.replace("==", "!=") if route == ("raw",) and "raw" in done else ""]
    found: Selectors = {"text": " && ".join(filter(None, [*tests, selector(route)]))}
    texts = pieces[best]
    if len(set(texts)) > 1 and all(later.startswith(text) for text, later in pairwise(texts)):
        found["cumulative"] = True
    if test.startswith("data."):  # a failure would come as one more sort of event
        beside.setdefault("error", f"data.error || {test.split()[0]} == 'error'")
    return found | beside | {"done": done}


def _end_mark(events: Sequence[Event]) -> str:
    """Only the last event can be it: whatever follows an end mark is never read."""
    *earlier, last = events
    if _END_MARK.fullmatch(last["raw"]) and not re.search(r"['\\]", last["raw"]):
        return f"raw == '{last['raw']}'"
    test, name = _tag(last)
    if _ENDING.search(name) and (test, name) not in map(_tag, earlier):
        return test
    before = {leaf for each in earlier for leaf in leaves(each["data"]) if _is_flag(leaf[1])}
    for route, value in leaves(last["data"]):
        if not (route and _is_flag(value)) or (route, value) in before:
            continue
        key, path = str(route[-1]), selector(("data", *route))
        if value is True and _ENDING.search(key):
            return path
        if re.fullmatch(r"(finish|stop)_?reason", key, re.I) and route not in dict(before):
            return path
        if key in ("status", "state") and re.fullmatch(r"\w+", word := str(value)):
            return f"{path} == '{word}'" if _ENDING.search(word) else "eof"
    return "eof"


def _is_flag(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value != "")
