"""Child processes that are out of the terminal's Ctrl-C, and that end when told to."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

STOP_PATIENCE = 10.0  # seconds between asking a process to stop and killing it

Process = subprocess.Popen[bytes]


def find(program: str, folder: str) -> str:
    """A bare name is looked for on PATH first; anything else is relative to `folder`."""
    on_path = None if os.path.dirname(program) else shutil.which(program)
    return on_path or os.path.join(folder, program)


def start(arguments: Sequence[str], **options: Any) -> Process:
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(arguments, start_new_session=True, **options)


async def wait(process: Process, timeout: float) -> int | None:
    """Its exit code, or None if it is still running."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while process.poll() is None:
                await asyncio.sleep(0.01)
    return process.returncode


async def stop(process: Process) -> None:
    """Ends it, and whatever it has started in turn."""
    try:
        _signal(process, kill=False)
        await wait(process, STOP_PATIENCE)
    finally:
        _signal(process, kill=True)
        process.wait()


def _signal(process: Process, kill: bool) -> None:
    if process.poll() is not None:
        return  # its id may be another's by now
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if kill else signal.SIGTERM)
