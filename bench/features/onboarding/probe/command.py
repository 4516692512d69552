"""Asks one question, streamed and not, to show whether a scenario reads its service rightly."""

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
from bench.golden.item import Item
from bench.golden.read import read_golden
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
from bench.targets.connect import connect
from bench.targets.http.transcript import Transcript, transcribe
from bench.targets.lifecycle import started_service
from bench.targets.parse.spec import ReplySpec
from bench.targets.request import RequestBuilder
from bench.targets.service import service_of
from bench.targets.target import Question

# What a run refuses, but a probe is there to help with.
_UNFINISHED = ("stream", "target.events.text", "target.events.done", "target.reply.answer")
_LISTS = ("contexts", "context_ids")
_NO_REPLY = ("connect", "timeout")


async def probe_scenario(
    path: str | Path, overrides: Sequence[str] = (), query: str | None = None
) -> ProbeResult:
    """Runs the target's setup and teardown, as a run would, and never its cache reset."""
    file = read_scenario(path, overrides)
    configuration = file.configurations[0]
    scenario, mask = configuration.scenario, file.mask
    source = scenario.golden
    golden = read_golden(
        source.path, columns=source.columns, sheet=source.sheet, vectors=source.vectors
    )
    item = _choose(golden.items, query)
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
    exchanges = []
    try:
        async with started_service(configuration, mask) as started:
            for stream in _modes(started, item):
                question = Question(item.query, item, stream, scenario.cache.rules.bypasses_all)
                exchanges.append(exchange := await _ask(started, question, mask))
                if exchange.reply.error in _NO_REPLY:
                    break
                if exchange.reply.answer or exchange.reply.refused:
                    exchange.score = scorer.score([(item, exchange.reply)])[0]
    except TargetUnavailable as error:
        raise TargetUnavailable(mask(str(error))) from None
    used = {each.scenario.stream for each in file.configurations}
    failed = {each.streamed for each in exchanges if each.reply.error}
    ready = not (unfinished or failed & used or exchanges[-1].reply.error in _NO_REPLY)
    if ready and failed:
        notes.append(f"The scenario has stream: {to_json(scenario.stream)}, which works.")
    return ProbeResult(question=mask(item.query), exchanges=exchanges, notes=notes, ready=ready)


def _choose(items: list[Item], query: str | None) -> Item:
    first = next((item for item in items if item.answerable), items[0])
    if query is None:
        return first
    if not query.strip():
        raise BadInput("--query is empty. Give a question, or leave it out.")
    # A new question borrows the fields that the request's templates may need.
    borrowed = replace(first, query=query, expected_answer=UNSET, source=(), key_points=())
    return next((item for item in items if item.query == query), borrowed)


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
    """Both, unless they are one request. The stream is first: a cache may answer the second."""
    scenario = configuration.scenario
    if service_of(scenario.target.kind).client:
        return [True, False] if check_target(configuration, [item]).streamed else [False]
    return [True, False] if RequestBuilder(scenario).varies_with_stream() else [scenario.stream]


async def _ask(configuration: Configuration, question: Question, mask: Mask) -> Exchange:
    target = configuration.scenario.target
    if service_of(target.kind).client:  # it is not HTTP, so there are no bytes to show
        async with connect(configuration) as client:
            reply = await client.ask(question)
        return Exchange(streamed=question.stream, reply=_masked(reply, mask))
    transcript = await transcribe(configuration, question)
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
    if not (transcript.reply.status or transcript.reply.error == "service_error") and (
        transcript.reply.error or lacking or _lost_contexts(target, transcript.reply, body)
    ):
        exchange.shape = _shape(body, mask)
    return exchange


def _masked(reply: Reply, mask: Mask) -> Reply:
    return msgspec.convert(mask.within(msgspec.to_builtins(reply)), Reply)


def _describe(transcript: Transcript, body: Body, stream: bool, mask: Mask) -> Exchange:
    exchange = Exchange(streamed=stream, reply=_masked(transcript.reply, mask))
    if request := transcript.request:
        exchange.request = [mask.sent(f"{request.method} {request.url.raw_path_qs} HTTP/1.1")]
        exchange.request += [mask.header(*pair) for pair in request.headers.items()]
        if request.body:
            exchange.request += ["", mask.sent(request.body.decode(errors="replace"))]
    if transcript.status:
        exchange.head = [f"HTTP {transcript.status}"]
        exchange.head += [mask.header(*pair) for pair in transcript.headers]
    if not body.events:
        exchange.body = mask(body.text if body.document is None else to_json(body.document))
    withheld = any(_holds_secret(values, mask) for values in values_by_selector(body).values())
    for stamp, event in zip(body.stamps, body.events, strict=True):
        name = "" if event["event"] == "message" else f"{event['event']}: "
        data = event["raw"] if event["data"] is None else to_json(event["data"])
        shown = f"{MASK} (this stream holds a secret)" if withheld else data
        exchange.events.append((stamp, mask(name + shown)))
    if withheld and body.events and exchange.reply.error == "no_answer":
        exchange.reply.detail = "no answer text in the reply"  # else it quotes the last piece
    return exchange


def _holds_secret(values: list[Any], mask: Mask) -> bool:
    """A stream can spell one out a few letters at a time."""
    joined = "".join(value for value in values if isinstance(value, str))
    return mask(joined) != joined


def _shape(body: Body, mask: Mask) -> list[tuple[str, str]]:
    return [
        (
            mask(path),
            (f"({len(values)}x) " if len(values) > 1 else "")
            + (MASK if _holds_secret(values, mask) else mask(", ".join(map(to_json, values[:6])))),
        )
        for path, values in values_by_selector(body).items()
    ]


def _lost_contexts(target: TargetSettings, reply: Reply, body: Body) -> bool:
    """Whether a selector that the user wrote for them found none."""
    own = target.events if body.events else target.reply
    return bool(own and any(getattr(own, key) and getattr(reply, key) is None for key in _LISTS))


def _lacking(
    target: TargetSettings, transcript: Transcript, body: Body, question: Question
) -> dict[str, Selectors]:
    """A whole section to paste: the user's own selectors that work, and guesses for the rest."""
    reply, spec = transcript.reply, ReplySpec(target)
    if reply.status or reply.error == "service_error" or spec.retrieval_only:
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
