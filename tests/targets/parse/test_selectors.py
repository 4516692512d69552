"""Compiled selectors against jmespath itself, on seeded random expressions and values."""

import random

import jmespath
import pytest

from bench.errors import BadSetting
from bench.targets.parse.selectors import SelectorIndex, compile_selector, parse

STEPS = [".a", ".b", ".a", "[0]", "[-1]", "[1]", "[]", "[*]", ".*", "[?a]", "[:1]", ".[a, b]"]
FORMS = ["{} || {}", "{} && {}", "{} == 'x'", "{} == `true`", "{} == `null`", "{} != {}", "!({})"]
FORMS += ["{} | {}", "({}).a", "length({})", "{} || `null`", "({}).{{k: a}}", "({}).type(@)"]


def expression(rng, depth):
    if depth and rng.random() < 0.6:
        return rng.choice(FORMS).format(expression(rng, depth - 1), expression(rng, depth - 1))
    return rng.choice("aab@") + "".join(rng.choices(STEPS, k=rng.randrange(3)))


def value(rng, depth):
    shape = rng.random()
    if depth and shape < 0.55:
        return {key: value(rng, depth - 1) for key in "ab" if rng.random() < 0.8}
    if depth and shape < 0.8:
        return [value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return rng.choice([None, True, False, 0, 1, 0.0, "", "x", "text"])


def test_selectors_agree_with_jmespath_and_the_index_loses_nothing():
    rng, found, sifted_out = random.Random(1), 0, 0
    for _ in range(1500):
        text, index = expression(rng, 2), SelectorIndex()
        select = compile_selector(text, "key")
        index.add(1, parse(text, "key"))
        for document in (value(rng, 4) for _ in range(12)):
            try:
                expected = jmespath.search(text, document)
            except jmespath.exceptions.JMESPathTypeError:
                expected = None
            assert repr(select(document)) == repr(expected), (text, document)
            found += expected is not None
            if not index.bits(document):
                sifted_out += 1
                assert expected is None or expected is False, (text, document)
    assert found > 3000
    assert sifted_out > 3000


@pytest.mark.parametrize(
    "text", ["a[", "$.a", "答案", "a-b", "lenght(a)", "join(a)", "[:2:0]", "(" * 5000]
)
def test_bad_selectors_are_found_before_any_traffic(text):
    with pytest.raises(BadSetting, match=r"^target\.reply\.answer: "):
        compile_selector(text, "target.reply.answer")
