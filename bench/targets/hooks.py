"""A target's setup, readiness and teardown steps."""

import asyncio
import json
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from bench.errors import BadSetting, TargetUnavailable
from bench.scenario.schema import Configuration
from bench.scenario.target import Call, Hook
from bench.store.reply import now
from bench.targets import processes
from bench.targets.auth import SignIn, SignInRefused
from bench.targets.errors import MAX_DETAIL, error_message, redactor
from bench.targets.http.calls import call_values, send_call, sends_token
from bench.targets.parse.selectors import compile_selector
from bench.targets.templates import fill, fill_text, names_in, to_json
from bench.targets.values import as_number

POLL_EVERY = 0.1  # seconds
_READY = "target.ready"
_MOST_OUTPUT = 1 << 20  # bytes at the end of a command's output in which JSON is looked for


class StepResult(NamedTuple):
    text: str
    seconds: float
    measures: dict[str, float]


@dataclass
class SetupLog:
    """The steps of the latest setup, by their keys."""

    steps: dict[str, StepResult] = field(default_factory=dict)

    @property
    def seconds(self) -> float | None:
        times = [step.seconds for key, step in self.steps.items() if key != _READY]
        return sum(times) if times else None

    @property
    def measures(self) -> dict[str, float]:
        return {name: n for step in self.steps.values() for name, n in step.measures.items()}


class _AttemptFailed(Exception):
    pass


def step_text(configuration: Configuration, hook: Hook) -> str:
    """What a step sends or runs, filled in. A renewed token does not make it another step."""
    target = configuration.scenario.target
    values = call_values(configuration) | {"token": "", "collection_id": target.collection}
    host = target.url if hook.url and "://" not in hook.url else None
    parts = [hook.method, hook.url, hook.headers, hook.body, hook.command]
    return to_json([host, fill(parts, values), hook.measure])


def check_measures(key: str, hook: Hook) -> None:
    """Raises BadSetting where `measure` or `once` cannot work."""
    if hook.once and (hook.background or not key.startswith("target.setup")):
        raise BadSetting(f"{key}.once", "is only for a setup step that is not `background`.")
    if hook.measure and (hook.background or key.startswith("target.teardown")):
        raise BadSetting(f"{key}.measure", "is not for a teardown or a `background` step.")
    for name, selector in hook.measure.items():
        if not name.isidentifier():
            raise BadSetting(f"{key}.measure", f"name '{name}' with letters, digits and _ only.")
        compile_selector(selector, f"{key}.measure.{name}")


class Hooks:
    def __init__(self, configuration: Configuration, sign_in: SignIn | None) -> None:
        self._sign_in = sign_in
        self._configuration = configuration
        self._redact = redactor(configuration.scenario.target)
        self._servers: dict[tuple[str, ...], tuple[processes.Process, IO[bytes]]] = {}

    async def set_up(self, log: SetupLog) -> None:
        """Replaces the steps in `log`, which are those of the trial before."""
        target = self._configuration.scenario.target
        hooks = {f"target.setup.{number}": hook for number, hook in enumerate(target.setup)}
        if target.ready_hook:
            hooks[_READY] = target.ready_hook
        before, log.steps = log.steps, {}
        for key, hook in hooks.items():
            text = step_text(self._configuration, hook)
            if hook.once and key in before and before[key].text == text:
                log.steps[key] = before[key]
                continue
            began = now()
            document = await self._run(key, hook, poll=key == _READY)
            log.steps[key] = StepResult(text, now() - began, _measures(key, hook, document))
        if failure := self._dead_server():
            raise TargetUnavailable(f"target.setup: {failure}")

    async def tear_down(self) -> list[str]:
        """Runs every step, stops the servers, and returns the failures."""
        failures = []
        try:
            for number, hook in enumerate(self._configuration.scenario.target.teardown):
                try:
                    await self._run(f"target.teardown.{number}", hook)
                except TargetUnavailable as error:
                    failures.append(str(error))
        finally:
            for arguments in reversed(list(self._servers)):
                await self._stop_server(arguments)
        return failures

    async def _run(self, key: str, hook: Hook, poll: bool = False) -> Any:
        """Returns the JSON that the step gave, if any."""
        poll = poll or hook.poll or hook.until is not None
        last = "No answer."
        try:
            async with asyncio.timeout(hook.timeout if poll else None):
                while True:
                    try:
                        return await self._attempt(hook, poll)
                    except _AttemptFailed as failure:
                        last, dead = str(failure), self._dead_server()
                    if dead or not poll:
                        raise TargetUnavailable(f"{key}: {dead or last}")
                    await asyncio.sleep(POLL_EVERY)
        except TimeoutError:
            raise TargetUnavailable(f"{key}: not ready after {hook.timeout:g} s. {last}") from None

    async def _attempt(self, hook: Hook, poll: bool) -> Any:
        try:
            # Signing in waits until a step needs it, as an earlier step may start the service.
            if hook.url is None:
                if self._sign_in and "token" in names_in(hook.command):
                    await self._sign_in.start()
                return await self._run_command(hook)
            method = hook.method or ("GET" if poll else "POST")
            call = Call(hook.url, method, hook.headers, hook.body, hook.timeout)
            if self._sign_in and sends_token(self._configuration, call):
                await self._sign_in.start()
            document = await send_call(self._configuration, call)
        except SignInRefused:
            raise
        except TargetUnavailable as error:
            raise _AttemptFailed(error) from None
        if hook.until and not compile_selector(hook.until, "until")(document):
            shown = error_message([document])[1:-1]
            raise _AttemptFailed(self._redact(f"`until` does not hold for {shown}"))
        return document

    async def _run_command(self, hook: Hook) -> Any:
        folder = self._configuration.folder
        values = call_values(self._configuration)
        arguments = tuple(fill_text(argument, values) for argument in hook.command)
        await self._stop_server(arguments)  # starting a server again restarts it
        # A file, not a pipe: a server that the command leaves behind would hold a pipe open.
        output = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            process = processes.start(
                (processes.find(arguments[0], folder), *arguments[1:]),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        except (OSError, ValueError) as error:
            output.close()
            raise _AttemptFailed(self._redact(f"cannot run {arguments[0]}: {error}")) from None
        if hook.background:
            self._servers[arguments] = process, output
            return None
        with output:
            try:
                code = await processes.wait(process, hook.timeout)
            finally:
                await processes.stop(process)
            if code is None:
                program = Path(arguments[0]).name
                raise _AttemptFailed(f"{program} did not finish within {hook.timeout:g} s")
            if code:
                raise _AttemptFailed(self._exit(arguments, code, output))
            return _last_json(_tail(output, _MOST_OUTPUT)) if hook.measure else None

    async def _stop_server(self, arguments: tuple[str, ...]) -> None:
        if arguments in self._servers:
            process, output = self._servers.pop(arguments)
            with output:
                await processes.stop(process)

    def _dead_server(self) -> str | None:
        for arguments, (process, output) in self._servers.items():
            if code := process.poll():
                return self._exit(arguments, code, output)
        return None

    def _exit(self, arguments: tuple[str, ...], code: int, output: IO[bytes]) -> str:
        """Names only the program, as its arguments may hold a credential."""
        lines = _tail(output, 4 * MAX_DETAIL).strip().splitlines()
        last_words = self._redact(" ".join(lines[-3:]))
        return f"{Path(arguments[0]).name} exited with code {code}. {last_words}".strip()


def _tail(output: IO[bytes], size: int) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - size))
    return output.read().decode(errors="replace")


def _last_json(text: str) -> Any:
    """The last object or list that begins a line, as a program may print its progress too."""
    document, end = None, 0
    for start in re.finditer(r"^[ \t]*(?=[{\[])", text, re.MULTILINE):
        if start.end() >= end:
            with suppress(ValueError, RecursionError):
                document, end = json.JSONDecoder().raw_decode(text, start.end())
    return document


def _measures(key: str, hook: Hook, document: Any) -> dict[str, float]:
    if hook.measure and document is None:
        raise TargetUnavailable(
            f'{key}: `measure` needs JSON, such as {{"size": 12}}, but got none.'
        )
    found = {
        name: as_number(compile_selector(selector, "measure")(document))
        for name, selector in hook.measure.items()
    }
    return {name: number for name, number in found.items() if number is not None}
