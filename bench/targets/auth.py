"""Signing in to a service, and renewing the token before it expires."""

import asyncio
import base64
import contextlib
import math
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from bench.errors import TargetUnavailable
from bench.scenario.auth import Login, OAuth2, Token
from bench.scenario.target import Call, TargetSettings
from bench.store.reply import now
from bench.targets import processes
from bench.targets.errors import redactor
from bench.targets.http.calls import CallFailed, call_service
from bench.targets.parse.selectors import compile_selector
from bench.targets.templates import fill_text
from bench.targets.values import parse_json

DEFAULT_EVERY = 300.0  # seconds between renewals of a token whose life is unknown
RENEW_AT, GIVE_UP_AT = 0.5, 0.8  # shares of a token's life
_TRIES = 5  # at a renewal, spread over the time that is left for it
_SHORTEST_LIFE = 0.5  # seconds; keeps a nearly expired token from causing a storm of renewals
_LONGEST_PAUSE = 30.0  # seconds between tries
_PASSING = (408, 429)
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}


class SignInRefused(TargetUnavailable):
    """Trying again would not help, and might lock the account."""


class SignIn:
    def __init__(
        self,
        service: TargetSettings,
        values: Mapping[str, Any],
        folder: str,
        learn_secret: Callable[[str], None],
        section: str = "target",
    ) -> None:
        """`values` fill its templates, and `section` is where the scenario has its `auth`."""
        assert service.auth
        self.token = Token()
        self._service, self._auth, self._values = service, service.auth, values
        self._folder, self._learn_secret, self._section = folder, learn_secret, section
        self._renew_at = self._give_up_at = 0.0
        self._known_life = self._secret_in_header = False
        self._renewals: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Signs in, unless it has already, and renews in the background until `stop`."""
        if self._renewals is None:
            await self.refresh()
            self._renewals = asyncio.create_task(self._keep_fresh())

    def stop(self) -> None:
        if self._renewals:
            self._renewals.cancel()

    async def refresh(self) -> None:
        """Gets a new token if one is due. Raises TargetUnavailable if it cannot."""
        if now() < self._renew_at:
            return
        what = "the token could not be renewed" if self.token.value else "signing in failed"
        try:
            await self._renew()
        except TargetUnavailable as error:
            kind = SignInRefused if _is_refusal(error) else TargetUnavailable
            raise kind(f"{self._section}.auth: {what}. {error}") from None

    async def _keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(max(self._renew_at - now(), 0.01))
            try:
                await self.refresh()
                self.token.failure = None
            except TargetUnavailable as error:
                self.token.failure = str(error)
                await asyncio.sleep(_LONGEST_PAUSE)  # `goldbench serve` outlives a failure

    async def _renew(self) -> None:
        """Tries again after a passing failure, for as long as the old token is safe to use."""
        pause = min((self._give_up_at - now()) / _TRIES, _LONGEST_PAUSE)
        while True:
            asked, timeout = now(), self._service.timeout
            if self._known_life and asked < self._give_up_at:
                timeout = min(timeout, round(self._give_up_at - asked, 1) + 0.1)
            try:
                value, life = await self._fetch(timeout)
                break
            except TargetUnavailable as error:
                if _is_refusal(error) or pause <= 0 or now() + pause >= self._give_up_at:
                    raise
                await asyncio.sleep(pause)
        self._learn_secret(value)
        self.token.value = value
        self._schedule(asked, life or _life_of_jwt(value))

    def _schedule(self, issued: float, life: float | None) -> None:
        self._known_life = life is not None
        if life is None:
            every = self._auth.every or DEFAULT_EVERY
            self._renew_at = issued + every
            self._give_up_at = self._renew_at + min(every / 2, _LONGEST_PAUSE)
        else:
            life = max(life, _SHORTEST_LIFE)
            self._renew_at = issued + min(life * RENEW_AT, self._auth.every or math.inf)
            self._give_up_at = issued + life * GIVE_UP_AT

    async def _fetch(self, timeout: float) -> tuple[str, float | None]:
        """A new token, and its seconds of life if the service states them."""
        auth = self._auth
        if auth.oauth2:
            found, life = await self._oauth2(auth.oauth2, timeout)
        elif auth.login:
            found, life = await self._login(auth.login, timeout)
        else:
            found, life = await asyncio.to_thread(self._run_command, timeout), None
        value = found.strip().removeprefix("Bearer ")
        if len(value.split()) != 1 or not value.isprintable():
            raise SignInRefused("It must give the token alone, as one word on one line.")
        return value, life

    async def _oauth2(self, oauth2: OAuth2, timeout: float) -> tuple[str, float | None]:
        """Servers differ in where they take the client's secret, so both places are tried."""
        form = {"grant_type": "client_credentials", **oauth2.params}
        if oauth2.scope:
            form["scope"] = oauth2.scope
        if not self._secret_in_header:
            client = {"client_id": oauth2.client_id, "client_secret": oauth2.client_secret}
            try:
                login = Login(oauth2.token_url, headers=_FORM, body=form | client)
                return await self._login(login, timeout)
            except CallFailed as error:
                if self.token.value or not _is_refusal(error):
                    raise
        pair = f"{quote_plus(oauth2.client_id)}:{quote_plus(oauth2.client_secret)}"
        headers = _FORM | {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        issued = await self._login(Login(oauth2.token_url, headers=headers, body=form), timeout)
        self._secret_in_header = True
        return issued

    async def _login(self, login: Login, timeout: float) -> tuple[str, float | None]:
        call = Call(login.url, login.method, login.headers, login.body, timeout)
        reply = await call_service(self._service, call, self._values, self._section)
        # Only the names, as any value may be a secret.
        holds = f"has the keys {', '.join(reply)}" if type(reply) is dict else "is no JSON object"
        token = compile_selector(login.token, "token")(reply)
        if not token or type(token) is not str:
            raise SignInRefused(f"There is no token at `{login.token}`; the reply {holds}.")
        life = _seconds(compile_selector(login.expires_in or "expires_in", "expires_in")(reply))
        if life is None and login.expires_in:
            raise SignInRefused(f"There are no seconds at `{login.expires_in}`; the reply {holds}.")
        return token, life

    def _run_command(self, timeout: float) -> str:
        program, *arguments = (fill_text(each, self._values) for each in self._auth.command)
        name = Path(program).name
        try:
            done = subprocess.run(
                [processes.find(program, self._folder), *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise TargetUnavailable(f"{name} did not finish within {timeout:g} s.") from None
        except (OSError, ValueError) as error:
            raise SignInRefused(f"cannot run {name}: {error}") from None
        if done.returncode:
            last_words = redactor(self._service)(" ".join(done.stderr.splitlines()[-3:]))
            raise TargetUnavailable(f"{name} exited with code {done.returncode}. {last_words}")
        return done.stdout


def _is_refusal(error: TargetUnavailable) -> bool:
    if isinstance(error, CallFailed):
        return 200 <= error.status < 500 and error.status not in _PASSING
    return isinstance(error, SignInRefused)


def _seconds(stated: Any) -> float | None:
    """A token's seconds of life, from a number of seconds or from the Unix time of its end."""
    try:
        seconds = float(stated)
    except (TypeError, ValueError, OverflowError):
        return None
    if seconds > 1e9:
        seconds -= time.time()
    return seconds if 0 < seconds < math.inf else None


def _life_of_jwt(token: str) -> float | None:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        return _seconds(parse_json(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    return None
