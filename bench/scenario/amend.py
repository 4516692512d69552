"""`report --set`: changes to a stored scenario that need no new load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from bench.errors import BadInput
from bench.files.yaml_tree import parse_yaml
from bench.scenario.convert import Converter
from bench.scenario.matrix import override
from bench.scenario.schema import OTHER_SPELLINGS, Configuration, Scenario
from bench.scenario.secrets import Secrets

AMENDABLE = ("scoring", "golden", "slo", "good", "prices", "optimise", "language")


def amended_keys(overrides: Sequence[str]) -> set[str]:
    """The top-level keys that KEY=VALUE texts change."""
    keys = {text.partition("=")[0].partition(".")[0].strip().lower() for text in overrides}
    keys = {OTHER_SPELLINGS.get(key, key) for key in keys}
    if refused := keys - set(AMENDABLE):
        raise BadInput(
            f"a stored run cannot change '{min(refused)}'. Without new load, these can change: "
            f"{', '.join(AMENDABLE)}.",
            "--set",
        )
    return keys


def amend(stored: Configuration, overrides: Sequence[str]) -> tuple[Configuration, Configuration]:
    """The changed configuration twice: with the new secrets, and fit to be stored."""
    keys = amended_keys(overrides)
    before = {key: getattr(stored.scenario, key, None) for key in keys}
    tree = parse_yaml(msgspec.json.encode(before).decode(), "--set", numbered=False)
    tree, _ = override(tree, overrides)
    schema = inspect.type_info(Scenario)
    assert isinstance(schema, inspect.StructType)

    def convert(converter: Converter) -> Configuration:
        changes: dict[str, Any] = {}
        for field in schema.fields:
            if field.name in keys and (node := tree.child(field.name)):
                if node.value is None and not field.required:
                    changes[field.name] = field.default
                else:
                    changes[field.name] = converter.convert(node, field.type, (field.name,))
        return replace(stored, scenario=replace(stored.scenario, **changes))

    folder = Path(stored.folder)
    revealed = convert(Converter(folder, lambda keys, typed, expanded: expanded))
    return revealed, convert(Converter(folder, Secrets().conceal))
