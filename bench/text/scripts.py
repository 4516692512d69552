"""The writing systems that need special care, as ranges for a regular expression's classes."""

import re

HAN = "\u3400-\u9fff"
# Chinese, Japanese and Thai put no space between words, and Korean none before a particle.
UNSPACED = f"{HAN}\u3041-\u30fa\uac00-\ud7a3\u0e01-\u0e4e"
# The scripts of India, whose vowel signs `\w` does not take for letters.
INDIC = "\u0900-\u0963\u0970-\u0dff"

HAN_CHARACTER = re.compile(f"[{HAN}]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def is_unspaced(token: str) -> bool:
    """Whether a token is of a script that is read character by character."""
    return not token.isascii() and bool(_UNSPACED_CHARACTER.match(token))
