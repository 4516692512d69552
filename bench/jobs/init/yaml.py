"""Plain data as lines of a scenario. Text is always quoted, so it is never read as more."""

import io
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

_WORD = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


class Bare(str):
    """Written without quotes, so that a `${VARIABLE}` that holds a number is sent as one."""


def yaml_lines(data: dict[str, Any], prefix: str = "") -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_quoted(data), text)
    return "\n".join(prefix + line for line in text.getvalue().split("\n")[:-1])


def _quoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {_quoted(key): _quoted(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_quoted(each) for each in value]
    if not isinstance(value, str):
        return value
    bare = isinstance(value, Bare) or _WORD.fullmatch(value)  # ruamel quotes `true` and `null`
    return str(value) if bare else DoubleQuotedScalarString(value)
