import random

import pytest
import sacrebleu

from bench.golden.item import Item
from bench.scoring.text_metrics import rouge_l, text_measures

ALL = ("rouge_l", "bleu", "chrf", "readability")


def measures(expected, answer, refused=False, extra=ALL, **fields):
    item = Item(id="a", query="?", expected_answer=expected, **fields)
    return text_measures(item, answer, refused, extra)


@pytest.mark.parametrize(
    "text", ["退款期限是三十天。", "退款期限是三十天", "Refunds take a month.", "是"]
)
def test_identical_text_gets_full_marks(text):
    found = measures(("something else", text), text)
    assert [found[name] for name in ("token_f1", "rouge_l", "bleu", "chrf")] == pytest.approx(
        [1] * 4
    )


def test_chinese_is_compared_by_character():
    found = measures(("北京大学",), "大学北京校区")
    assert (found["token_f1"], found["rouge_l"]) == pytest.approx((0.8, 0.4))
    assert found["answer_length"] == 6
    assert "readability" not in found


def test_bleu_is_sacrebleus():
    answer, expected = "the cat sat on a mat today", "the cat sat on the mat"
    theirs = sacrebleu.sentence_bleu(answer, [expected]).score / 100
    assert measures((expected,), answer)["bleu"] == pytest.approx(theirs)


def test_rouge_l_equals_the_plain_table():
    chance = random.Random(1)
    for _ in range(300):
        a, b = (chance.choices("abcd", k=chance.randint(1, 70)) for _ in range(2))
        row = [0] * (len(b) + 1)
        for x in a:
            above, row = row, [0]
            for place, y in enumerate(b):
                row.append(above[place] + 1 if x == y else max(row[-1], above[place + 1]))
        assert rouge_l(a, b) == pytest.approx(2 * row[-1] / (len(a) + len(b)))


def test_flesch_reading_ease():
    found = measures(None, "The cat sat on the table. It liked dinner.")
    assert found["readability"] == pytest.approx(206.835 - 1.015 * 9 / 2 - 84.6 * 11 / 9)
    assert found["sentence_length"] == 4.5


def test_key_points_and_nothing_dear_unless_asked():
    found = measures(
        ("x",), "Bring the receipt, 发票.", extra=(), key_points=("receipt", "发票", "box")
    )
    assert found.keys() == {"key_point_coverage", "token_f1", "answer_length"}
    assert found["key_point_coverage"] == 2 / 3


def test_a_refusal_scores_zero_and_has_no_length():
    found = measures(
        ("the receipt",), "I don't know about the receipt.", True, key_points=("receipt",)
    )
    assert found == dict.fromkeys(("key_point_coverage", "token_f1", "rouge_l", "bleu", "chrf"), 0)
