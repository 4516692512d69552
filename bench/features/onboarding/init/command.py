"""Starts a project: a commented scenario, its schema, and a starter golden set."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import count
from pathlib import Path
from string import Template
from typing import Any, get_args

import msgspec

from bench.errors import BadInput, suggest
from bench.features.onboarding.init.curl import SampleRequest, add_headers, from_curl, from_url
from bench.features.onboarding.init.guess import TargetGuess
from bench.features.onboarding.init.question import QUERY, drop_history, place_question
from bench.features.onboarding.init.secrets import SecretExtractor
from bench.features.onboarding.init.session import offer_session
from bench.features.onboarding.init.target import as_scenario, asks_for_stream, describe, recognise
from bench.golden.item import Item
from bench.golden.read import read_golden
from bench.results.scorer import long_answers_warning
from bench.scenario.json_schema import schema_text
from bench.scenario.secrets import ENV_REFERENCE
from bench.scenario.target import CacheControl, Call, Kind, Overlay, Signal
from bench.scenario.write import yaml_lines
from bench.targets.service import service_of
from bench.text.scripts import HAN_CHARACTER, is_other_language

SCHEMA = "goldbench.schema.json"

_VECTOR_KINDS = [kind for kind in get_args(Kind) if "collection" in service_of(kind).own_keys]
# Those that a URL is enough to describe.
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind) if not service_of(kind).own_keys}
_ANY_QUESTION = Item(id="q1", query="What can you help me with?")
_VECTOR_SEARCH = re.compile(r"/collections/[^/]+/points/|/databases/[^/]+/collections/")
_USUAL_CACHE = CacheControl(
    bypass=Overlay(headers={"Cache-Control": "no-cache"}),
    reset=Call(url="/cache/clear"),
    hit=Signal(header="X-Cache"),
)
_DEMO = """\
target:
  kind: demo                        # the built-in service: real answers at a simulated pace
  # For your own service, let `goldbench init DIR --url URL` or `--curl -` write this section."""

Say = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    url: str | None = None
    curl: str | None = None
    headers: Sequence[str] = ()
    body: str | None = None
    question: str | None = None
    kind: str | None = None
    model: str | None = None
    golden: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    sheet: str | None = None
    send: bool = True


async def start_project(scenario: Path, options: InitOptions, say: Say) -> list[str]:
    """Returns what was written and what to do next. No file is ever replaced."""
    if os.path.lexists(scenario):
        raise BadInput("exists, and init never overwrites. Move it, or name a folder.", scenario)
    folder, contents = scenario.parent, dict[Path, str]()
    golden, items = _golden(folder, options, contents, say)
    guess = _guess(options, next((i for i in items if i.answerable), _ANY_QUESTION), say)
    works = guess is None or await _try(guess, options.send, say)
    if not os.path.lexists(folder / SCHEMA):
        contents[folder / SCHEMA] = schema_text()
    layout = files("bench.features.onboarding.init").joinpath("scenario.yaml").read_text("utf-8")
    stream = f"stream: {str(not guess or guess.stream).lower()}"
    in_chinese = sum(_is_chinese(item.query) for item in items) > len(items) / 2
    language = f"language: {'zh' if in_chinese else 'en'}"
    contents[scenario] = Template(layout).substitute(
        schema=SCHEMA,
        golden=yaml_lines({"golden": golden}),
        target=_target_text(guess) if guess else _DEMO,
        stream=f"{stream:<36}# a stream shows the time to the first token",
        language=f"{language:<36}# of the report: en or zh",
        budget=max(10_000, 10 * len(items)),
    )
    _write(contents)
    lines = [f"Wrote {', '.join(map(str, reversed(contents)))}."]
    if items and not any(item.must_refuse for item in items):
        lines.append(
            "No question is one to refuse, so the SLO on hallucination_rate cannot be measured "
            "and will fail. Add some that the service's documents do not answer."
        )
    if warning := long_answers_warning(items):
        lines.append(warning)
    return [*lines, *_advice(scenario, options, guess, works)]


def _is_chinese(text: str) -> bool:
    return bool(HAN_CHARACTER.search(text)) and not is_other_language(text)


def _golden(
    folder: Path, options: InitOptions, contents: dict[Path, str], say: Say
) -> tuple[Any, list[Item]]:
    """The scenario's `golden`, and the items if they are the user's own."""
    if options.golden is None:
        if options.columns or options.sheet:
            raise BadInput("--column and --sheet describe a golden set. Name it with --golden.")
        names = (f"golden-{number}.jsonl" if number > 1 else "golden.jsonl" for number in count(1))
        name = next(name for name in names if not os.path.lexists(folder / name))
        starter = files("bench.demo").joinpath("starter", "golden.jsonl")
        contents[folder / name] = starter.read_text("utf-8")
        return name, []
    found = read_golden(options.golden, columns=options.columns, sheet=options.sheet)
    for line in (f"{options.golden}: {found.describe()}", *found.notes):
        say(line)
    try:
        path = Path(os.path.relpath(options.golden.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        path = options.golden.resolve().as_posix()
    if ENV_REFERENCE.search(path):
        raise BadInput("a scenario would read ${...} in this name. Rename it.", options.golden)
    path = f"./{path}" if path.startswith("~") else path
    more = {"columns": options.columns, "sheet": options.sheet}
    more = {key: value for key, value in more.items() if value}
    return {"path": path, **more} if more else path, found.items


def _sample(options: InitOptions) -> SampleRequest | None:
    if options.curl is not None:
        if options.url or options.body:
            raise BadInput("--curl holds the URL and the body. Leave out --url and --body.")
        add_headers(sample := from_curl(options.curl), options.headers)
        return sample
    if options.url is not None:
        return from_url(options.url, options.headers, options.body)
    if options.kind not in (None, "demo") or any(
        (options.model, options.headers, options.body, options.question)
    ):
        raise BadInput("give the service's address too, with --url or --curl.")
    return None


def _guess(options: InitOptions, item: Item, say: Say) -> TargetGuess | None:
    if (sample := _sample(options)) is None:
        return None
    if (options.kind or "").lower() in _VECTOR_KINDS or (
        not options.kind and _VECTOR_SEARCH.search(sample.path)
    ):
        raise BadInput(
            "a vector store takes vectors, and init writes targets that take questions. Run "
            "`goldbench init` alone, then set target.kind (chroma or qdrant), target.url and "
            "target.collection, and give each golden item a vector. See docs/ann-tuning.md."
        )
    if options.kind and options.kind.lower() not in _KINDS:
        raise BadInput(
            f"--kind: init cannot write '{options.kind}'. {suggest(options.kind, _KINDS)}"
        )
    kind = _KINDS[options.kind.lower()] if options.kind else recognise(sample, options.model)
    if drop_history(sample.body):
        say("Left out the earlier turns of the conversation.")
    asked, places = place_question(sample, options.question)
    generic = service_of(kind).generic
    guessed = (
        not places
        and generic
        and sample.body is None
        and (options.curl is None or kind == "websocket")
    )
    if guessed:
        sample.body = {"question": QUERY}
    elif not places and (generic or sample.body is not None):
        raise BadInput(
            "cannot tell where the question goes in this request. "
            'Give the words that it asks, exactly, with --question "...".'
        )
    extractor = SecretExtractor()
    extractor.extract(sample)
    say(f"kind: {kind}" + (f", with the question in {' and '.join(places)}." if places else "."))
    if text := asked or options.question:
        item = msgspec.structs.replace(item, query=text)
    target = describe(sample, kind, options.model)
    alike = not generic and not options.kind and sample.body is not None
    return TargetGuess(
        sample, target, asks_for_stream(sample, kind), extractor, item, guessed, alike
    )


async def _try(guess: TargetGuess, send: bool, say: Say) -> bool:
    if unset := guess.unset():
        say(f"Nothing was sent, since {' and '.join(unset)} must be set first.")
        return False
    guess.check()
    return send and await guess.fit(say)


def _target_text(guess: TargetGuess) -> str:
    service = service_of(guess.target["kind"])
    cache = msgspec.to_builtins(service.suggested or _USUAL_CACHE)
    about = "The service's cache" if service.suggested else "If the service has a cache, say how"
    use = "." if service.suggested else " to control it."
    offer = offer_session(guess)
    return "\n".join(
        [
            yaml_lines({"target": as_scenario(guess.target)}),
            *([offer.lines] if offer else []),
            f"  # {about}{use} `cache: bypass` and `cache: cold` need these.",
            "  # A reset wipes the cache for everyone who uses the service.",
            yaml_lines({"cache": cache}, "  # "),
        ]
    )


def _write(contents: dict[Path, str]) -> None:
    written: list[Path] = []
    for path, text in contents.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
        except OSError as error:
            for each in written:
                each.unlink()
            raise BadInput(f"cannot be written: {error.strerror}.", path) from None


def _advice(
    scenario: Path, options: InitOptions, guess: TargetGuess | None, works: bool
) -> Iterator[str]:
    if guess:
        yield from _about_target(guess)
    if guess and not options.golden:
        yield "The starter questions are about the demo's bike hire. Put your own in `golden:`."
    elif options.golden and not guess:
        yield "The target is the demo, which knows nothing of your questions. Change `target:`."
    there = "" if scenario.parent == Path() else f"in {scenario.parent}, "
    if works:
        yield f"Next: {there}goldbench run"
    else:
        yield f"Next: {there}goldbench probe, which shows the reply and the lines that read it."


def _about_target(guess: TargetGuess) -> Iterator[str]:
    if needed := [name for name in guess.variables() if not os.environ.get(name)]:
        yield "No secret was written. Set these environment variables:"
        width = max(map(len, needed))
        for name in needed:
            yield f"  {name:<{width}}  {guess.extractor.places.get(name, '')}".rstrip()
    if guess.guessed:
        yield "The field `question` in target.body is a guess. Check that the service reads it."
    if offer := offer_session(guess):
        yield offer.advice
