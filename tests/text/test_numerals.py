import pytest

from bench.text.numerals import in_digits


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("version two point five point one", "version 2.5 point 1"),
        ("1.5 hundred point one", "150.1"),
    ],
)
def test_a_point_after_a_decimal_is_read(text, digits):
    assert in_digits(text) == digits
