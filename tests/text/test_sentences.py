from hypothesis import given, settings
from hypothesis import strategies as st

from bench.text.sentences import sentences, split_sentences


def test_sentences_do_not_end_at_decimals_initials_or_titles():
    text = "Dr. J. Smith paid 2.5 euros, e.g. by card. Really! 他说：“好。”然后走了"
    assert sentences(text) == [
        "Dr. J. Smith paid 2.5 euros, e.g. by card.",
        "Really!",
        "他说：“好。”",
        "然后走了",
    ]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("aA. \n!。”好", max_size=30))
def test_splitting_loses_nothing(text):
    assert "".join(split_sentences(text)) == text
