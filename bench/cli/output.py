"""Printing that a user's or a model's text cannot turn into commands to the terminal."""

import sys

from bench.text.escape import escape_controls


def say(text: str) -> None:
    print(escape_controls(text), flush=True)


def note(text: str) -> None:
    """Progress and advice, which go to stderr so that results can be piped."""
    print(escape_controls(text), file=sys.stderr, flush=True)
