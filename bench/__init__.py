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
    from bench.api import compare, load_run, run, run_async, score
    from bench.features.compare.result import Comparison
    from bench.features.score_file import Scores
    from bench.runner.execute import Run
    from bench.store.summary import Summary
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use: the program and its workers import this package too.
        if name in __all__:
            return getattr(import_module("bench.api"), name)
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
