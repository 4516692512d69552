"""The API of the package `bench`, under the project's own name."""

from bench import *  # noqa: F403
from bench import __all__ as __all__
