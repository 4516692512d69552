"""Plain data as lines of a scenario. Text is always quoted, so it is never read as more."""

import io
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from bench.text.nested import map_texts

_WORD = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


class Bare(str):
    """Written without quotes, so that a `${VARIABLE}` that holds a number is sent as one."""


def yaml_lines(data: dict[str, Any], prefix: str = "") -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(map_texts(_quoted, data, keys=True), text)
    return "\n".join(prefix + line for line in text.getvalue().split("\n")[:-1])


def _quoted(value: str) -> str:
    bare = isinstance(value, Bare) or _WORD.fullmatch(value)  # ruamel quotes `true` and `null`
    return str(value) if bare else DoubleQuotedScalarString(value)
