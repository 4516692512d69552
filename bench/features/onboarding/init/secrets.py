"""Takes the secrets out of a request, and leaves the names of environment variables."""

import os
import re
from typing import Any
from urllib.parse import unquote

from bench.features.onboarding.init.curl import SampleRequest, encoded
from bench.features.onboarding.init.shell import TEMPLATE, VARIABLE, variable
from bench.scenario.secrets import is_secret_name
from bench.scenario.write import Bare
from bench.text.nested import map_texts

_SCHEME = re.compile(r"(?:(?:bearer|basic|token|apikey) +)?", re.IGNORECASE)
_ALSO_SECRET = re.compile(r"csrf|xsrf|ticket|access.?code|(^|[-_])(code|sid)$|密码|密钥|令牌", re.I)
_KEY_LIKE = re.compile(
    r"(?<![\w-])(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|(?:sk|pk|app|hf|ghp|gsk)[-_][\w-]{12,}"
    r"|(?=[\w+-]{0,64}?(?=[a-z]{0,64}\d)(?=\d{0,64}[a-z])[a-z\d]{20})[\w+-]+={0,2})",
    re.ASCII | re.IGNORECASE,
)
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_AN_ID = re.compile(r"(^|[-_.])(?i:ids?|model)$|[a-z]Ids?$")
_MARKED = re.compile("(\ufdd0\\w+\ufdd1)")
_NESTED = re.compile(r'(?<![\w-])([\w-]+)(?:=|": ?")([^"&;\s]+)')


class SecretExtractor:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # by variable; in memory only
        self.places: dict[str, str] = {}  # where the user can find each value

    def empty(self, sample: SampleRequest) -> None:
        """Changes the sample in place."""
        if sample.user:
            sample.user = self._credentials(sample.user, "")
        if sample.proxy and (found := re.search(r"([^/]*)@", sample.proxy)):
            sample.proxy = sample.proxy.replace(found[1], self._credentials(found[1], "proxy "), 1)
        for name, value in sample.headers.items():
            sample.headers[name] = self._header(name, value)
        sample.query = [(name, self._parameter(name, value)) for name, value in sample.query]
        for form in (_KEY_LIKE, _UUID) if "hook" in sample.path else (_KEY_LIKE,):
            sample.path = self._inside(sample.path, "path_key", "the key in the URL's path", form)
        sample.body = self._body(sample.body, (), named=False)
        # A secret that was known by its name in one place may have no such name in another.
        sample.path, sample.headers, sample.body = map_texts(
            self._again, [sample.path, sample.headers, sample.body]
        )
        sample.query = [(name, self._again(value)) for name, value in sample.query]

    def _keep(self, value: str, name: str, place: str) -> str:
        if not value or TEMPLATE.fullmatch(value):
            return value
        if VARIABLE.search(value):  # the user's own; what stands beside it may be secret still
            return "".join(
                self._keep(part, name, f"a part of {place}")
                if not VARIABLE.match(part) and re.search(r"[^\W_]{6}(?!\w*=$)", part)
                else part
                for part in _MARKED.split(value)
            )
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
        return variable(chosen)

    def _credentials(self, user: str, whose: str) -> str:
        return ":".join(
            self._keep(value, whose + name, f"the {whose}{name}{_how(value)}")
            for name, value in zip(("user", "password"), user.split(":", 1), strict=False)
        )

    def _header(self, name: str, value: str) -> str:
        scheme = _SCHEME.match(value)
        start, place = scheme.end() if scheme else 0, f"the {name} header"
        if start:
            place += f", after '{value[:start].strip()}'"
        if start or _is_secret(name, value):
            short = "api_key" if name.lower() == "authorization" else name
            return value[:start] + self._keep(value[start:], short, place)
        return self._text(value, name, place)

    def _parameter(self, name: str, value: str) -> str:
        place = f"'{name}' in the URL"
        if _is_secret(name, value):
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
        if named or _is_secret(name, value):
            return self._keep(value, name, place)
        return self._text(value, name, place)

    def _text(self, text: str, name: str, place: str) -> str:
        def nested(pair: re.Match[str]) -> str:
            if not is_secret_name(pair[1]):
                return pair[0]
            kept = self._keep(pair[2], pair[1], f"'{pair[1]}' inside {place}")
            return pair[0].removesuffix(pair[2]) + kept

        if _AN_ID.search(name) and not text.startswith(("sk-", "eyJ")):
            return text
        text = re.sub(
            r"(?<=://)[^/\s@]+:[^/\s@]+(?=@)",
            lambda found: self._keep(found[0], name, f"the user:password inside {place}"),
            text,
        )
        return self._inside(_NESTED.sub(nested, text), name, f"the key in {place}", _KEY_LIKE)

    def _inside(self, text: str, name: str, place: str, form: re.Pattern[str]) -> str:
        return "".join(
            part if at % 2 else form.sub(lambda found: self._keep(found[0], name, place), part)
            for at, part in enumerate(_MARKED.split(text))
        )

    def _again(self, value: str) -> str:
        if type(value) is str:
            for name, secret in sorted(self.values.items(), key=lambda pair: -len(pair[1])):
                if len(secret) >= 8 and not name.endswith("USER"):
                    value = value.replace(secret, variable(name))
            for part, (name, place) in self._cookies().items():
                if part in value:
                    value = value.replace(part, self._keep(part, name, place))
        return value

    def _cookies(self) -> dict[str, tuple[str, str]]:
        return {
            value: (name, f"the cookie '{name}'")
            for held, jar in self.values.items()
            if held.startswith("TARGET_COOKIE")
            for name, value in re.findall(r"([^=;\s]+)=([^;]{12,})", jar)
        }


def _is_secret(name: str, value: str) -> bool:
    if is_secret_name(name) or (_ALSO_SECRET.search(name) and len(value) > 5):
        return True
    random = _UUID.fullmatch(value) or (_KEY_LIKE.search(value) and not re.search(r"[\s:]", value))
    return bool(random and not _AN_ID.search(name))


def _how(value: str) -> str:
    return ", percent-encoded" if unquote(value) != value else ""
