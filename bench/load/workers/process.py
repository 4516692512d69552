"""A worker in a process of its own, and the pipes to it.

It is a fresh interpreter that runs this module. Unlike multiprocessing's, it never imports the
caller's script, so that script needs no `__main__` guard.
"""

import asyncio
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Literal, NamedTuple

from bench.errors import GoldbenchError
from bench.load.eventloop import run_async, task_group
from bench.load.limits import allow_connections
from bench.load.plan import TrialPlan
from bench.load.profile import LoadStep, Shard
from bench.load.recorder import Recorder, WorkerUpdate
from bench.load.sender import Sender
from bench.load.workers.worker import Worker
from bench.scenario.auth import Token
from bench.targets.connect import connect


class Job(NamedTuple):
    """All that a worker needs, so that it reads no file."""

    plan: TrialPlan
    shard: Shard
    origin: float  # on the worker's own clock


Command = Job | LoadStep | Token | Literal["close"]
Message = WorkerUpdate | Literal["ready"]

HEADER = 8  # bytes that give a message's length
GRACE = 2.0  # seconds for a worker to hand in its last records and close its target
MAX_SILENCE = 10  # seconds, after which a worker is taken for frozen
MAX_STARTING_SILENCE = 60  # importing a large library can stop every thread


class WorkerLost(GoldbenchError):
    pass


def _framed(message: object) -> bytes:
    body = pickle.dumps(message)
    return len(body).to_bytes(HEADER) + body


class ProcessLink:
    """The parent's end. The worker exits when it is closed, and so when the parent dies."""

    offset: float | None = None  # every process of one machine reads the same clock

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._commands, self._messages = process, process.stdin, process.stdout
        self._max_silence = MAX_STARTING_SILENCE

    @classmethod
    async def start(cls) -> "ProcessLink":
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-c",
            f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()",
            *map(str, sys.path),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the workers
            limit=1 << 20,
        )
        return cls(process)

    async def send(self, command: Command) -> None:
        if not self._commands.is_closing():
            self._commands.write(_framed(command))

    async def receive(self) -> list[Message]:
        reading = asyncio.create_task(self._read())
        try:
            # A second at a time, so that a pause of this process is not blamed on the worker.
            for _second in range(self._max_silence):
                await asyncio.wait([reading], timeout=1)
                if reading.done():
                    return reading.result()
        finally:
            reading.cancel()
        with suppress(ProcessLookupError):
            self._process.kill()
        raise WorkerLost(f"its process was silent for {self._max_silence} s")

    async def _read(self) -> list[Message]:
        try:
            size = int.from_bytes(await self._messages.readexactly(HEADER))
            message: Message | WorkerLost | None = pickle.loads(
                await self._messages.readexactly(size)
            )
        except (asyncio.IncompleteReadError, ConnectionError):
            code = await self._process.wait()
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            raise WorkerLost(f"its process {how}") from None
        if isinstance(message, WorkerLost):
            raise message
        if message is None:  # a heartbeat
            return []
        self._max_silence = MAX_SILENCE
        return [message]

    async def close(self) -> None:
        self._commands.close()
        try:
            await asyncio.wait_for(self._process.wait(), GRACE + 1)
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._process.kill()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the workers too
    # The pipes move aside, so that a Python target may print and read as it likes.
    commands, messages = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    allow_connections()
    # Threads do the blocking I/O, so a slow parent never delays a stamp.
    outbox: SimpleQueue[bytes] = SimpleQueue()
    writer = threading.Thread(target=_write_messages, args=(outbox, messages), daemon=True)
    writer.start()
    try:
        run_async(_serve(commands, outbox))
    except asyncio.CancelledError:
        pass
    except Exception as fault:
        if not isinstance(fault, GoldbenchError):
            traceback.print_exc()
        outbox.put(_framed(WorkerLost(str(fault) or type(fault).__name__)))
    outbox.put(b"")
    writer.join()
    sys.stdout.flush()
    os._exit(0)  # a Python target's threads must not keep it alive


def _write_messages(outbox: SimpleQueue[bytes], messages: IO[bytes]) -> None:
    with suppress(OSError):
        while True:
            try:
                message = outbox.get(timeout=1)
            except Empty:
                message = _framed(None)  # a heartbeat
            if not message:
                return
            messages.write(message)
            messages.flush()


async def _serve(commands: IO[bytes], outbox: SimpleQueue[bytes]) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    inbox: asyncio.Queue[Command] = asyncio.Queue()

    def read_commands() -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError, RuntimeError):
            try:
                while header := commands.read(HEADER):
                    command = pickle.loads(commands.read(int.from_bytes(header)))
                    loop.call_soon_threadsafe(inbox.put_nowait, command)
            finally:
                loop.call_soon_threadsafe(task.cancel)
        threading.Event().wait(GRACE)
        os._exit(1)

    threading.Thread(target=read_commands, daemon=True).start()
    job = await inbox.get()
    assert isinstance(job, Job)
    recorder = Recorder(job.shard.worker, job.origin, lambda update: outbox.put(_framed(update)))
    async with connect(job.plan.configuration) as target, task_group() as group:
        sender = Sender(target, recorder, job.plan.scenario.prices)
        worker = Worker(job.plan, job.shard, sender)
        outbox.put(_framed("ready"))
        while True:
            command = await inbox.get()
            if isinstance(command, LoadStep):
                group.create_task(worker.run(command))
                await asyncio.sleep(0)  # lets it open the sender before a command closes it
            elif isinstance(command, Token):
                worker.use_token(command)
            else:
                sender.close()
