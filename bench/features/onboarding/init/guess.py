"""Asks the user's service one question, and learns from the reply how to read it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from bench.errors import BadInput, BadSetting
from bench.features.onboarding.init.curl import SampleRequest
from bench.features.onboarding.init.parts import Variable, variables
from bench.features.onboarding.init.question import QUERY, question_rank
from bench.features.onboarding.init.secrets import SecretExtractor
from bench.features.onboarding.init.target import (
    TargetSection,
    as_scenario,
    asks_for_stream,
    describe,
)
from bench.features.onboarding.probe.body import Body, leaves, look_at, reread
from bench.features.onboarding.probe.command import with_selectors
from bench.features.onboarding.probe.selectors import suggest_selectors
from bench.golden.item import Item
from bench.scenario.mask import Mask
from bench.scenario.schema import Configuration, Golden, Scenario
from bench.scenario.secrets import Secrets
from bench.scenario.target import TargetSettings
from bench.store.reply import Reply
from bench.targets.checks import check_target
from bench.targets.service import service_of
from bench.targets.target import Question
from bench.targets.transcript import Transcript, transcribe
from bench.text.escape import one_line

_REFUSED = (400, 422)
_UNREAD = ("no_answer", "malformed", "truncated")
_OPTIONS = {"target.model": "--model", "target.url": "the URL"}


@dataclass
class TargetGuess:
    """A first guess at the target section, which one trial request then corrects."""

    sample: SampleRequest
    target: TargetSection
    stream: bool
    extractor: SecretExtractor
    item: Item
    guessed: bool  # nothing showed where the question goes
    alike: bool  # the kind is a guess; if it fails, the request is sent again as copied
    replied: Body | None = None  # to the trial request

    def variables(self) -> list[str]:
        texts = (each for _, each in leaves(self.target) if isinstance(each, str))
        return list(dict.fromkeys(name for text in texts for name in variables(text)))

    def unset(self) -> list[str]:
        return [name for name in self.variables() if not self._value(name)]

    def _value(self, name: str) -> str:
        return self.extractor.values.get(name) or os.environ.get(name, "")

    def _settings(self) -> TargetSettings:
        return msgspec.convert(as_scenario(self.target, self._value), TargetSettings)

    def mask(self) -> Mask:
        secrets = Secrets()
        for name in self.variables():
            key = "url" if self.target["url"].startswith(str(Variable(name))) else "api_key"
            secrets.conceal((key,), self._value(name), self._value(name))
        settings = self._settings()
        secrets.note_logins("url", settings.url or "")
        secrets.note_logins("proxy", settings.proxy or "")
        return Mask(secrets)

    def check(self) -> Configuration:
        try:
            scenario = Scenario(Golden(""), self._settings(), stream=self.stream)
            configuration = Configuration("", {}, scenario, ".")
            check_target(configuration, [self.item])
        except msgspec.ValidationError as error:
            raise BadInput(
                f"the request does not fit its kind: {error}. Try --kind http."
            ) from None
        except BadSetting as error:
            problem = f"{_OPTIONS.get(error.key, error.key)}: {error.problem}"
            raise BadInput(self.mask()(problem)) from None
        return configuration

    async def fit(self, say: Callable[[str], None]) -> bool:
        """Returns whether an answer was read."""
        mask, address = self.mask(), as_scenario({"url": self.sample.origin + self.sample.path})
        say(f"Sending one question to {address['url']} (--no-send skips this):")
        say(f"  {one_line(mask(self.item.query), 96)}")
        transcript = await self._ask()
        if self.guessed and (field := _wanted_field(transcript)):
            say(f"It asks for the field '{field}', so the question goes again, in that field.")
            self.sample.body = self.target["body"] = {field: QUERY}
            self.guessed, transcript = False, await self._ask()
        elif self.alike and (transcript.status in _REFUSED or transcript.reply.error in _UNREAD):
            say(f"It does not behave as kind: {self.target['kind']}. Asking again, as copied.")
            self.target = describe(self.sample, "http", None)
            self.stream = asks_for_stream(self.sample, "http")
            transcript = await self._ask()
        reply, self.replied = self._learn(transcript), look_at(transcript)
        if reply.error:
            say(f"No answer was read. {one_line(mask(f'{reply.error}: {reply.detail}'))}")
            if self.guessed and reply.status in (404, 405):
                say("A service of its own needs its full route in the URL; others need --kind.")
        else:
            say(f"It answered:\n  {one_line(mask(reply.answer), 96)}")
            if "events" in self.target and not reply.gaps_us:
                say("That was one piece, perhaps from a cache. Check a new question with probe.")
        return not reply.error

    async def _ask(self) -> Transcript:
        return await transcribe(self.check(), Question(self.item.query, self.item, self.stream))

    def _learn(self, transcript: Transcript) -> Reply:
        """Sets `stream` and any selectors from a reply, and returns the reply as they read it."""
        reply, generic = transcript.reply, service_of(self.target["kind"]).generic
        if reply.error not in (None, *_UNREAD):
            return reply
        body = look_at(transcript)
        if not reply.error and (not generic or not body.events):
            if generic and body.document is None:  # plain text
                self.stream = self.stream or len(transcript.chunks) > 2
            return reply
        if not (sections := suggest_selectors(body, self.item.query)):
            return reply
        stream = "events" in sections
        reply = reread(transcript, with_selectors(self._settings(), sections), stream)
        if not reply.error:
            self.target, self.stream = self.target | self.mask().within(sections), stream
        return reply


def _wanted_field(transcript: Transcript) -> str | None:
    """The field for the question, where a service's refusal of our guess names it."""
    if transcript.status not in _REFUSED:
        return None
    body = look_at(transcript)
    found = list(leaves(body.document))
    # FastAPI lists each missing field as {"loc": ["body", NAME]}.
    named = [each for route, each in found if route[-2:] == ("loc", 1) and isinstance(each, str)]
    if len(named) != 1:
        words = " ".join(str(each) for _, each in found) if body.document else body.text
        keys = [step for route, each in found for step in route[-2:-1] if isinstance(each, str)]
        named = [word for word in [*re.findall(r"\w+", words), *map(str, keys)] if word.islower()]
        named = sorted(filter(question_rank, named), key=question_rank, reverse=True)
    return next((name for name in named if name != "question" and name.isidentifier()), None)
