"""goldbench: is a RAG or LLM service still fast and still right under load?"""

from importlib import import_module
from typing import TYPE_CHECKING

from bench.errors import BadInput, GoldbenchError

__all__ = [
    "BadInput",
    "Comparison",
    "GoldbenchError",
    "Run",
    "Scores",
    "Summary",
    "compare",
    "load_run",
    "run",
    "run_async",
    "score",
]

if TYPE_CHECKING:
    from bench.analysis.comparison import Comparison
    from bench.analysis.summary import Summary
    from bench.api import compare, load_run, run, run_async, score
    from bench.jobs.run import Run
    from bench.jobs.score import Scores
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use: the program and its workers import this package too.
        if name in __all__:
            return getattr(import_module("bench.api"), name)
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
