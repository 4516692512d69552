"""JMESPath selectors, compiled to plain functions because they run on every streamed event."""

from collections.abc import Callable
from typing import Any, cast

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from bench.errors import BadSetting, suggest

Selector = Callable[[Any], Any]
SyntaxNode = dict[str, Any]
KeyPath = tuple[str | int, ...]

_INTERPRETER: Any = TreeInterpreter()
_KEEP_NULL = ("field", "multi_select_dict", "multi_select_list")
_FUNCTIONS: dict[str, Any] = cast(Any, Functions).FUNCTION_TABLE


def parse(expression: str, key: str) -> SyntaxNode:
    try:
        tree = cast(SyntaxNode, jmespath.compile(expression).parsed)
        _check_nodes(tree, key)
    except (JMESPathError, RecursionError) as error:
        raise BadSetting(
            key,
            f"{expression[:200]!r} is not valid JMESPath. Write a path such as "
            "choices[0].message.content; put text in 'single quotes', numbers in `backticks`, "
            'and a name with a hyphen or non-ASCII letters in "double quotes".',
        ) from error
    return tree


def compile_selector(expression: str, key: str) -> Selector:
    """Gives what jmespath.search gives, but None where a function gets the wrong type."""
    return _compile_safely(parse(expression, key))


def _compile_safely(tree: SyntaxNode) -> Selector:
    select = _compile(tree)
    if not any(node["type"] in ("function_expression", "comparator") for node in _walk(tree)):
        return select

    def select_or_none(value: Any) -> Any:
        try:
            return select(value)
        except (ValueError, TypeError, OverflowError):
            return None

    return select_or_none


def compile_list_selector(expression: str, key: str, keep_ranks: bool = False) -> Selector:
    """As compile_selector, but None for `docs[].text` when there are docs and none has a text.

    An empty list would claim that nothing was retrieved. With `keep_ranks`, a doc that lacks the
    field gives an empty text, where JMESPath would drop it and move the others up.
    """
    base = parse(expression, key)
    select = _compile_safely(_keeping_ranks(base) if keep_ranks else base)
    if base["type"] != "projection":
        return select
    while base["type"] in ("projection", "flatten"):
        base = base["children"][0]
    if (path := plain_path(base)) is None:
        return select
    members = _follow(path)

    def select_list(value: Any) -> Any:
        found = select(value)
        return None if found == [] and members(value) else found

    return select_list


def _keeping_ranks(node: SyntaxNode) -> SyntaxNode:
    """Rewrites each `docs[].id` as `docs[].id && docs[].(id || '')`."""
    children = node["children"]
    if node["type"] not in ("projection", "filter_projection"):
        inner = [_keeping_ranks(child) if type(child) is dict else child for child in children]
        return node | {"children": inner}
    blank = {"type": "literal", "value": "", "children": []}
    or_blank = {"type": "or_expression", "children": [children[1], blank]}
    padded = node | {"children": [children[0], or_blank, *children[2:]]}
    return {"type": "and_expression", "children": [node, padded]}


def paths_needed(node: SyntaxNode) -> set[KeyPath] | None:
    """Paths of which one must hold a value for the result to be more than null or false.

    None when that cannot be told.
    """
    if (path := plain_path(node)) is not None:
        return {path} if path else None
    children = node["children"]
    match node["type"]:
        case "literal" if node["value"] is None:
            return set()
        case "or_expression":
            left, right = map(paths_needed, children)
            return None if left is None or right is None else left | right
        case "and_expression" | "projection" | "filter_projection" | "flatten":
            return paths_needed(children[0])
        case "comparator" if node["value"] == "eq" and children[1]["type"] == "literal":
            return paths_needed(children[0]) if children[1]["value"] else None
        case "subexpression" if all(child["type"] in _KEEP_NULL for child in children[1:]):
            return paths_needed(children[0]) if plain_path(children[0]) else None
    return None


class SelectorIndex:
    """Tells, in one walk over a value, which of many selectors can find something in it.

    A stream has a dozen selectors, and most of its events concern only one.
    """

    def __init__(self) -> None:
        self._always = 0
        self._tree: dict[str | int, list[Any]] = {}  # step -> [selectors' bits, the tree below]

    def add(self, bit: int, node: SyntaxNode) -> None:
        if (paths := paths_needed(node)) is None:
            self._always |= bit
        for path in paths or ():
            branch: list[Any] = [0, self._tree]
            for step in path:
                branch = branch[1].setdefault(step, [0, {}])
            branch[0] |= bit

    def bits(self, value: Any) -> int:
        return self._always | _matching_bits(self._tree, value)


def _matching_bits(tree: dict[str | int, list[Any]], value: Any) -> int:
    bits = 0
    if type(value) is dict:
        for key in value:
            if key in tree and (inner := value[key]) is not None:
                own, below = tree[key]
                bits |= (own | _matching_bits(below, inner)) if below else own
    elif type(value) is list:
        for step, (own, below) in tree.items():
            if type(step) is int and -len(value) <= step < len(value):
                bits |= own | _matching_bits(below, value[step])
    return bits


def text_test(node: SyntaxNode) -> tuple[KeyPath, str] | None:
    """The path and the text of a selector like `data.type == 'end'`; None for any other."""
    if node["type"] == "comparator" and node["value"] == "eq" and _is_text(node["children"][1]):
        path = plain_path(node["children"][0])
        return None if path is None else (path, node["children"][1]["value"])
    return None


def truthy(value: Any) -> bool:
    """By JMESPath's rule, under which zero is true."""
    return bool(value) or type(value) is int or type(value) is float


def _walk(node: SyntaxNode) -> list[SyntaxNode]:
    children = (child for child in node["children"] if isinstance(child, dict))
    return [node, *(below for child in children for below in _walk(child))]


def _check_nodes(tree: SyntaxNode, key: str) -> None:
    for node in _walk(tree):
        if node["type"] == "slice" and node["children"][2] == 0:
            raise BadSetting(key, "a slice cannot have a step of 0.")
        if node["type"] != "function_expression":
            continue
        name, given = node["value"], len(node["children"])
        if name not in _FUNCTIONS:
            raise BadSetting(key, f"JMESPath has no {name}(). {suggest(name, _FUNCTIONS)}")
        wanted = _FUNCTIONS[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise BadSetting(key, f"{name}() takes {len(wanted)} arguments, not {given}.")


def plain_path(node: SyntaxNode) -> KeyPath | None:
    """The keys and indexes of a plain path; None for anything else."""
    if node["type"] in ("field", "index"):
        return (node["value"],)
    if node["type"] in ("identity", "current"):
        return ()
    if node["type"] not in ("subexpression", "index_expression", "pipe"):
        return None
    steps: KeyPath = ()
    for child in node["children"]:
        if (more := plain_path(child)) is None:
            return None
        steps += more
    return steps


def _follow(path: KeyPath) -> Selector:
    def follow(value: Any) -> Any:
        for step in path:
            if type(value) is dict:
                value = value.get(step)
            elif type(value) is list and type(step) is int and -len(value) <= step < len(value):
                value = value[step]
            else:
                return None
        return value

    return follow


def _flatten(value: Any) -> list[Any] | None:
    if type(value) is not list:
        return None
    return [each for member in value for each in (member if type(member) is list else (member,))]


def _project(members: Any, select: Selector) -> list[Any] | None:
    if type(members) is not list:
        return None
    return [found for member in members if (found := select(member)) is not None]


def _compile(node: SyntaxNode) -> Selector:
    if (path := plain_path(node)) is not None:
        return _follow(path)
    children = node["children"]
    match node["type"], len(children):
        case "literal", _:
            literal = node["value"]
            return lambda value: literal
        case "flatten", 1:
            left = _compile(children[0])
            return lambda value: _flatten(left(value))
        case "projection", 2:
            left, right = map(_compile, children)
            return lambda value: _project(left(value), right)
        case "or_expression", 2:
            left, right = map(_compile, children)
            return lambda value: found if truthy(found := left(value)) else right(value)
        case "and_expression", 2:
            left, right = map(_compile, children)
            return lambda value: right(value) if truthy(found := left(value)) else found
        case "not_expression", 1:
            left = _compile(children[0])
            return lambda value: not truthy(left(value))
        case "comparator", 2 if node["value"] == "eq" and _is_text(children[1]):
            left, text = _compile(children[0]), children[1]["value"]
            return lambda value: left(value) == text
    return lambda value: _INTERPRETER.visit(node, value)


def _is_text(node: SyntaxNode) -> bool:
    return node["type"] == "literal" and type(node["value"]) is str
