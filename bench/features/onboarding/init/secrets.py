"""Takes the secrets out of a request, and leaves the names of environment variables."""

import os
import re
from typing import Any
from urllib.parse import unquote

from bench.features.onboarding.init.curl import SampleRequest, encoded
from bench.features.onboarding.init.parts import Variable, map_literals, replaced, split
from bench.scenario.secrets import KEY_LIKE, SCHEME, UUID, is_id_name, is_secret_name, looks_secret
from bench.scenario.write import Bare
from bench.text.nested import map_texts

_NESTED = re.compile(r'(?<![\w-])([\w-]+)(?:=|": ?")([^"&;\s]+)')


class SecretExtractor:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # by variable; in memory only
        self.places: dict[str, str] = {}  # where the user can find each value

    def extract(self, sample: SampleRequest) -> None:
        """Changes the sample in place."""
        if sample.user:
            sample.user = self._credentials(sample.user, "")
        if sample.proxy and (found := re.search(r"([^/]*)@", sample.proxy)):
            sample.proxy = sample.proxy.replace(found[1], self._credentials(found[1], "proxy "), 1)
        for name, value in sample.headers.items():
            sample.headers[name] = self._header(name, value)
        sample.query = [(name, self._parameter(name, value)) for name, value in sample.query]
        for form in (KEY_LIKE, UUID) if "hook" in sample.path else (KEY_LIKE,):
            sample.path = self._inside(sample.path, "path_key", "the key in the URL's path", form)
        sample.body = self._body(sample.body, (), named=False)
        # A secret that was known by its name in one place may have no such name in another.
        sample.path, sample.headers, sample.body = map_texts(
            self._again, [sample.path, sample.headers, sample.body]
        )
        sample.query = [(name, self._again(value)) for name, value in sample.query]

    def _keep(self, value: str, name: str, place: str) -> str:
        """The variable that now holds this secret."""
        match split(value):
            case [str(secret)]:
                return str(self._variable(secret, name, place))
            case _:  # the user's own variable or template; what stands beside it may be secret
                return map_literals(
                    lambda text: (
                        [self._variable(text, name, f"a part of {place}")]
                        if re.search(r"[^\W_]{6}(?!\w*=$)", text)
                        else text
                    ),
                    value,
                )

    def _variable(self, value: str, name: str, place: str) -> Variable:
        chosen = next((each for each, held in self.values.items() if held == value), None)
        if chosen is None:
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).strip("_").upper()
            chosen = stem = f"TARGET_{words.removeprefix('X_') or 'SECRET'}"
            number = 1
            # One that is set to something else belongs to another service.
            while chosen in self.values or os.environ.get(chosen, value) != value:
                number += 1
                chosen = f"{stem}_{number}"
            self.values[chosen], self.places[chosen] = value, place
        return Variable(chosen)

    def _credentials(self, user: str, whose: str) -> str:
        return ":".join(
            self._keep(value, whose + name, f"the {whose}{name}{_how(value)}")
            for name, value in zip(("user", "password"), user.split(":", 1), strict=False)
        )

    def _header(self, name: str, value: str) -> str:
        scheme = SCHEME.match(value)
        start, place = scheme.end() if scheme else 0, f"the {name} header"
        if start:
            place += f", after '{value[:start].strip()}'"
        if start or looks_secret(name, value):
            short = "api_key" if name.lower() == "authorization" else name
            return value[:start] + self._keep(value[start:], short, place)
        return self._text(value, name, place)

    def _parameter(self, name: str, value: str) -> str:
        place = f"'{name}' in the URL"
        if looks_secret(name, value):
            return self._keep(encoded(value), name, place + _how(encoded(value)))
        return self._text(value, name, place)

    def _body(self, value: Any, keys: tuple[str, ...], *, named: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: self._body(each, (*keys, key), named=named or is_secret_name(key))
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self._body(each, keys, named=named) for each in value]
        name, place = keys[-1] if keys else "body", f"'{'.'.join(keys)}' in the body"
        if type(value) is int and named:
            return Bare(self._keep(str(value), name, place))
        if not isinstance(value, str):
            return value
        if named or looks_secret(name, value):
            return self._keep(value, name, place)
        return self._text(value, name, place)

    def _text(self, text: str, name: str, place: str) -> str:
        def nested(pair: re.Match[str]) -> str:
            if not is_secret_name(pair[1]):
                return pair[0]
            kept = self._keep(pair[2], pair[1], f"'{pair[1]}' inside {place}")
            return pair[0].removesuffix(pair[2]) + kept

        if is_id_name(name) and not text.startswith(("sk-", "eyJ")):
            return text
        text = re.sub(
            r"(?<=://)[^/\s@]+:[^/\s@]+(?=@)",
            lambda found: self._keep(found[0], name, f"the user:password inside {place}"),
            text,
        )
        return self._inside(_NESTED.sub(nested, text), name, f"the key in {place}", KEY_LIKE)

    def _inside(self, text: str, name: str, place: str, form: re.Pattern[str]) -> str:
        for part in split(text):
            for found in form.finditer(part if isinstance(part, str) else ""):
                text = _without(text, found[0], self._variable(found[0], name, place))
        return text

    def _again(self, value: str) -> str:
        if type(value) is str:
            for name, secret in sorted(self.values.items(), key=lambda pair: -len(pair[1])):
                if len(secret) >= 8 and not name.endswith("USER"):
                    value = _without(value, secret, Variable(name))
            for cookie, (name, place) in self._cookies().items():
                if cookie in value:
                    value = _without(value, cookie, self._variable(cookie, name, place))
        return value

    def _cookies(self) -> dict[str, tuple[str, str]]:
        return {
            value: (name, f"the cookie '{name}'")
            for held, jar in self.values.items()
            if held.startswith("TARGET_COOKIE")
            for name, value in re.findall(r"([^=;\s]+)=([^;]{12,})", jar)
        }


def _without(text: str, secret: str, variable: Variable) -> str:
    return map_literals(lambda literal: replaced(literal, secret, variable), text)


def _how(value: str) -> str:
    return ", percent-encoded" if unquote(value) != value else ""
