"""Prompts of a given length: random words, with a code hidden among them and then asked for."""

import random
import re

from msgspec import Struct

from bench.golden.item import SYNTHETIC_MARK, Item

ITEMS = 20  # each has a code of its own, at its own depth
MOST_MISSES = 5  # a model that misses more of them with no load cannot show what load does

# Common words of one length, so that a tokenizer makes about as many tokens of any of them.
_WORDS = """
    area back ball bank bird blue boat body book city cold dark door east face farm
    fire fish food foot game gold hair hand head hill home king lake land leaf life
    line list milk moon park path rain ring road rock room salt sand ship shop side
    snow song star time town tree view wall warm wave west wild wind wood work year
""".split()  # noqa: SIM905
_WORD_OF_BYTE = _WORDS * (256 // len(_WORDS))
_QUESTION = "What is the code? Say it, then write a very long story."
_UNSEEDED = random.SystemRandom()


def synthetic_items(description: str) -> list[Item]:
    """An item stands for every prompt that hides its code. `description` goes in its query."""
    return [
        Item(
            id=f"prompt-{number + 1:02}",
            query=f"What is the code? (hidden at {number / ITEMS:.0%} of {description})",
            expected_answer=(str(code),),
            extra={SYNTHETIC_MARK: number},
        )
        for number, code in enumerate(random.Random(0).sample(range(3000, 10_000), ITEMS))
    ]


def code_of(item: Item) -> str:
    assert isinstance(item.expected_answer, tuple)
    return item.expected_answer[0]


def states_code(item: Item, answer: str) -> bool:
    """Whatever else it says: a reply that is forced to a length rambles."""
    return re.search(rf"(?<!\d){re.escape(code_of(item))}(?!\d)", answer) is not None


def filler(choices: bytes) -> str:
    """A word for each byte."""
    return " ".join(map(_WORD_OF_BYTE.__getitem__, choices))


class Prompts(Struct, frozen=True):
    """Writes a new prompt each time."""

    words: int  # after the prefix
    prefix: str = ""

    def write(self, item: Item) -> str:
        """It is never seeded, or a second run would find the first one's prompts in the cache."""
        choices, depth = _UNSEEDED.randbytes(self.words), item.extra[SYNTHETIC_MARK]
        cut = self.words * int(depth) // ITEMS
        # Digits come first, as two prompts would often begin with the same word.
        parts = (
            self.prefix,
            f"{_UNSEEDED.randrange(10**9):09}",
            filler(choices[:cut]),
            f"\nThe code is {code_of(item)}.\n",
            filler(choices[cut:]),
            f"\n{_QUESTION}",
        )
        return " ".join(filter(None, parts))
