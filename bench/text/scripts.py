"""The writing systems that need special care, as ranges for a regular expression's classes."""

import re

HAN = "\u3400-\u9fff"
# Chinese, Japanese and Thai put no space between words, and Korean none before a particle.
UNSPACED = f"{HAN}\u3041-\u30fa\uac00-\ud7a3\u0e01-\u0e4e"
# The scripts of India, whose vowel signs `\w` does not take for letters.
INDIC = "\u0900-\u0963\u0970-\u0dff"

HAN_CHARACTER = re.compile(f"[{HAN}]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_OTHER_SCRIPT = re.compile("[\u0400-\u1fff\u3041-\u30fa\uac00-\ud7a3]")
_ENGLISH_WORD = re.compile(r"\b(?:the|of|and|is|are|to|in|it|for|not|what|how|who|was|you|by)\b")
# Common words of the languages that share English's alphabet.
_OTHER_WORD = re.compile(
    r"\b(?:der|die|das|und|ist|nicht|keine?|ich|wie|le|les|est|pas|une|je|ne|el|los|las|es|que|una"
    r"|il|non|che|sono|não|uma|het|een|niet|geen|och|inte|ikke|nie|jest|bir|için|yang|tidak|ada)\b"
)


def is_unspaced(token: str) -> bool:
    """Whether a token is of a script that is read character by character."""
    return not token.isascii() and bool(_UNSPACED_CHARACTER.match(token))


def is_other_language(text: str) -> bool:
    """Whether a text shows more signs of some other language than of English or Chinese."""
    lower = text.lower()
    other = len(_OTHER_SCRIPT.findall(lower)) + len(_OTHER_WORD.findall(lower))
    return other > len(_ENGLISH_WORD.findall(lower)) + len(HAN_CHARACTER.findall(lower)) / 2
