"""Asks a question, streamed and not, to show whether a scenario reads its service rightly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from bench.errors import BadInput, BadSetting, TargetUnavailable
from bench.features.onboarding.probe.body import Body, look_at, reread, to_json, values_by_selector
from bench.features.onboarding.probe.render import Exchange, ProbeResult
from bench.features.onboarding.probe.selectors import Selectors, suggest_selectors
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.golden.synthetic import Prompts
from bench.runner.golden_source import golden_set
from bench.scenario.mask import Mask
from bench.scenario.read import read_scenario
from bench.scenario.schema import Configuration
from bench.scenario.secrets import MASK
from bench.scenario.target import TargetSettings
from bench.scenario.write import yaml_lines
from bench.scoring.factory import check_scorer, make_scorer
from bench.scoring.judge.trial import try_judges
from bench.store.reply import Reply
from bench.targets.checks import check_target
from bench.targets.connect import speaks_http
from bench.targets.kept import secrets_in
from bench.targets.lifecycle import started_service
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import RequestBuilder
from bench.targets.service import service_of
from bench.targets.target import Question
from bench.targets.transcript import Transcript, transcribe

# A fault in one of these keys stops a run, but a probe goes on and suggests a value.
_UNFINISHED = ("stream", "target.events.text", "target.events.done", "target.reply.answer")
_LISTS = ("contexts", "context_ids")
_NO_REPLY = ("connect", "timeout")
_ANY_FOLLOWUP = "What did I just ask you?"


async def probe_scenario(
    path: str | Path, overrides: Sequence[str] = (), query: str | None = None
) -> ProbeResult:
    """Runs the target's setup and teardown, as a run would, and never its cache reset."""
    file = read_scenario(path, overrides)
    configuration = file.configurations[0]
    scenario, mask = configuration.scenario, file.mask
    golden = golden_set(scenario.golden)
    item, next_item = _choose_turns(golden.items, query, scenario.target)
    if item.synthetic:  # a short one shows the same fields
        item, next_item = replace(item, query=Prompts(words=20).write(item)), None
    try:
        unfinished = _check(configuration, item)
        scorer = make_scorer(replace(scenario.scoring, scorer="rules"), configuration.folder)
        if scenario.scoring.scorer == "judge":
            check_scorer(scenario.scoring, configuration.folder)
    except BadSetting as error:
        raise BadInput(mask(str(file.locate(error, 0)))) from None
    notes = [mask(str(file.locate(unfinished, 0)))] if unfinished else []
    if len(file.configurations) > 1:
        notes.append(f"This is the first configuration, {configuration.name}; --set picks another.")
    if scenario.scoring.scorer == "judge":
        await try_judges([scenario.scoring], configuration.folder)
        notes.append("The judge answered a trial call. The verdicts here are those of the rules.")
    try:
        async with started_service(configuration, mask) as started:
            exchanges = await _ask_each_way(started, item, next_item, mask)
    except TargetUnavailable as error:
        raise TargetUnavailable(mask(str(error))) from None
    for exchange in exchanges:
        asked = next_item if exchange.followup and next_item else item
        if exchange.reply.answer or exchange.reply.refused:
            exchange.score = scorer.score([(asked, exchange.reply)])[0]
    used = {each.scenario.stream for each in file.configurations}
    failed = {each.streamed for each in exchanges if each.reply.error}
    ready = not (unfinished or failed & used or exchanges[-1].reply.error in _NO_REPLY)
    if unclosed := next((each.unclosed for each in exchanges if each.unclosed), None):
        ready = False
        notes.append(f"target.session.close failed, so a run would leave its sessions: {unclosed}")
    if ready and failed:
        notes.append(f"The scenario has stream: {to_json(scenario.stream)}, which works.")
    return ProbeResult(question=mask(item.query), exchanges=exchanges, notes=notes, ready=ready)


def _choose_turns(
    items: list[Item], query: str | None, target: TargetSettings
) -> tuple[Item, Item | None]:
    """A question, and a follow-up if the golden set or the target has conversations."""
    for turns in conversations(items):
        if len(turns) > 1 and query in (None, turns[0].query):
            return turns[0], turns[1]
    item = _choose(items, query)
    return item, _borrowing(item, _ANY_FOLLOWUP) if target.session else None


def _borrowing(item: Item, query: str) -> Item:
    """A new question, with the fields that the request's templates may need."""
    return replace(item, query=query, expected_answer=UNSET, source=(), key_points=())


def _choose(items: list[Item], query: str | None) -> Item:
    first = next((item for item in items if item.answerable), items[0])
    if query is None:
        return first
    if not query.strip():
        raise BadInput("--query is empty. Give a question, or leave it out.")
    return next((item for item in items if item.query == query), _borrowing(first, query))


def _check(configuration: Configuration, item: Item) -> BadSetting | None:
    """Returns what is still to be written about the replies, and raises any other fault."""
    ReplySpec(configuration.scenario.target)  # a selector that cannot be parsed is no mere gap
    try:
        check_target(configuration, [item])
    except BadSetting as error:
        scenario = configuration.scenario
        if error.key not in _UNFINISHED or not service_of(scenario.target.kind).generic:
            raise
        bare = replace(scenario, target=replace(scenario.target, reply=None, events=None))
        check_target(replace(configuration, scenario=bare), [item])
        return error
    return None


def _modes(configuration: Configuration, item: Item) -> list[bool]:
    """The values of `stream` to try. True is first, as a cache may answer the second request."""
    scenario = configuration.scenario
    if not speaks_http(scenario.target.kind):
        return [True, False] if check_target(configuration, [item]).streamed else [False]
    return [True, False] if RequestBuilder(scenario).varies_with_stream() else [scenario.stream]


async def _ask_each_way(
    configuration: Configuration, item: Item, next_item: Item | None, mask: Mask
) -> list[Exchange]:
    """The follow-up is asked only in the way that a run would use."""
    scenario, modes, exchanges = configuration.scenario, _modes(configuration, item), []
    for stream in modes:
        question = Question(item.query, item, stream, scenario.cache.rules.bypasses_all)
        followup = None
        if next_item and (stream == scenario.stream or len(modes) == 1):
            followup = replace(question, text=next_item.query, item=next_item)
        exchanges += await _ask(configuration, question, followup, mask)
        if exchanges[-1].reply.error in _NO_REPLY:
            break
    return exchanges


async def _ask(
    configuration: Configuration, question: Question, followup: Question | None, mask: Mask
) -> list[Exchange]:
    target = configuration.scenario.target
    first = await transcribe(configuration, question, followup)
    for secret in secrets_in(first.kept) + secrets_in((first.followup or first).kept):
        mask.learn(secret)
    exchanges = [_exchange(target, first, question, mask)]
    if followup and first.followup:
        exchanges.append(_exchange(target, first.followup, followup, mask))
        exchanges[1].followup = mask(followup.text)
    return exchanges


def _exchange(
    target: TargetSettings, transcript: Transcript, question: Question, mask: Mask
) -> Exchange:
    body = look_at(transcript)
    exchange = _describe(transcript, body, question.stream, mask)
    lacking = _lacking(target, transcript, body, question)
    if "reply" in lacking and exchange.reply.error == "truncated":  # read as a one-line stream
        exchange.reply.error, exchange.reply.detail = "no_answer", "target.reply is not written"
    repeats = lacking.get("events", {}).get("cumulative")
    if repeats and exchange.reply.answer and not (target.events and target.events.cumulative):
        exchange.reply.error = "malformed"
        exchange.reply.detail = "each event repeats the answer so far: set target.events.cumulative"
    if lacking:
        exchange.paste = yaml_lines(mask.within(lacking), "  ")
    reply = transcript.reply
    misread = reply.error or lacking or _lost_contexts(target, reply, body)
    if misread and not _service_failed(reply):
        exchange.shape = _shape(body, mask)
    return exchange


def _service_failed(reply: Reply) -> bool:
    """It sent an error, so its body says nothing of which selectors to use."""
    return bool(reply.status) or reply.error == "service_error"


def _describe(transcript: Transcript, body: Body, stream: bool, mask: Mask) -> Exchange:
    exchange = Exchange(
        streamed=stream,
        reply=msgspec.convert(mask.within(msgspec.to_builtins(transcript.reply)), Reply),
        open_ms=transcript.open_ms,
        kept={name: mask(str(value)) for name, value in transcript.kept.items()},
        unclosed=transcript.unclosed and mask(transcript.unclosed),
    )
    if request := transcript.request:
        path = request.url.raw_path_qs
        line = f"WebSocket {path}" if transcript.framed else f"{request.method} {path} HTTP/1.1"
        exchange.request = [mask.sent(line)]
        exchange.request += [
            mask.header(name, value)
            for name, value in request.headers.items()
            if not (transcript.framed and name.startswith("Content-"))
        ]
        if request.body:
            exchange.request += ["", mask.sent(request.body.decode(errors="replace"))]
    if transcript.status and not transcript.framed:
        exchange.head = [f"HTTP {transcript.status}"]
        exchange.head += [mask.header(*pair) for pair in transcript.headers]
    if not body.events:
        exchange.body = mask(body.text if body.document is None else to_json(body.document))
    withheld = any(_spells_secret(values, mask) for values in values_by_selector(body).values())
    for stamp, event in zip(body.stamps, body.events, strict=True):
        name = "" if event["event"] == "message" else f"{event['event']}: "
        data = event["raw"] if event["data"] is None else to_json(event["data"])
        shown = f"{MASK} (this stream holds a secret)" if withheld else data
        exchange.events.append((stamp, mask(name + shown)))
    if withheld and body.events and exchange.reply.error == "no_answer":
        exchange.reply.detail = "no answer text in the reply"  # else it quotes the last piece
    return exchange


def _holds_secret(values: list[Any], mask: Mask) -> bool:
    """Whether the texts, once joined, hold a secret. A stream may send one in pieces."""
    joined = "".join(value for value in values if isinstance(value, str))
    return mask(joined) != joined


def _spells_secret(values: list[Any], mask: Mask) -> bool:
    """Whether a secret is split over the texts, so that masking each of them would miss it."""
    return _holds_secret([mask(each) for each in values if isinstance(each, str)], mask)


def _shape(body: Body, mask: Mask) -> list[tuple[str, str]]:
    """Each selector that finds something in the body, with the first values that it finds."""
    shape = []
    for path, values in values_by_selector(body).items():
        count = f"({len(values)}x) " if len(values) > 1 else ""
        shown = MASK if _holds_secret(values, mask) else mask(", ".join(map(to_json, values[:6])))
        shape.append((mask(path), count + shown))
    return shape


def _lost_contexts(target: TargetSettings, reply: Reply, body: Body) -> bool:
    """Whether a selector that the user wrote for them found none."""
    own = target.events if body.events else target.reply
    return bool(own and any(getattr(own, key) and getattr(reply, key) is None for key in _LISTS))


def _lacking(
    target: TargetSettings, transcript: Transcript, body: Body, question: Question
) -> dict[str, Selectors]:
    """A whole section to paste: the user's own selectors that work, and guesses for the rest."""
    reply, spec = transcript.reply, ReplySpec(target)
    if _service_failed(reply) or spec.retrieval_only:
        return {}
    for section, guessed in suggest_selectors(body, question.text).items():
        own = msgspec.to_builtins(getattr(target, section)) or {}
        wanted = {key for key in _LISTS if getattr(reply, key) is None and own.get(key) != ""}
        if not reply.answer:
            wanted |= {"answer", "text", "cumulative", *(guessed.keys() - own.keys())}
        elif own.get("text") == guessed.get("text") and "cumulative" not in own:
            wanted.add("cumulative")
        ends = spec.target.events and spec.target.events.done
        if reply.error == "truncated" or not ends:
            wanted.add("done")
        else:
            wanted.discard("done")
        changes = {key: value for key, value in guessed.items() if key in wanted}
        if reply.error == "truncated" and changes.get("done") == "eof":
            return {}  # the stream may really have been cut, which `eof` would hide
        tried = with_selectors(target, {section: own | changes})
        if own | changes != own and not reread(transcript, tried, question.stream).error:
            return {section: own | changes}
    return {}


def with_selectors(target: TargetSettings, sections: dict[str, Selectors]) -> TargetSettings:
    return msgspec.convert(msgspec.to_builtins(target) | sections, TargetSettings)
