"""The user's own function that a setting names as `module:name`."""

import importlib
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from bench.errors import BadSetting, describe_error


def load_function(key: str, spec: str, folder: str) -> Callable[..., Any]:
    """`key` is the setting that holds `spec`. Modules are looked for in `folder` first."""
    module, _, name = spec.partition(":")
    if not module or not name:
        raise BadSetting(key, "write it as module:name, for a function in module.py.")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        imported = importlib.import_module(module.removesuffix(".py").replace("/", "."))
        found = attrgetter(name)(imported)
    except (Exception, SystemExit) as error:
        why = describe_error(error)
        raise BadSetting(key, f"cannot import it from {folder}: {why}") from None
    if not callable(found):
        raise BadSetting(key, f"{name} is a {type(found).__name__}, not a function.")
    function: Callable[..., Any] = found
    return function
