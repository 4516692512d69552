"""A retrieved passage as terms. A load test meets each passage often, so each is read once."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import compress, count

from msgspec import Struct

from bench.scoring.rules.spill import SpillingMemo
from bench.scoring.rules.units import UNITS, same_measure
from bench.text.normalise import tokens
from bench.text.scripts import is_unspaced
from bench.text.stem import stem, stems_and_pairs

FUNCTION_WORDS = frozenset(
    """a an the and or but if then else so as of at by for from in into on onto to with within
    without about over under up down out off than that this these those there here it its itself
    he him his she her hers they them their theirs we us our you your yours i me my who whom whose
    which what when where why how is am are was were be been being do does did done doing have has
    had having can could may might must shall should will would not no nor cannot t s d ll re ve m
    don doesn didn isn aren wasn weren also too very just only even still yet such some any each
    every all both either neither other others another more most much many few same own while
    because since although though however therefore thus hence whether until after before during
    between through per via etc yes th""".split()  # noqa: SIM905
) | frozenset(
    "的地得了着过是在和与及或也都就而且但并其之这那此该个为于以把被对从向由所等吗呢吧啊有我你您他她它们将会可能不没很"
)
NEGATIONS = frozenset({"not", "no", "never", "cannot", "t", "non", "不", "没", "未"})
_NEGATIVE = NEGATIONS | {"without", "none", "neither", "nor", "except", "无", "非", "禁"}
_TRIPLE_BITS = 8192
NEAR = 6  # tokens on either side of a negation that it may bear on

Unit = tuple[str, Decimal]  # what is measured, and the unit's size
_MEASURES = {measure for measure, _ in UNITS.values()}
_UNIT_OPENINGS = {name.split()[0] for name in UNITS} | {name[0] for name in UNITS}
_CURRENCY_SIGNS = frozenset("$€£¥")


class Passage(Struct):
    spaced: str  # its tokens, each between spaces, to look for a phrase in
    terms: tuple[str, ...]  # with its amounts; a set would take five times the memory
    only_negated: tuple[str, ...]  # terms that never appear without a negation
    near_negation: tuple[str, ...]
    triples: int  # how many different runs of three tokens it has
    triple_bits: int  # for each of them, the bit that its hash picks

    def __post_init__(self) -> None:
        """Passages then share each term's memory, also when they come from a file."""
        self.terms = tuple(map(sys.intern, self.terms))
        self.near_negation = tuple(map(sys.intern, self.near_negation))


def triples(words: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def is_number(token: str) -> bool:
    return token[-1].isdecimal() and not token[0].isalpha()


def quantities(words: Sequence[str], numbers: set[str]) -> Iterator[tuple[int, Unit | None]]:
    """The place of each of `numbers` among the words, and its unit if it has one."""
    for place in compress(count(), map(numbers.__contains__, words)):
        after = words[place + 1 : place + 5]
        unit = None
        if place and words[place - 1] in _CURRENCY_SIGNS:
            unit = UNITS[words[place - 1]]
        elif after and after[0] in _UNIT_OPENINGS:
            unit = _unit(*after)
        yield place, unit


@lru_cache(maxsize=8192)
def _unit(*words: str) -> Unit | None:
    glue = "" if is_unspaced(words[0]) else " "
    for length in range(len(words), 0, -1):
        if unit := UNITS.get(glue.join(words[:length])):
            return None if unit[0] == "count" else unit
    return None


def _amount(number: str, unit: Unit | None) -> str:
    """24 months and 2 years are one amount. A version such as 1.2.3 equals only itself."""
    if unit is None:
        return f"{number} alone"
    if number.count(".") > 1 or len(number) > 20:
        return f"{number} {unit[1]} {unit[0]}"
    return f"{(Decimal(number) * unit[1]).normalize()} {unit[0]}"


@lru_cache(maxsize=8192)
def equivalent_terms(number: str, unit: Unit | None) -> frozenset[str]:
    """The terms of which a passage needs one to bear out this quantity."""
    if unit is None:
        return frozenset([number])
    units = [(other, unit[1]) for other in _MEASURES if same_measure(unit[0], other)]
    return frozenset(_amount(number, each) for each in (None, *units))


def negated(words: Sequence[str]) -> list[str]:
    """The first word of substance after each negation."""
    found = []
    for place in compress(count(), map(NEGATIONS.__contains__, words)):
        if "only" not in (after := words[place + 1 : place + 4]):
            after = [w for w in after if w not in FUNCTION_WORDS]
            if after:
                found.append("".join(after[:2]) if is_unspaced(after[0]) else stem(after[0]))
    return found


def _read(text: str) -> Passage:
    words = tokens(text)
    counts = Counter(stems_and_pairs(words))
    numbers = set(filter(is_number, set(words)))
    amounts = [_amount(words[place], unit) for place, unit in quantities(words, numbers)]
    denied = Counter(negated(words))
    near = {
        term
        for place in compress(count(), map(_NEGATIVE.__contains__, words))
        for term in stems_and_pairs(words[max(place - NEAR, 0) : place + NEAR + 1])
    }
    runs, bits = triples(words), bytearray(b"0" * _TRIPLE_BITS)
    for number in map(hash, runs):
        bits[number % _TRIPLE_BITS] = ord("1")
    return Passage(
        spaced=f" {' '.join(words)} ",
        terms=(*counts, *amounts),
        only_negated=tuple(term for term, times in denied.items() if times == counts[term]),
        near_negation=tuple(near),
        triples=len(runs),
        triple_bits=int(bits, 2),
    )


def _cost(text: str) -> int:
    """Roughly the bytes that a passage takes. A Chinese character brings about two terms."""
    return 1500 + 3 * len(text) + 10 * (len(text.encode(errors="replace")) - len(text))


PASSAGES = SpillingMemo(_read, _cost, 128 << 20)
passage = PASSAGES.__getitem__
