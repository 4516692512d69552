import json
import random
from itertools import pairwise
from statistics import mean

import pytest

from bench.scoring.rules.grounding import ground
from bench.scoring.rules.matching import match
from bench.scoring.rules.spill import SpillingMemo
from bench.text.memo import Memo
from bench.text.sentences import sentences

ENGLISH = (
    "The warranty lasts 2 years from the date of purchase. Water damage is not covered.",
    "Acme was founded by Maria Lopez in Lisbon in 1987. Shipping costs 1,200 yuan for furniture.",
)
CHINESE = ("退款期限是三十天。定制商品不支持退货。", "公司由张伟于2009年在杭州创立。")


@pytest.mark.parametrize(
    "answer",
    [
        "The warranty lasts 2 years.",
        "The warranty lasts two years",
        "Based on the provided passages, the warranty lasts **2 years** [1]. I hope this helps!",
        "I found:\n1. Water damage isn't covered (Passage 1).\n2. Shipping costs 1200 yuan.",
        "<think>Maybe 9 years, said Bob.</think>Maria Lopez founded Acme.",
        "Acme was founded in 1987. The passages do not mention its revenue.",
        "First, the warranty lasts 24 months.",
        "No, the warranty lasts 2 years.",
        "退款期限是三十天。",
        "退款期限是三十天",
        "根据提供的资料，退款期限为30天。希望对您有帮助！",
        "公司是张伟在杭州创立的。",
        "定制商品不支持退货。",
    ],
)
def test_supported(answer):
    found = ground(answer, ENGLISH + CHINESE)
    assert (found.share, found.unsupported) == (1, ())


@pytest.mark.parametrize(
    "answer",
    [
        "The warranty lasts 3 years from the date of purchase.",
        "The warranty lasts three years from the date of purchase.",
        "The warranty lasts 2 months from the date of purchase.",
        "Acme was founded by Maria Lopez in Madrid in 1987.",
        "Water damage is covered.",
        "The warranty does not last 2 years.",
        "Penguins migrate across the frozen ocean.",
        "The passages do not mention revenue, but it reached 5 billion.",
        "Thanks for asking, the warranty lasts 9 years.",
        "Shipping costs $1,200 for furniture.",
        "Members get gold watches (not mentioned in the passages).",
        "Feel free to return it within 90 days.",
        "退款期限是六十天。",
        "退款期限是三十年",
        "定制商品支持退货。",
        "企鹅每逢冬季横渡冰海。",
    ],
)
def test_unsupported(answer):
    found = ground(answer, ENGLISH + CHINESE)
    assert found.share <= 0.25
    assert found.unsupported == (answer,)


def test_repeating_the_question_lends_no_support():
    assert ground("公司由李娜创立。", CHINESE, "公司由谁创立？").share == 0
    assert ground("公司由张伟创立。", CHINESE, "公司由谁创立？").share == 1
    assert ground("Acme was founded by robots.", ENGLISH, "Who founded Acme?").share == 0
    assert ground("Yes, the warranty lasts 5 years.", ENGLISH, "Is it 5 years?").share == 0
    assert ground("是的，退款期限是60天。", CHINESE, "期限是60天吗？").share == 0


@pytest.mark.parametrize("contexts", [(), ("", " "), ("Bananas are rich in potassium.",)])
@pytest.mark.parametrize("answer", ["The warranty is 5 years.", "Paris", "保修期很长。"])
def test_an_invented_answer_gets_nothing_from_silent_contexts(contexts, answer):
    assert ground(answer, contexts, "How long is the warranty?").share == 0


@pytest.mark.parametrize(
    ("true", "invented"),
    [
        ("The warranty lasts 2 years. ", "Members get free gold watches"),
        ("退款期限是三十天。", "会员赠送黄金手表"),
    ],
)
def test_every_sentence_is_checked_with_or_without_a_closing_mark(true, invented):
    found = ground(true + invented, ENGLISH + CHINESE)
    assert 0.35 < found.share < 0.65
    assert found.unsupported == (invented,)


def test_an_answer_with_nothing_to_check_is_not_measured():
    assert ground("Yes.", ENGLISH).share is None


@pytest.mark.parametrize(
    ("said", "written", "share"),
    [("international", "internal", 0), ("transport", "transpose", 0), ("children", "child", 1),
     ("colour", "color", 1)],
)  # fmt: skip
def test_words_are_equal_as_they_are_for_correctness(said, written, share):
    assert ground(f"It is {said}.", [f"It is {written}."]).share == share
    assert match([written], f"It is {said}.").found == bool(share)


def test_real_chinese_passages_support_their_own_sentences_and_not_anothers(shared):
    lines = (shared / "data/qa/cmrc2018/corpus.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines[:60]]
    own, foreign = [], []
    for text, other in pairwise(texts):
        sentence = max(sentences(text), key=len)
        own.append(ground(sentence, [text]).share)
        foreign.append(ground(sentence, [other]).share)
    assert min(own) > 0.9
    assert mean(foreign) < 0.05


def test_any_text_gives_a_share():
    pieces = [
        *"一二不是年万.。\n(:：-$½²٣ ",
        "not ",
        "1.2.3",
        "9" * 40,
        "km ",
        "Bob ",
        "<think>",
        "passage 2",
    ]
    chance = random.Random(1)
    for _ in range(1000):
        answer, context, query = ("".join(chance.choices(pieces, k=12)) for _ in range(3))
        share = ground(answer, [context], query).share
        assert share is None or 0 <= share <= 1


def test_what_the_speaker_adds_about_itself_counts_against_it():
    claim = "the warranty lasts 2 years from the date of purchase."
    assert ground(f"I can say that {claim}", ENGLISH).share == 1
    assert ground(f"I love that {claim}", ENGLISH).share < 0.8


@pytest.mark.parametrize(
    "answer", ["The warranty lasts 24 months, said Bob.", "退款期限是三十天。会员免费。"]
)
def test_unrelated_passages_change_nothing_however_many(answer):
    filler = tuple(f"Bananas {'x' * count}" for count in range(30))
    assert ground(answer, ENGLISH + CHINESE + filler) == ground(answer, ENGLISH + CHINESE)


def test_a_cache_is_bounded_by_its_text():
    computed = []
    memo = Memo(lambda text: computed.append(text) or text.upper(), len, 10)
    for text in ("abcd", "efgh", "abcd", "ijkl", "mnop", "qrst"):
        assert memo[text] == text.upper()
        assert sum(map(len, memo)) <= 10
    assert computed.count("abcd") == 1


def test_a_text_is_read_once_even_when_memory_is_full():
    read = []
    memo = SpillingMemo(lambda text: read.append(text) or text.upper(), len, 10)
    texts = [f"text {number}" for number in range(50)]
    assert [memo[text] for text in texts * 2] == [text.upper() for text in texts * 2]
    assert read == texts
    assert len(memo) == 2


def test_a_text_is_read_once_by_all_who_share_a_file(tmp_path):
    read = []
    memos = [SpillingMemo(lambda text: read.append(text) or text.upper(), len, 10) for _ in "ab"]
    texts = [f"text {number}" for number in range(5)]
    for memo in memos:
        memo.shared_file = str(tmp_path / "shared.db")
        assert [memo[text] for text in texts] == [text.upper() for text in texts]
    assert read == texts


def test_only_the_start_of_the_first_unsupported_statements_is_kept():
    sentence = "Penguins migrate " + "across frozen oceans " * 20 + "yearly. "
    assert ground(sentence * 9, ENGLISH).unsupported == (sentence[:99] + "…",) * 3
