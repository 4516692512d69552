"""Which of a file's columns is which field of an item."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from bench.errors import BadInput, suggest
from bench.files.rows import MAX_COLUMNS
from bench.golden.values import WrongValue, tools


def _joined(firsts: str, seconds: str) -> str:
    """Each of the first words with each of the second."""
    return " ".join(f"{a}_{b}" for a, b in product(firsts.split(), seconds.split()))


# Missing one of these would let a column of old replies, such as `response`, pass for the answers.
_EXPECTED = (
    _joined(
        "expected reference gold golden correct ground_truth ideal true target desired",
        "answer response reply output result",
    ),
    _joined(
        "标准 標準 参考 參考 期望 期待 预期 預期 正确 正確", "答案 回答 回复 回覆 答复 输出 结果"
    ),
)
_SOURCES = (
    _joined(
        "expected relevant gold golden ground_truth correct target supporting evidence source "
        "reference ref cited answer",
        "source source_id doc doc_id doc_name document document_id document_name file file_name "
        "page url link chunk chunk_id passage_id context_id article citation",
    ),
    _joined(
        "来源 來源 参考 相关 期望 预期 依据 引用 出处 所属 源", "文档 文檔 文件 页面 链接 资料"
    ),
    _joined("答案 参考 期望 预期 文档 知识", "来源 出处"),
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
        f"ground_truth truth reference expected ideal {' '.join(_EXPECTED)}",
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
        " ".join(_SOURCES),
        _joined("doc document", "page name title path url id source") + " 文档名 文档名称 文档id",
        "doc document file file_name citation 文档 文件名",
    ),
    "key_points": ("要点 关键点",),
    "paraphrases": ("相似问 相似问题 相似问法",),
    "near_misses": (),
    "updated_answer": (),
    "vector": ("query_vector embedding",),
    "neighbours": ("neighbors",),
    "drafted_by": (),
    "conversation": (
        _joined(
            "conversation conv dialog dialogue 会话 會話 对话 對話", "id no number 编号 序号 号"
        ),
        "dialog dialogue 会话 會話 对话 對話",
        "session session_id thread thread_id",
    ),
    "turn": (
        _joined("turn round", "id no number index idx") + " round 轮次 輪次 轮 轮数 回合 对话轮次",
    ),
    "expected_tools": (
        _joined("expected reference", "tool_call tool_name function") + " 期望工具 预期工具",
    ),
}
# A column of one of these names is read only if its values fit, and is kept in `extra` too.
OPTIONAL_FIELDS = ("conversation", "turn", "expected_tools")
_LOOSE_SOURCE_RANK = 4  # the same holds for the names of `source` from this rank on
SESSION_RANK = 3  # of the names for `conversation`, those that may be a setting of the requests
# A typo in one of these names would change the scores and show nowhere else.
_GUARDED = {
    "expected_answer": "expected_answer",
    "expected_output": "expected_answer",
    "ground_truth": "expected_answer",
    "reference_answer": "expected_answer",
    "reference": "expected_answer",
    "answer": "expected_answer",
    "question": "query",
} | {field: field for field in NAMES if field not in ("id", *OPTIONAL_FIELDS)}


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without its case, spacing, punctuation, plural or remark in brackets."""
    name = re.sub(r"(?<=\w)\s*\([^()]*\)\W*$", "", unicodedata.normalize("NFKC", name))
    key = re.sub(r"[\W_]", "", name.casefold())
    return key.removesuffix("s") if len(key) > 3 else key


class Claim(NamedTuple):
    """The field that a column's name stands for."""

    field: str
    rank: int  # 0 is the field's own name, and the rest follow the order of `NAMES`


_CLAIMS = {
    name_key(name): Claim(field, rank)
    for field, ranks in NAMES.items()
    for rank, names in reversed(list(enumerate((field, *ranks))))  # the strongest claim stays
    for name in names.split()
}


@lru_cache(maxsize=1024)
def claim(name: str) -> Claim | None:
    # promptfoo's `__expected` holds an assertion, not an answer.
    return None if name.startswith("__") or len(name) > 100 else _CLAIMS.get(name_key(name))


def field_of(name: str) -> str | None:
    found = claim(name)
    return found.field if found else None


@lru_cache(maxsize=1024)
def stays_in_extra(name: str, field: str, *, adds: bool) -> bool:
    """Whether a column that was read is also kept as it is, for templates that name it."""
    if adds:
        return not re.fullmatch(rf"{field}_\d+", name)
    found = claim(name)
    return found is not None and found.field == field and _is_loose(*found)


def _is_loose(field: str, rank: int) -> bool:
    """Whether a claim is by a name that users may well have given to a field of their own."""
    return field in OPTIONAL_FIELDS or (field == "source" and rank >= _LOOSE_SOURCE_RANK)


def is_query(name: str, given: Mapping[str, str]) -> bool:
    if "query" in given:
        return name_key(name) == name_key(given["query"])
    return field_of(name) == "query"


def likeness(cell: str, given: Mapping[str, str]) -> int:
    """How strongly a cell marks its row as the header."""
    if is_query(cell, given):
        return 3
    if any(column and name_key(cell) == name_key(column) for column in given.values()):
        return 2
    return int(len(cell) > 1 and claim(cell) is not None)  # a lone "A" is more often an answer


@lru_cache(maxsize=1024)
def misspelt(name: str) -> str | None:
    """The field that an unknown name is probably a typo for."""
    if len(name) > 30 or name.startswith("__") or claim(name):
        return None
    key = name_key(name)
    for known, field in _GUARDED.items():
        meant = name_key(known)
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
    claims = {name: found for name in names if name not in chosen and (found := claim(name))}
    taken: dict[str, list[tuple[int, str]]] = {}  # for each field, its columns with their ranks
    for name in sorted(claims, key=claims.__getitem__):
        field, rank = claims[name]
        if field in given or not _fits(field, rank, [row[name] for row in rows if name in row]):
            continue
        if field == "turn" and "conversation" not in chosen.values():
            continue
        rivals = [
            (other_rank, other)
            for other_rank, other in taken.setdefault(field, [])
            if not shapes[name].isdisjoint(shapes[other])
        ]
        if not rivals:
            taken[field].append((rank, name))
            chosen[name] = field
            continue
        best_rank, best = rivals[0]
        if best_rank == rank and not _is_loose(field, rank):
            _require_agreement(field, best, name, rows)
    if "turn" not in chosen.values():  # a session is a conversation only with numbered turns
        for rank, name in taken.get("conversation", ()):
            if rank == SESSION_RANK:
                del chosen[name]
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
        found = (
            [column] if column in names else [n for n in names if name_key(n) == name_key(column)]
        )
        if len(found) != 1:
            raise BadInput(f"no column is named {column!r}. The columns are {listed(names)}.")
        if chosen.setdefault(found[0], field) != field:
            raise BadInput(f"{column!r} is mapped to both {chosen[found[0]]} and {field}.")
    return chosen


def _fits(field: str, rank: int, values: list[Any]) -> bool:
    """A common word, such as `type`, may be a user's own field that holds something else."""
    if field in ("query", "expected_answer"):
        return True
    if field == "expected_tools":
        return all(map(_names_tools, values))
    if not _is_loose(field, rank):
        return rank == 0 or not any(isinstance(value, Mapping) for value in values)
    if field == "source":
        entries = (one for value in values for one in _entries(value))
        return all(map(_is_id, entries))
    if field == "turn" and rank:
        return all(re.fullmatch(r"\D*(\d+(\.0)?\D*)?", str(value)) for value in values)
    return not any(isinstance(value, list | Mapping) for value in values)


def _names_tools(value: Any) -> bool:
    try:
        tools(value)
    except WrongValue:
        return False
    return True


def _entries(value: Any) -> list[Any]:
    if isinstance(value, str):
        return re.split(r"[|;；\n]|['\"],", value)
    return value if isinstance(value, list) else [value]


def _is_id(value: Any) -> bool:
    """An id, a title or a file's name, as opposed to the passage itself."""
    if not isinstance(value, str):
        return not isinstance(value, list | Mapping)
    is_sentence = re.search(r"\w \w+ \w+[.!?]\W*$|。|\{", value)
    return not is_sentence and len(value) <= 300 and value.count(" ") < 15


def _require_agreement(
    field: str, first: str, second: str, rows: Sequence[Mapping[str, Any]]
) -> None:
    if any(first in row and second in row and row[first] != row[second] for row in rows):
        raise BadInput(
            f"both {first!r} and {second!r} could be the {field}. "
            f"Say which: {how_to_map(field, first)}"
        )
