"""Faults that end a command with a message and an exit code instead of a traceback."""

import difflib
from collections.abc import Iterable
from enum import IntEnum
from os import PathLike


class ExitCode(IntEnum):
    """Where several apply, the highest wins."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INVALID = 3
    FAULT = 4
    INTERRUPTED = 130


class GoldbenchError(Exception):
    """Our own fault, or the machine's."""

    exit_code: int = ExitCode.FAULT


class BadInput(GoldbenchError):
    """Something that the user gave is wrong. The message says what to do about it."""

    exit_code = ExitCode.BAD_INPUT

    def __init__(
        self, message: str, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = "" if file is None else f"{file}: " if line is None else f"{file}:{line}: "
        super().__init__(place + message)


class BadSetting(BadInput):
    """A wrong scenario value, found away from the file. Its key leads back to the line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


class MissingExtra(BadInput):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f"In a clone of goldbench, run: pip install '.[{extra}]'"
        )


class TargetUnavailable(GoldbenchError):
    """The service cannot be reached, started or reset, so nothing valid can be measured."""

    exit_code = ExitCode.INVALID


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid spelling, or else the choices."""
    known = list(choices)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(known)}."


def describe_error(error: BaseException) -> str:
    """For an exception in a user's own code."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")
