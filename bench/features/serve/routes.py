"""HTTP routes that evaluate the scenario's service on request."""

import asyncio
import hmac
import ipaddress
import os
import re
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from bench.errors import BadInput, GoldbenchError, TargetUnavailable
from bench.features.score_file import Scores
from bench.features.serve.evaluator import BudgetSpent, Evaluator
from bench.runner.plan import make_plan
from bench.runner.signals import termination_signals
from bench.targets.lifecycle import started_service

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "GOLDBENCH_TOKEN"
MIN_TOKEN = 16  # characters
MAX_BODY = 1 << 20  # bytes
BODY_TIMEOUT = 30.0  # seconds

_STATUSES = {BadInput: 400, BudgetSpent: 429, TargetUnavailable: 502}
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")
_NO_SIGNAL = (
    "there is no curve: it needs answers to questions with an expected_answer, each with a "
    "confidence, a retrieval score or log-probabilities. Set target.reply.confidence."
)


class _RequestBody(msgspec.Struct, forbid_unknown_fields=True):
    items: list[Any] | None = None


class _HttpError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


def _curve(scores: Scores) -> dict[str, Any]:
    if scores.risk_coverage is None:
        raise _HttpError(422, _NO_SIGNAL)
    return {**msgspec.structs.asdict(scores.risk_coverage), "warnings": scores.warnings}


_ROUTES: dict[str, Callable[[Scores], dict[str, Any]]] = {
    "/api/eval/golden-set": lambda scores: scores.as_json() | {"items": scores.items},
    "/api/eval/risk-coverage": _curve,
}


class _Routes:
    def __init__(self, evaluator: Evaluator, token: str, names: set[str]) -> None:
        self._evaluator, self._token, self._names = evaluator, token, names
        self._busy = asyncio.Lock()

    async def handle(self, request: web.Request) -> web.Response:
        try:
            self._admit(request)
            body = await _read(request)
            if self._busy.locked():
                raise _HttpError(409, "an evaluation is running. Try again when it has ended.")
            async with self._busy:
                scores = await self._evaluator.evaluate(body.items)
            return _json(200, _ROUTES[request.path](scores))
        except _HttpError as error:
            return _json(error.status, {"error": str(error)}, error.headers)
        except GoldbenchError as error:
            status = next((code for of, code in _STATUSES.items() if isinstance(error, of)), 500)
            return _json(status, {"error": self._evaluator.mask(str(error))})

    def _admit(self, request: web.Request) -> None:
        # A web page can reach this port through a name of its own, or by a cross-site POST.
        host = _HOST.fullmatch(request.headers.get("Host", "").lower())
        if not host or not self._is_ours(host[1] or host[2]):
            raise _HttpError(403, "this Host is not allowed. Add it with --allow-host.")
        if "Origin" in request.headers:
            raise _HttpError(403, "requests from web pages are not accepted.")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(os.fsencode(given.strip()), os.fsencode(self._token))
        if self._token and not (matches and scheme.lower() == "bearer"):
            challenge = {"WWW-Authenticate": "Bearer"}
            raise _HttpError(401, "send the token, as Authorization: Bearer TOKEN.", challenge)
        if request.path not in _ROUTES:
            raise _HttpError(404, f"the routes are {' and '.join(_ROUTES)}.")
        if request.method != "POST":
            raise _HttpError(405, "use POST.", {"Allow": "POST"})

    def _is_ours(self, name: str) -> bool:
        """Whether a Host header names this server. With a token, any IP address does."""
        with suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or bool(self._token)
        return name in self._names


async def _read(request: web.Request) -> _RequestBody:
    if not request.body_exists:
        return _RequestBody()
    if request.content_type != "application/json" or "Content-Encoding" in request.headers:
        raise _HttpError(415, "send uncompressed JSON, with Content-Type: application/json.")
    try:
        async with asyncio.timeout(BODY_TIMEOUT):
            body = await request.read()
        return msgspec.json.decode(body.strip() or b"{}", type=_RequestBody)
    except web.HTTPRequestEntityTooLarge:
        raise _HttpError(413, f"the body is over the limit of {MAX_BODY:,} bytes.") from None
    except (TimeoutError, ConnectionError):
        raise _HttpError(408, f"the body did not come whole within {BODY_TIMEOUT:g} s.") from None
    except (msgspec.DecodeError, ValueError, RecursionError) as problem:
        raise _HttpError(400, f'send {{}} or {{"items": [...]}}: {str(problem)[:200]}.') from None


def _json(status: int, value: Any, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(status=status, body=body, headers=headers, content_type="application/json")


def _token_for(host: str) -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if (token or host != LOOPBACK) and len(token) < MIN_TOKEN:
        why = "" if token else f"any address but {LOOPBACK} needs a token. "
        raise BadInput(f"{why}Set {TOKEN_VARIABLE} to at least {MIN_TOKEN} random characters.")
    return token


async def serve_scenario(
    path: str | Path,
    overrides: Sequence[str],
    *,
    host: str,
    port: int,
    names: Sequence[str],
    ready: Callable[[str], None],
) -> None:
    """Serves until Ctrl-C or SIGTERM. The target's setup and teardown run once, around it all."""
    token, plan = _token_for(host), make_plan(path, overrides)
    if len(plan.configurations) > 1:
        raise BadInput(
            f"has {len(plan.configurations)} configurations, and serve evaluates one. Give each "
            f"of {', '.join(plan.configurations[0].configuration.settings)} a value with --set.",
            path,
        )
    configuration = plan.configurations[0].configuration
    try:
        async with started_service(configuration, plan.mask) as started:
            evaluator = Evaluator(plan, started)
            routes = _Routes(evaluator, token, {n.lower() for n in ("localhost", host, *names)})
            await _listen(routes.handle, host, port, ready, evaluator.interrupt)
    except TargetUnavailable as error:
        raise TargetUnavailable(plan.mask(str(error))) from None


async def _listen(
    handle: Callable[[web.Request], Awaitable[web.Response]],
    host: str,
    port: int,
    ready: Callable[[str], None],
    stop: asyncio.Event,
) -> None:
    app = web.Application(client_max_size=MAX_BODY)
    app.router.add_route("*", "/{path:.*}", handle)
    runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise BadInput(f"cannot listen there: {error.strerror}. Try another --port.") from None
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels this task instead
            for number in (signal.SIGINT, *termination_signals()):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        url_host = f"[{host}]" if ":" in host else host
        ready(f"http://{url_host}:{runner.addresses[0][1]}")
        await stop.wait()
    finally:
        stop.set()
        await runner.cleanup()
