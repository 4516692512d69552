"""Which of a conversation's values a function gets, going by the names of its parameters."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from bench.errors import BadSetting


def asked_for(function: Callable[..., Any], offered: Iterable[str], skip: int) -> dict[str, bool]:
    """Its parameters of those names after the first `skip`, and whether each is required.

    One whose default holds something is the function's own, such as an HTTP session.
    """
    try:
        parameters = list(inspect.signature(function).parameters.values())[skip:]
    except ValueError:  # a function written in C may have no signature
        return {}
    return {
        each.name: each.default is each.empty
        for each in parameters
        if each.name in offered and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if each.default is each.empty or _is_empty(each.default)
    }


def check_call(
    key: str, function: Callable[..., Any], how: str, arguments: int, keywords: Iterable[str]
) -> None:
    try:
        inspect.signature(function).bind(*[None] * arguments, **dict.fromkeys(keywords))
    except TypeError as error:
        raise BadSetting(key, f"is called with {how}, and cannot be: {error}.") from None
    except ValueError:
        pass  # there is no signature to check


def _is_empty(default: Any) -> bool:
    return default is None or (type(default) in (str, list, tuple) and not default)
