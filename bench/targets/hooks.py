"""A target's setup, readiness and teardown steps."""

import asyncio
import os
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from bench.errors import TargetUnavailable
from bench.scenario.schema import Configuration
from bench.scenario.target import Call, Hook
from bench.targets import processes
from bench.targets.auth import SignIn, SignInRefused
from bench.targets.errors import MAX_DETAIL, error_message, redactor
from bench.targets.http.calls import call_values, send_call, sends_token
from bench.targets.parse.selectors import compile_selector
from bench.targets.templates import fill_text, names_in

POLL_EVERY = 0.1  # seconds


class Hooks:
    def __init__(self, configuration: Configuration, sign_in: SignIn | None) -> None:
        self._sign_in = sign_in
        self._configuration = configuration
        self._redact = redactor(configuration.scenario.target)
        self._servers: dict[tuple[str, ...], tuple[processes.Process, IO[bytes]]] = {}

    async def set_up(self) -> None:
        target = self._configuration.scenario.target
        for number, hook in enumerate(target.setup):
            await self._run(f"target.setup.{number}", hook)
        if target.ready_hook:
            await self._run("target.ready", target.ready_hook, poll=True)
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

    async def _run(self, key: str, hook: Hook, poll: bool = False) -> None:
        poll = poll or hook.poll or hook.until is not None
        last = "No answer."
        try:
            async with asyncio.timeout(hook.timeout if poll else None):
                while failure := await self._attempt(hook, poll):
                    last, dead = failure, self._dead_server()
                    if dead or not poll:
                        raise TargetUnavailable(f"{key}: {dead or failure}")
                    await asyncio.sleep(POLL_EVERY)
        except TimeoutError:
            raise TargetUnavailable(f"{key}: not ready after {hook.timeout:g} s. {last}") from None

    async def _attempt(self, hook: Hook, poll: bool) -> str | None:
        """Returns why it failed, if it did."""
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
            return str(error)
        if hook.until and not compile_selector(hook.until, "until")(document):
            return self._redact(f"`until` does not hold for {error_message([document])[1:-1]}")
        return None

    async def _run_command(self, hook: Hook) -> str | None:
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
            return self._redact(f"cannot run {arguments[0]}: {error}")
        if hook.background:
            self._servers[arguments] = process, output
            return None
        with output:
            try:
                code = await processes.wait(process, hook.timeout)
            finally:
                await processes.stop(process)
            if code is None:
                return f"{Path(arguments[0]).name} did not finish within {hook.timeout:g} s"
            return self._exit(arguments, code, output) if code else None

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
        output.seek(max(0, output.seek(0, os.SEEK_END) - 4 * MAX_DETAIL))
        lines = output.read().decode(errors="replace").strip().splitlines()
        last_words = self._redact(" ".join(lines[-3:]))
        return f"{Path(arguments[0]).name} exited with code {code}. {last_words}".strip()
