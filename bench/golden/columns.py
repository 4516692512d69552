"""Which of a file's columns is which field of an item."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from bench.errors import BadInput, suggest
from bench.files.rows import MAX_COLUMNS

# Missing one of these would let a column of old replies, such as `response`, pass for the answers.
_EXPECTED = " ".join(
    f"{right}_{reply}"
    for rights, replies in (
        (
            "expected reference gold golden correct ground_truth ideal true target desired",
            "answer response reply output result",
        ),
        ("标准 標準 参考 參考 期望 期待 预期 預期 正确 正確", "答案 回答 回复 回覆 答复 输出 结果"),
    )
    for right, reply in product(rights.split(), replies.split())
)
# For each field, the names that it goes by, strongest claim first. Its own name outranks them all.
NAMES: dict[str, tuple[str, ...]] = {
    "query": (
        "question q input user_input input_question input_query query_text question_text "
        "user_query user_question queries 问题 問題 提问 用户问题 测试问题 标准问题 标准问 "
        "查询 题目 问题或相关句子",
        "prompt instruction 输入 问",
        "messages",
    ),
    "expected_answer": (
        f"ground_truth truth reference expected ideal {_EXPECTED}",
        "answer a output_answer 答案",
        "response output output_text output_output target 回答 答 段落",
    ),
    "id": ("qid query_id question_id", "编号"),
    "query_type": (
        "question_type 问题类型",
        "evolution_type synthesizer_name",
        "type 类型",
        "category 类别 分类",
    ),
    "source": (
        "gold source_id reference_context_ids gold_id relevant_doc relevant_id 来源 出处",
        "doc_id chunk_id",
        "source_file filepath",
    ),
    "key_points": ("要点 关键点",),
    "paraphrases": ("相似问 相似问题 相似问法",),
    "expected_tools": ("expected_tool_calls reference_tool_calls 期望工具 预期工具",),
    "near_misses": (),
    "updated_answer": (),
    "vector": ("query_vector embedding",),
    "neighbours": ("neighbors",),
    "drafted_by": (),
}
# A slip in one of these names would change the scores and show nowhere else.
_GUARDED = {
    "expected_answer": "expected_answer",
    "expected_output": "expected_answer",
    "ground_truth": "expected_answer",
    "reference_answer": "expected_answer",
    "reference": "expected_answer",
    "answer": "expected_answer",
    "question": "query",
} | {field: field for field in NAMES if field not in ("id", "expected_tools")}


def _key(name: str) -> str:
    """A name without its case, spacing, punctuation, plural or remark in brackets."""
    name = re.sub(r"(?<=\w)\s*\([^()]*\)\W*$", "", unicodedata.normalize("NFKC", name))
    key = re.sub(r"[\W_]", "", name.casefold())
    return key.removesuffix("s") if len(key) > 3 else key


_CLAIMS = {
    _key(name): (field, rank)
    for field, ranks in NAMES.items()
    for rank, names in reversed(list(enumerate((field, *ranks))))  # the strongest claim stays
    for name in names.split()
}


# Yes-or-no columns, and whether a yes means that the service must refuse.
_FLAGS = {
    _key(name): refuse
    for refuse, names in (
        (True, "should_refuse must_refuse unanswerable is_unanswerable is_impossible"),
        (True, "应拒答 是否应拒答 是否需要拒答"),
        (False, "answerable is_answerable should_answer 可回答 是否可回答"),
    )
    for name in names.split()
}
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "是"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "否"), False
)


@lru_cache(maxsize=1024)
def claim(name: str) -> tuple[str, int] | None:
    """The field that a column's name stands for, and the rank of its claim: 0 is the strongest."""
    # promptfoo's `__expected` holds an assertion, not an answer.
    return None if name.startswith("__") or len(name) > 100 else _CLAIMS.get(_key(name))


@lru_cache(maxsize=1024)
def _flag_sense(name: str) -> bool | None:
    return _FLAGS.get(_key(name)) if len(name) <= 100 else None


def marks_refusal(name: str, value: Any) -> bool | None:
    """What a yes-or-no column, such as `answerable`, says. None for any other column or value."""
    if (sense := _flag_sense(name)) is None:
        return None
    said = _YES_OR_NO.get(str(value).casefold())
    return None if said is None else said == sense


def is_query(name: str, given: Mapping[str, str]) -> bool:
    if "query" in given:
        return _key(name) == _key(given["query"])
    return (claim(name) or ("",))[0] == "query"


def likeness(cell: str, given: Mapping[str, str]) -> int:
    """How strongly a cell marks its row as the header."""
    if is_query(cell, given):
        return 3
    if any(column and _key(cell) == _key(column) for column in given.values()):
        return 2
    return int(len(cell) > 1 and claim(cell) is not None)  # a lone "A" is more often an answer


@lru_cache(maxsize=1024)
def misspelt(name: str) -> str | None:
    """The field that an unknown name is one slip of the fingers away from."""
    if len(name) > 30 or name.startswith("__") or claim(name):
        return None
    key = _key(name)
    for known, field in _GUARDED.items():
        meant = _key(known)
        if abs(len(key) - len(meant)) > 1:
            continue
        swapped = sorted(key) == sorted(meant)
        if difflib.SequenceMatcher(None, key, meant).ratio() >= (0.75 if swapped else 0.88):
            return field
    return None


def how_to_map(field: str, column: str = "NAME") -> str:
    quote = "" if re.fullmatch(r"[\w.-]*", column) else '"'
    value = f"{quote}{column}{quote}"
    return (
        f"--column {field}={value} or, in a scenario, "
        f"golden: {{path: ..., columns: {{{field}: {value or repr('')}}}}}"
    )


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def choose_columns(rows: Sequence[Mapping[str, Any]], given: Mapping[str, str]) -> dict[str, str]:
    """Column -> field. Rows may differ in what they call a field, so long as none has it twice."""
    shapes: dict[str, set[int]] = {}  # for each name, the kinds of row that have it
    for number, shape in enumerate(dict.fromkeys(tuple(row) for row in rows)):
        for name in shape:
            shapes.setdefault(name, set()).add(number)
    if len(names := list(shapes)) > MAX_COLUMNS:
        raise BadInput(f"the items have over {MAX_COLUMNS:,} field names, which is the limit.")
    chosen = _given_columns(names, given)
    claims = [(found, name) for name in names if name not in chosen and (found := claim(name))]
    taken: dict[str, list[tuple[int, str]]] = {}
    for (field, rank), name in sorted(claims, key=lambda entry: entry[0]):
        if field in given or (rank and not _fits(field, name, rows)):
            continue
        rivals = [
            (other_rank, other)
            for other_rank, other in taken.setdefault(field, [])
            if not shapes[name].isdisjoint(shapes[other])
        ]
        if not rivals:
            taken[field].append((rank, name))
            chosen[name] = field
        elif rivals[0][0] == rank:
            _require_agreement(field, rivals[0][1], name, rows)
    return chosen


def _given_columns(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for field, column in given.items():
        if field not in NAMES:
            raise BadInput(
                f"a column mapping is FIELD=COLUMN, and {field!r} is no field. "
                + suggest(field, NAMES)
            )
        if not column:
            continue
        found = [column] if column in names else [n for n in names if _key(n) == _key(column)]
        if len(found) != 1:
            raise BadInput(f"no column is named {column!r}. The columns are {listed(names)}.")
        if chosen.setdefault(found[0], field) != field:
            raise BadInput(f"{column!r} is mapped to both {chosen[found[0]]} and {field}.")
    return chosen


def _fits(field: str, name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
    """A common word, such as `type`, may be a user's own field that holds something else."""
    return field in ("query", "expected_answer") or not any(
        isinstance(row.get(name), Mapping) for row in rows
    )


def _require_agreement(
    field: str, first: str, second: str, rows: Sequence[Mapping[str, Any]]
) -> None:
    if any(first in row and second in row and row[first] != row[second] for row in rows):
        raise BadInput(
            f"both {first!r} and {second!r} could be the {field}. "
            f"Say which: {how_to_map(field, first)}"
        )
