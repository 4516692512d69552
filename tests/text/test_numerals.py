import pytest

from bench.text.numerals import in_digits


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("version two point five point one", "version 2.5 point 1"),
        ("1.5 hundred point one", "150.1"),
        ("a two point second lead", "a 2 point second lead"),
    ],
)
def test_a_stray_point_is_left_as_a_word(text, digits):
    assert in_digits(text) == digits
