"""The demo service as a child process: it prints its port, and ends when its stdin closes."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path

import msgspec

from bench.demo.server import serve
from bench.errors import GoldbenchError
from bench.scenario.demo import DemoSettings


def _end_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 4096):
        pass
    os._exit(0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.demo", description=__doc__)
    parser.add_argument("--settings", default="{}", help="the target's params, as JSON")
    parser.add_argument("--corpus", type=Path)
    arguments = parser.parse_args()
    # Ctrl-C reaches the whole process group, and the parent may still have requests in flight.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        settings = msgspec.json.decode(arguments.settings, type=DemoSettings)
        serve(arguments.corpus, settings, 0, lambda port: print(f"listening on {port}", flush=True))
    except msgspec.DecodeError as error:
        print(f"wrong demo settings: {error}", file=sys.stderr)
        return 2
    except GoldbenchError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main())
