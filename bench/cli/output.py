"""Printing that a user's or a model's text cannot turn into commands to the terminal."""

import sys

from bench.report.plain import harmless


def say(text: str) -> None:
    print(harmless(text), flush=True)


def note(text: str) -> None:
    """Progress and advice, which go to stderr so that results can be piped."""
    print(harmless(text), file=sys.stderr, flush=True)
