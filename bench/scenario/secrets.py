"""Which parts of a scenario are secret, and what is stored in their place."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

Keys = tuple[str, ...]

MASK = "***"
_REFERENCE = r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\}"
ENV_REFERENCE = re.compile(rf"(?<!\$){_REFERENCE}")
_MAYBE_ESCAPED = re.compile(rf"(?P<escape>\$)?{_REFERENCE}")
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}")

_SENT_TO_A_SERVICE = {
    "url",
    "headers",
    "params",
    "vars",
    "body",
    "command",
    "proxy",
    "scheduler",
    "ready",
    "client_secret",
}
_ROUTES = {("target", "path"), ("target", "stream_path")}
_SIGN_INS = {("target", "auth"), ("judge", "auth"), ("endpoint", "auth"), ("target", "session")}
_PLAIN_NAMES = {"oauth2": "login", "token_url": "url", "token": "selector"}
_HARMLESS_HEADER = re.compile(r"accept.*|content-type|user-agent|cache-control|.*-version", re.I)
_SECRET_WORD = re.compile(
    r"auth|authorization|authentication|\w*(?:key|token|secret|password)|passwd|pwd|pass|pin"
    r"|passphrase|cookie|credentials?|signature|sig|session|sessionid|jwt|bearer"
)
SCHEME = re.compile(r"^(?:bearer|basic|token|apikey)\s+", re.I)
_USERINFO = re.compile(r"(?<=://)[^/?#\s]+(?=@)")
_PROXY_USERINFO = re.compile(r"[^/?#\s]+(?=@)")  # it may be given without a scheme
_ASSIGNMENT = re.compile(r"(?<![\w-])(?P<name>[\w-]+)(?:=|: )(?P<value>[^&;#=][^&;#]*)")
_NAME_PART = re.compile(r"[A-Z]?[a-z]{1,12}\d{0,3}|[A-Z]{1,5}\d{0,3}|\d{1,8}[a-zA-Z]?")
KEY_LIKE = re.compile(
    r"(?<![\w-])(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|sk-[\w-]{6,}|(?:sk|pk|app|hf|ghp|gsk)[-_][\w-]{12,}"
    r"|(?=[\w+-]{0,64}?(?=[a-z]{0,64}\d)(?=\d{0,64}[a-z])[a-z\d]{20})[\w+-]+={0,2})",
    re.ASCII | re.IGNORECASE,
)
UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
# What is stored can spare more than a working request can, such as a long id.
_RANDOM_LOOKING = re.compile(
    rf"(?<![\w-])(?=[\w-]*\d)[\w-]{{24,}}|{KEY_LIKE.pattern}", KEY_LIKE.flags
)

# Too wide for what is stored (`author`, `keywords`), but a message loses little by it.
_SUSPECT_NAME = re.compile(r"auth|key|token|secret|passw|cookie|credential|session|sig", re.I)
_INNER_VALUE = re.compile(r"(?:^\w+ |=)([^\s;]+)")  # after "Bearer", or in a cookie
_PASSWORD = re.compile(r"://[^/:\s]*:([^/\s]*)@")
_AUTHORITY = re.compile(r"(?:\w+://)?(?:[^/?#]*@)?(?P<host>[^/?#]*)")
_PARAMETER = re.compile(r"[?&]([^=&\s]+)=([^&\s]+)")


def expand(text: str, lookup: Callable[[re.Match[str]], str]) -> str:
    """`${NAME}` becomes what `lookup` gives, and `$${NAME}` the text `${NAME}`."""
    return _MAYBE_ESCAPED.sub(lambda m: m[0][1:] if m["escape"] else lookup(m), text)


def _is_address(keys: Keys) -> bool:
    return keys[-1] in ("url", "ready") or tuple(key.lower() for key in keys) in _ROUTES


def _without_sign_in(keys: Keys) -> Keys:
    """`auth`, `session` and some of their keys have the names of secrets, and yet hold none."""
    for at, pair in enumerate(pairwise(keys[:3]), start=1):
        if pair in _SIGN_INS:
            inner = keys[at + 1 :]
            if "keep" in inner[:2]:  # the user's own names, for selectors
                inner = ("selector",)
            return (*keys[:at], *(_PLAIN_NAMES.get(key, key) for key in inner[:2]), *inner[2:])
    return keys


def _is_host_or_port(url: str, at: int) -> bool:
    """Those are no secret, and a connection error is of little use without them."""
    authority = _AUTHORITY.match(url)
    assert authority is not None  # it matches the empty text
    return authority.start("host") <= at < authority.end("host")


def _logins(key: str) -> re.Pattern[str]:
    return _PROXY_USERINFO if key.lower() == "proxy" else _USERINFO


def is_secret_name(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return any(_SECRET_WORD.fullmatch(word.lower()) for word in words) or bool(
        re.search("[cx]srf|access.?code|密码|密钥|令牌", name.lower())
    )


def is_id_name(name: str) -> bool:
    """Whether a random-looking value under this name is more likely an id than a secret."""
    return bool(re.search(r"(^|[-_.])(?i:ids?|model)$|[a-z]Ids?$", name))


def looks_secret(name: str, value: str) -> bool:
    """Whether a header, parameter or field is a secret, by its name or by its value."""
    if is_secret_name(name):
        return True
    if len(value) > 5 and re.search(r"ticket|(^|[-_])(code|sid)$", name.lower()):
        return True
    random = UUID.fullmatch(value) or (KEY_LIKE.search(value) and not re.search(r"[\s:]", value))
    return bool(random) and not is_id_name(name)


def _is_made_of_words(text: str) -> bool:
    """A model's or an index's long name, such as Meta-Llama-3-70B-Instruct-AWQ."""
    parts = re.split("[-_]", text)
    worded = len(parts) > 2 and all(map(_NAME_PART.fullmatch, parts))
    return worded and parts[0] != "sk" and not is_secret_name(text)


class Secrets:
    """Collects secrets while it conceals them, so that a `Mask` can look for them."""

    def __init__(self) -> None:
        self.certain: set[str] = set()
        self.possible: set[str] = set()

    def conceal(self, keys: Keys, typed: str, expanded: Any, *, wary: bool = True) -> Any:
        """The value as it may be stored. `wary` also hides unfamiliar headers and URL queries."""
        keys = _without_sign_in(keys)
        names = [reference["name"] for reference in ENV_REFERENCE.finditer(typed)]
        outgoing = _is_address(keys) or not _SENT_TO_A_SERVICE.isdisjoint(map(str.lower, keys))
        named = any(map(is_secret_name, keys)) and (outgoing or keys[-1] == "api_key")
        if not (outgoing or named or any(map(is_secret_name, names))):
            return expanded
        if expanded is None or isinstance(expanded, bool):
            return expanded
        if names:
            self._note_environment(keys, typed, str(expanded), named)
        shown = ENV_REFERENCE.sub(r"${\g<name>}", typed)
        if named:
            return self._hide(shown, self.certain)
        if not isinstance(expanded, str) and not names:
            return expanded
        if wary and keys[-2:-1] == ("headers",) and not _HARMLESS_HEADER.fullmatch(keys[-1]):
            return self._hide(shown, self.possible)
        return self._hide_parts(keys, shown, wary=wary)

    def note_sent(self, keys: Keys, value: Any) -> None:
        """Collects from settings as they go to a service, with their variables filled in."""
        if isinstance(value, dict):
            for key, inner in value.items():
                self.note_sent((*keys, str(key)), inner)
        elif isinstance(value, list | tuple):
            for inner in value:
                self.note_sent(keys, inner)
        elif isinstance(value, str):
            self.conceal(keys, value, value)
            found = _PASSWORD.findall(value)
            found += [
                each for name, each in _PARAMETER.findall(value) if _SUSPECT_NAME.search(name)
            ]
            if any(map(_SUSPECT_NAME.search, _without_sign_in(keys))):
                found += [value, *_INNER_VALUE.findall(value)]
            self.possible.update(found, map(unquote, found))

    def note_logins(self, key: str, text: str) -> None:
        """Each URL's user and password, as the header that carries them spells them."""
        for login in _logins(key).findall(text):
            user, _, password = login.partition(":")
            self.possible.add(b64encode(unquote(f"{user}:{password}").encode()).decode())

    def _note_environment(self, keys: Keys, typed: str, expanded: str, named: bool) -> None:
        self._hide_parts(keys, expanded, wary=True)
        for reference in ENV_REFERENCE.finditer(typed):
            value = os.environ.get(reference["name"]) or reference["default"] or ""
            if named or is_secret_name(reference["name"]):
                self._hide(value, self.certain)
            elif not (_is_address(keys) and _is_host_or_port(typed, reference.start())):
                self._hide(value, self.possible)

    def _hide(self, text: str, found: set[str]) -> str:
        value = SCHEME.sub("", text)
        if ENV_REFERENCE.fullmatch(value) or _TEMPLATE.fullmatch(value):
            return text
        value = expand(value, lambda reference: reference[0])
        if len(pieces := _TEMPLATE.split(value)) > 1:
            self.possible.update(piece.strip(" ;:,-") for piece in pieces)
        for part in {value, *(match["value"] for match in _ASSIGNMENT.finditer(value))}:
            found.update({part.strip(), quote(part, safe=""), unquote(part)})
        return MASK

    def _hide_parts(self, keys: Keys, text: str, *, wary: bool) -> str:
        every_value = wary and _is_address(keys)

        def userinfo(match: re.Match[str]) -> str:
            return ":".join(self._hide(part, self.possible) for part in match[0].split(":", 1))

        def assignment(match: re.Match[str]) -> str:
            certain = is_secret_name(match["name"])
            if not (certain or (every_value and not match["name"].endswith("version"))):
                return match[0]
            hidden = self._hide(match["value"], self.certain if certain else self.possible)
            return match[0].removesuffix(match["value"]) + hidden

        def token(match: re.Match[str]) -> str:
            return match[0] if _is_made_of_words(match[0]) else self._hide(match[0], self.possible)

        self.note_logins(keys[-1], text)
        text = _ASSIGNMENT.sub(assignment, _logins(keys[-1]).sub(userinfo, text))
        return _RANDOM_LOOKING.sub(token, text)
