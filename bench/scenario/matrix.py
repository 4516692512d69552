"""`matrix` and `--set`: values put at dotted keys."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bench.errors import BadInput
from bench.files.yaml_tree import Node, Place, parse_yaml
from bench.scenario.schema import OTHER_SPELLINGS, SHORT_FORMS

MAX_CONFIGURATIONS = 256
_WHOLE_RUN = {"name", "require", "budget", "language", "matrix"}

MatrixRow = dict[str, Node]


def put(root: Node, dotted: str, value: Node) -> Node:
    """Short forms are spelt out, so that `cache: warm` can take a `cache.probe` later."""
    dotted = OTHER_SPELLINGS.get(dotted.lower(), dotted)
    inner = SHORT_FORMS.get(dotted.lower())
    if inner and not isinstance(value.value, dict | None):
        return root.put([dotted, inner], value)
    # A tolerance's key is a metric's name, which has dots of its own.
    return root.put(dotted.split(".", 1 if dotted.startswith("tolerances.") else -1), value)


def spell_out(root: Node) -> Node:
    for other, usual in OTHER_SPELLINGS.items():
        if node := root.child(other):
            if root.child(usual):
                raise BadInput(f"'{other}' and '{usual}' are one key. Keep one.", *node.place)
            root = _without(root, other).put([usual], node)
    for key in SHORT_FORMS:
        if (short := root.child(key)) and not isinstance(short.value, dict | None):
            root = put(root.put([key], Node({}, short.place)), key, short)
    return root


def override(root: Node, overrides: Sequence[str]) -> tuple[Node, list[MatrixRow]]:
    """The scenario without its matrix, and the matrix's rows, after each KEY=VALUE."""
    matrix = root.child("matrix") or Node(None, root.place)
    axes = _flatten(matrix)
    pinned: MatrixRow = {}
    for text in overrides:
        key, equals, typed = (part.strip() for part in text.partition("="))
        if not (equals and key):
            raise BadInput("write KEY=VALUE, such as load.concurrency=8.", "--set")
        value = _parse_value(typed, f"--set {key}")
        if key == "matrix":
            axes = _flatten(value)
        elif key.startswith("matrix."):
            axes[key.removeprefix("matrix.")] = value
        else:
            root = put(root, key, value)
            pinned.pop(key, None)  # the order is kept, so that the last --set wins
            pinned[key] = value
    return _without(root, "matrix"), _rows(axes, pinned, matrix.place)


def _without(root: Node, dropped: str) -> Node:
    assert isinstance(root.value, dict)
    return replace(root, value={k: node for k, node in root.value.items() if k.lower() != dropped})


def _parse_value(typed: str, source: str) -> Node:
    if typed.startswith(("[", "{", '"', "'")) and not typed.startswith("{{"):
        return parse_yaml(typed, source, numbered=False)
    if not typed or typed.lstrip("-").replace(".", "").isalnum():
        return parse_yaml(typed, source, numbered=False)
    return Node(typed, Place(source, None), typed)  # the shell has already taken its quotes off


def _full(dotted: str) -> str:
    """The key that a short form stands for, as `cache` does for `cache.mode`."""
    key = dotted.lower()
    return f"{key}.{SHORT_FORMS[key]}" if key in SHORT_FORMS else key


def _flatten(section: Node, prefix: str = "") -> MatrixRow:
    """`load: {rate: [1, 2]}` means `load.rate: [1, 2]`."""
    if not isinstance(section.value, dict | None):
        raise BadInput("matrix: expected lines such as 'load.concurrency: [1, 8]'.", *section.place)
    flat: MatrixRow = {}
    for key, node in (section.value or {}).items():
        nested = isinstance(node.value, dict)
        flat |= _flatten(node, f"{prefix}{key}.") if nested else {prefix + key: node}
    return flat


def _rows(axes: MatrixRow, pinned: MatrixRow, place: Place) -> list[MatrixRow]:
    """Every combination of the axes, then the rows of `include`. `pinned` is what --set fixed."""

    def free(row: MatrixRow) -> MatrixRow:
        """The row's keys that are not pinned, once it is checked."""
        for key, node in row.items():
            if key.split(".")[0].lower() in _WHOLE_RUN:
                raise BadInput(f"matrix: '{key}' holds for the whole run.", *node.place)
            if node.value == []:
                raise BadInput(f"matrix: '{key}' lists no values.", *node.place)
        return {key: node for key, node in row.items() if _full(key) not in map(_full, pinned)}

    def with_pins(row: MatrixRow) -> MatrixRow:
        """A section that the matrix replaces whole still takes what --set put inside it."""
        row = dict(row)
        for key, (pin, value) in product(list(row), pinned.items()):
            if isinstance(row[key].value, dict) and pin.lower().startswith(f"{key.lower()}."):
                row[key] = row[key].put(pin[len(key) + 1 :].split("."), value)
        return row

    def listed(node: Node) -> list[Node]:
        return node.value if isinstance(node.value, list) else [node]

    include = next((axes.pop(key) for key in list(axes) if key.lower() == "include"), None)
    included = [free(_flatten(row)) for row in listed(include)] if include else []
    choices = {key: listed(node) for key, node in free(axes).items()}
    size = len(included)
    if choices:
        size += math.prod(map(len, choices.values()))
    if size > MAX_CONFIGURATIONS:
        raise BadInput(
            f"matrix: {size:,} configurations is over the limit of {MAX_CONFIGURATIONS}. "
            "Split it into several scenarios.",
            *place,
        )
    combined = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    if included and not axes:
        combined = []  # the product of no axes is one empty row
    rows = map(with_pins, combined + included)
    # Pinning a key with --set can make two rows the same.
    distinct = {repr(sorted((k, repr(n.plain())) for k, n in row.items())): row for row in rows}
    return list(distinct.values())
