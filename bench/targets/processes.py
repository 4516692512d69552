"""Child processes that are out of the terminal's Ctrl-C, and that end when told to."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

STOP_PATIENCE = 10.0  # seconds between asking a process to stop and killing it
_NICENESS = 10  # a tenth of a contested core; with less, a busy machine would never run it

Process = subprocess.Popen[bytes]


def available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def find(program: str, folder: str) -> str:
    """A bare name is looked for on PATH first; anything else is relative to `folder`."""
    on_path = None if os.path.dirname(program) else shutil.which(program)
    return on_path or os.path.join(folder, program)


def start(arguments: Sequence[str], **options: Any) -> Process:
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(arguments, start_new_session=True, **options)


def start_server(
    module: str, *, low_priority: bool = False, env: Mapping[str, str] = {}
) -> Process:
    """A fresh interpreter that calls the module's `serve()`, with pipes for its input and output.

    Unlike multiprocessing's, it never imports the caller's script, which so needs no `__main__`
    guard. It stays in our session, since Linux may weigh priorities only within one.
    """
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS if low_priority else 0
    elif low_priority:
        program = f"import os; os.nice({_NICENESS}); {program}"
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | dict(env),
        process_group=0,
        creationflags=flags,
    )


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
