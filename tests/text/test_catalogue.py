"""The Chinese catalogue against the code. After a change to a message, run `make messages`."""

import re
from string import Formatter

import pytest

from bench.text.language import _, translate, use_language
from tests.text import messages

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def marked():
    return messages.marked()


@pytest.fixture(scope="module")
def chinese():
    return messages.translations()


def placeholders(text):
    return {(name, form) for _text, name, form, _conversion in Formatter().parse(text) if name}


def may_store(path):
    return not re.search(r"report/|/(render|opening|charts)\.py", path)


def test_every_message_is_translated(marked, chinese):
    missing = [f"{path}: {forms[0]}" for forms, path in marked.items() if not chinese.get(forms[0])]
    assert missing == [], "Run `make messages`, then fill each empty msgstr in zh.po."


def test_a_translation_has_the_placeholders_of_its_message(marked, chinese):
    translated = {forms[-1]: chinese[forms[0]] for forms in marked if chinese.get(forms[0])}
    assert [m for m, text in translated.items() if placeholders(m) != placeholders(text)] == []


def test_every_stored_sentence_is_found_again_from_its_english(marked):
    """Those that only the code that draws a report makes are never stored."""
    lost = []
    for message in (form for forms, path in marked.items() for form in forms if may_store(path)):
        values = {name: 1234 if form else f"x_{name}" for name, form in placeholders(message)}
        english = _(message, **values)
        with use_language("zh"):
            if translate(english) != _(message, **values):
                lost.append(message)
    assert lost == []


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            'does not say "wrong answer"; retrieved: a#1 at rank 1, b at rank 2',
            "没有提到“wrong answer”；已检索到：a#1 排第 1，b 排第 2",
        ),
        (
            "the request failed (http_status): 502 from salt and pepper to go in peace",
            "请求失败（http_status）：502 from salt and pepper to go in peace",
        ),
        (
            "Use ttl 4s: 54% faster on average and 9% cheaper than 1s; 22 of 54 replies to changed "
            "questions were stale, against 4 of 54.",
            "请采用 ttl 4s：与 1s 相比，平均耗时少 54%，且费用低 9%；"
            "数据变更后的 54 条相关回复中有 22 条过期（原为 4/54）。",
        ),
        (
            "rate=8: Every SLO held at 8 requests/s; at 9, 'qps >= 9' broke and the queue keeps "
            "growing.",
            "rate=8: 每秒 8 个请求时所有 SLO 均达标；到每秒 9 个时，"
            "“qps >= 9”未达标，且请求持续积压。",
        ),
    ],
)
def test_stored_text_is_translated_around_the_words_of_others(stored, shown):
    with use_language("zh"):
        assert translate(stored) == shown
