import random

import pytest

from bench.scoring.rules.verdict import assess_answer
from bench.text.normalise import clean, tokens
from benchmarks.agreement_speed import HOSTILE, HOSTILE_EXPECTED


@pytest.mark.parametrize(
    ("answer", "cleaned"),
    [
        ("<think>3 years?</think>\n2 years", "2 years"),
        ("3 years?</think>2 years", "2 years"),
        ("2 years<think>or 3", "2 years"),
        ("<think>a</think>2 <THINK>b</THINK>years", "2 years"),
        ("## Answer\n- **2** _years_ `now`", "Answer\n2 years now"),
        ("1. Open it\n2. Close it", "Open it\nClose it"),
        ("2 years[1][^2] [3, 4]【5†faq】[doc6] (Source 7)", "2 years"),
        ("See [the policy](https://example.com/30).", "See the policy."),
        ("2 years\n\n### References\n- [1] 3-year plan", "2 years"),
        ("两年\n参考资料：三年计划", "两年"),
        ("Source: the handbook", "Source: the handbook"),
        ("**Source:** the handbook\nPage 3", "Source: the handbook\nPage 3"),
        ("[1, 2]", "[1, 2]"),
        ("max_tokens is 2*3 in [2024]", "max_tokens is 2*3 in [2024]"),
        ("~~3 years~~ R&amp;D", "R&D"),
    ],
)
def test_clean(answer, cleaned):
    assert clean(answer) == cleaned


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café ＡＢＣ", "cafe abc"),
        ("保修兩年", "保 修 2 年"),
        ("3.2 亿元 or $1,200.50", "320000000 元 or $ 1200.5"),
        ("twenty-one, -3 and 3-5", "21 -3 and 3 5"),
        ("统一，一般，十分重要，张三", "统 一 一 般 十 分 重 要 张 三"),
        ("v1.2.0 of B12", "v 1.2.0 of b12"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected.split()


def _in_chinese(number):
    text, gap = "", False
    for size, name in (
        (10**8, "亿"),
        (10**4, "万"),
        (1000, "千"),
        (100, "百"),
        (10, "十"),
        (1, ""),
    ):
        count, number = divmod(number, size)
        if count:
            zero = "零" if gap or (text and size == 10**4 and count < 1000) else ""
            text += (
                zero + (_in_chinese(count) if count > 9 else "零一二三四五六七八九"[count]) + name
            )
        gap = bool(text) and not count
    return text


def test_every_chinese_numeral_is_read_by_value():
    chance = random.Random(1)
    for _ in range(2000):
        number = int("1" + "".join(chance.choices("0000123456789", k=chance.randrange(11))))
        assert tokens(f"{_in_chinese(number)}元") == [str(number), "元"]


def test_any_text_gets_a_verdict():
    pieces = [*HOSTILE, *"0123456789两半点分之百第月日年:/-.%$ ", "point ", "and ", "million "]
    pieces += ["a ", "second ", "half ", "march ", "twice ", "pm", "٣", "²", "\ud800", "😀", "or "]
    chance = random.Random(2)
    for _ in range(3000):
        one, other, query = ("".join(chance.choices(pieces, k=chance.randrange(8))) for _ in "abc")
        assert assess_answer((one,), other, query).reason
        assert assess_answer((one,), one, query).reason


@pytest.mark.parametrize("piece", [p for p in HOSTILE if p not in ("not 2 years ", "不是两年")])
def test_the_answer_is_found_after_a_long_hostile_opening(piece):
    answer = piece * (5000 // len(piece)) + "</think>" * ("think" in piece) + ". It is 2 years."
    assert assess_answer(HOSTILE_EXPECTED, answer).correct
