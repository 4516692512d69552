"""Numbers however they are written, rewritten as digits: "3.2 亿" and "320 million" alike."""

import re
from collections.abc import Iterable
from decimal import Decimal
from string import ascii_lowercase

from bench.text.scripts import HAN

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split())}
_CARDINALS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_ORDINALS = {word: n for n, word in enumerate(_SMALL_ORDINALS.split())}
_ORDINALS |= {word[:-1] + "ieth": 10 * n for n, word in enumerate(_TENS.split(), 2)}
_VALUES = _CARDINALS | _ORDINALS
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6}
_SCALES |= {"crore": 10**7, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_TIMES = {"once": "1 time", "twice": "2 times", "thrice": "3 times"}
_PERIOD = r"(?:second|minute|hour|day|week|month|year)"

_HAN_DIGITS = {char: n for n, chars in enumerate(
    ("零〇", "一壹", "二两贰", "三叁", "四肆", "五伍", "六陆", "七柒", "八捌", "九玖")
) for char in chars}  # fmt: skip
_HAN_SCALES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000}
_HAN_SCALES |= {"万": 10**4, "亿": 10**8}
# What a lone numeral must count to be a number, so that 统一, 一般 and 张三 stay words.
CLASSIFIERS = "个位名只条张本台件颗枚座家所辆艘架份部项种类处款门间套支根篇首场届匹头棵株栋章节"
_COUNTED = (
    CLASSIFIERS + "年月日号天周岁时点分秒元块角米克斤吨升度倍次轮层楼级期季人成折战胜负球票页路"
)
_COUNTED_WORDS = (
    "小时|星期|工作日|自然日|公[里斤分顷]|[厘毫千][米克升]|[美欧日港]元|英[镑里尺寸]|世纪|平方"
)

_NUMBER = r"\d{1,30}(?:\.\d{1,30})?"
_SPELLED = "|".join(sorted([*_VALUES, *_SCALES], key=len, reverse=True))
_DASH = r" ?(?:-|~|to|到|至) ?"
_DIGIT = re.compile("[0-9]")
_ONLY_LETTERS = bytes(byte if chr(byte) in ascii_lowercase else ord(" ") for byte in range(256))
_TRIGGERS = frozenset([*_VALUES, *_SCALES, *_TIMES, "half", "quarter"])
_CUES = frozenset([*_TRIGGERS, *_SHORT_SCALES, "thirds", "quarters"])
_GROUPED = re.compile(
    r"[0-9](?<![\d.,]\d)(?:\d{0,2}(?:,\d{3}){1,9}|\d?(?:,\d\d){1,4},\d{3})(?!\d|,\d)"
)
# 12,99 and 1.234,56, but neither the list 1,2,3 nor two numbers in Chinese prose.
_DECIMAL_COMMA = re.compile(
    rf"([0-9](?<![\w.,\[(]\d)\d{{0,2}}(?:\.\d{{3}}){{0,5}}),(\d\d?|(?<=\b0,)\d+)"
    rf"(?![\d{HAN}]|[,.]\d|,? (?:and|or) \d)"
)
_EXPONENT = re.compile(
    r"([0-9](?<![\da-z.]\d)(?:\.\d{1,20})?)(?:e| ?[x×*] ?10\^[{(]?)([+-]?\d\d?)(?:[})]|(?![\da-z]))"
)
_LOSS = re.compile(r"([$€£¥]) ?\((\d[\d.]{0,30})( [a-z]{1,9})?\)")  # as accounts write it
_NEGATIVE_SHARE = re.compile(r"\((\d[\d.]{0,9})\) ?%")
# Not a telephone number, and not the model and size in "iPhone 15 128 GB" or "2 500-page books".
_SPACED = re.compile(
    r"[1-9](?<![a-z\d.,:/+].)(?<!\d[ )-].)(?<!\d\) .)\d{0,2}"
    r"(?! [1-9]\d\d(?: ?[gm]b?\b|-[a-z]))(?: \d{3}){1,9}(?![ -]?\d)"
)
_BARE_POINT = re.compile(r"\.(?<![^\s$(]\.)(?=\d)")
_ABBREVIATED = re.compile(rf"([$€£¥])({_NUMBER})(k|mn?|bn?)\b|()(\d{{1,4}}(?:\.\d)?)(k|bn)\b")
_SHARED_SCALE = re.compile(
    rf"([0-9](?<![\d.].)\d{{0,29}}(?:\.\d{{1,30}})?)({_DASH}{_NUMBER} ?)"
    "([万亿]|thousand|[mb]illion)"
)
_SHARED_HAN_SCALE = re.compile(
    r"([一二两三四五六七八九])(?<![十百千万亿零].)([到至][二两三四五六七八九])([百千万亿])"
)
_FRACTION = re.compile(
    r"\b(a|one|two|three|four)[ -](third|quarter|fifth|tenth)s?(?= of\b|\W*$)", re.M
)
_HALF = re.compile(r"\b(?:(\d{1,9})( [a-z]{1,9})? and a half|half an?(?= [a-z]))\b")
_AFTER_WORD = "|".join(
    rf"(?<=\b{word} a)"
    for word in ("for", "within", "after", "about", "is", "takes", "lasts", "to", "than")
)
_ONE_PERIOD = re.compile(rf" a(?=n? {_PERIOD}\b)(?:{_AFTER_WORD})n?")
_COUNTS_PERIOD = re.compile(rf"-| {_PERIOD}\b")
_ENGLISH = re.compile(
    rf"\b(?:(?:{_NUMBER}|a) (?=(?:{'|'.join(_SCALES)})\b))?(?:{_SPELLED}|once|twice|thrice)\b"
    rf"(?:(?:[ -]| and | point )(?:{_SPELLED})\b){{0,20}}"
)
_NUMERAL = "".join([*_HAN_DIGITS, *_HAN_SCALES])
_HAN_RUN = re.compile(
    rf"[0-9{_NUMERAL}](?:(?<!\d)|(?<![\d.]\d)(?=[\d.]{{0,30}}+[ 多余]?[十百千万亿]))"
    rf"(?:[\d{_NUMERAL}]|\.(?=\d)| (?<=\d )(?=[万亿千百])|[多余](?=[万亿])"
    rf"|点(?=[零一二三四五六七八九]{{1,9}}(?![{_NUMERAL[:-2]}分刻]))){{0,60}}"
)
_HAN_PIECE = re.compile(rf"{_NUMBER}|[{_NUMERAL}]")
_IS_COUNTED = re.compile(
    rf"(?:[到至~或-][{_NUMERAL}]{{1,4}})?[多余 ]?(?:{_COUNTED_WORDS}|[{_COUNTED}%])"
)
_IDIOM = re.compile(
    "十分[^钟之]|一点[^钟半整零一二三四五]|千万[不别要]|万一|万分|一一|一度|一时|三角|一部分"
)
_HAN_HALF = re.compile(r"(?:(\d{1,9})(个|年|天|小时|岁))?半(?(1)|(?=个?(?:年|天|月|小时)))")
_MAYBE_HALF = re.compile(r"半(?:(?<=\d.半)|(?<=\d小时半)|[个年天月小])")
_HAN_PART = re.compile(rf"({_NUMBER}|百) ?分之 ?({_NUMBER})(?:[到至]({_NUMBER})(?![\d.]*分之))?")


def places(text: str, words: Iterable[str]) -> list[int]:
    """Every index at which one of the words starts, in order. It is faster than a regex."""
    found = []
    for word in words:
        at = -1
        while (at := text.find(word, at + 1)) >= 0:
            found.append(at)
    return sorted(found)


def plain(number: str) -> str:
    """A decimal without the zeros that do not change its value."""
    return number.rstrip("0").rstrip(".") if "." in number else number


def in_digits(text: str) -> str:
    """Folded text with each number as plain digits; an English ordinal ends in "th"."""
    if _DIGIT.search(text):
        text = _plain_figures(text)
    words = _CUES.intersection(
        text.encode("ascii", "replace").translate(_ONLY_LETTERS).decode().split()
    )
    if not words.isdisjoint(_SHORT_SCALES):
        text = _ABBREVIATED.sub(_abbreviated, text)
    if "万" in text or "亿" in text or not words.isdisjoint(_SCALES):
        text = _SHARED_SCALE.sub(_shared_scale, text)
    if not words.isdisjoint(("third", "thirds", "quarter", "quarters", "fifth", "tenth")):
        text = _FRACTION.sub(lambda m: f"{_VALUES.get(m[1], 1)}/{_PARTS[m[2]]}", text)
    if spelled := words & _TRIGGERS:
        text = _english_in_digits(text, spelled)
    if "half" in words:
        text = _HALF.sub(lambda m: f"{m[1] or 0}.5{m[2] or ''}", text)
    text = _ONE_PERIOD.sub(" 1", text)
    return text if text.isascii() else _chinese_in_digits(text)


def _plain_figures(text: str) -> str:
    """Numbers in figures, without their grouping, brackets or exponent."""
    if "," in text:
        text = _DECIMAL_COMMA.sub(lambda m: f"{m[1].replace('.', '')}.{m[2]}", text)
        text = _GROUPED.sub(lambda number: number[0].replace(",", ""), text)
    if " " in text:
        text = _SPACED.sub(lambda number: number[0].replace(" ", ""), text)
    if "(" in text:
        text = _NEGATIVE_SHARE.sub(r"-\1%", _LOSS.sub(r"-\1\2\3", text))
    text = _EXPONENT.sub(lambda m: _digits(Decimal(f"{m[1]}e{m[2]}")), text)
    return _BARE_POINT.sub("0.", text)


def _digits(value: Decimal) -> str:
    return plain(f"{value:f}")


def _abbreviated(found: re.Match[str]) -> str:
    sign, number, scale = (group for group in found.groups() if group is not None)
    return sign + _digits(Decimal(number) * _SHORT_SCALES[scale])


def _shared_scale(found: re.Match[str]) -> str:
    """In "3-5 million" the scale belongs to both ends; in "8000到1万" it does not."""
    low, rest, scale = found.groups()
    high = re.findall(_NUMBER, rest)[0]
    return f"{low} {scale}{rest}{scale}" if float(low) < float(high) else found[0]


def _english_in_digits(text: str, words: Iterable[str]) -> str:
    """Searches from just before each of the number `words`, and so skips most of the text."""
    pieces, done = [], 0
    for at in places(text, words):
        if at >= done:
            word_before = max(text.rfind(" ", done, max(at - 1, 0)), done)
            if not (found := _ENGLISH.search(text, word_before)):
                break
            pieces += [text[done : found.start()], _english(found)]
            done = found.end()
    return "".join(pieces) + text[done:]


def _english(found: re.Match[str]) -> str:
    before = found.string[max(0, found.start() - 8) : found.start()]
    after = found.string[found.end() : found.end() + 9].partition("\n")[0]
    words = found[0].replace("-", " ").split()
    if (
        words == ["one"]
        and not _COUNTS_PERIOD.match(after)
        and (
            after.startswith((" of ", " another", " who", " that", " can", " must", "'s"))
            or before.endswith(("no ", "no-", "this ", "that ", "which ", "the "))
        )
    ):
        return found[0]
    if words == ["second"] and (before.endswith("per ") or before[-2:-1].isdigit()):
        return found[0]
    if words[0] in _TIMES:
        is_conjunction = words == ["once"] and not re.match(r" (?:a|per|every|daily)\b|\W*$", after)
        return found[0] if is_conjunction else " ".join([_TIMES[words[0]], *words[1:]])
    # "A thirty-second wait" is far commoner in answers than a 32nd anything.
    unit = [words.pop()] if words[1:] and words[-1] == "second" and words[-2] != "twenty" else []
    written = []
    while words:
        number, used = _read_english(words)
        written.append(number)
        words = words[used:]
    return " ".join(written + unit)


def _read_english(words: list[str]) -> tuple[str, int]:
    """The first number that the words spell, and how many of them it takes."""
    total, group, room, used = Decimal(0), Decimal(0), 100, 0
    for index, word in enumerate(words):
        if word == "a" or word[0].isdigit():
            group, room = Decimal(1 if word == "a" else word), 0
        elif word in _SCALES:
            group, room = (group or 1) * Decimal(_SCALES[word]), 100
            if _SCALES[word] > 100:
                total, group = total + group, Decimal(0)
        elif word == "and" and used and room == 100:
            continue
        elif word == "point" and used and (decimals := _decimals(words[index + 1 :])):
            if group != int(group):  # a second point, as in a version's number
                break
            number, more = _read_english(
                [f"{int(group)}.{decimals}", *words[index + 1 + len(decimals) :]]
            )
            return _digits(total + Decimal(number.removesuffix("th"))), index + len(decimals) + more
        elif _VALUES.get(word, room) >= room:
            break
        elif word in _ORDINALS:
            return _digits(total + group + _ORDINALS[word]) + "th", index + 1
        else:
            group, room = group + _VALUES[word], 10 if _VALUES[word] >= 20 else 0
        used = index + 1
    if not used:
        return words[0], 1
    return _digits(total + group), used


def _decimals(words: list[str]) -> str:
    decimals = ""
    for word in words:
        if _CARDINALS.get(word, 10) > 9:
            break
        decimals += str(_CARDINALS[word])
    return decimals


def _chinese_in_digits(text: str) -> str:
    if "到" in text or "至" in text:
        text = _SHARED_HAN_SCALE.sub(r"\1\3\2\3", text)
    text = _HAN_RUN.sub(_chinese, text)
    if "半" in text and _MAYBE_HALF.search(text):
        text = _HAN_HALF.sub(lambda m: f"{m[1] or 0}.5{m[2] or ''}", text)
    return _HAN_PART.sub(_part, text) if "分之" in text else text


def _part(found: re.Match[str]) -> str:
    whole, part, up_to = found.groups()
    if whole not in ("百", "100"):
        return f"{part}/{whole}"
    return f"{part}-{up_to}%" if up_to else f"{part}%"


def _chinese(found: re.Match[str]) -> str:
    run, text = found[0], found.string
    if run[-1] == "百" and len(run) > 1 and text.startswith("分点", found.end()):
        return _read_chinese(run[:-1]) + "百"
    if not run[0].isdigit() and not _is_number(run, text, found.start(), found.end()):
        return run
    return _read_chinese(run)


def _is_number(run: str, text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 2) : start]
    if before.endswith(("第", "分之", "零下")):
        return True
    if before.endswith(("周", "星期", "礼拜", "统", "唯", "同", "之")) and len(run) == 1:
        return False
    if len(run) == 1 and run in "陆伍肆拾万亿百千":
        return run == "千" and text.startswith("分之", end)
    if len(run) <= 2 and _IDIOM.match(text, start):
        return False
    if len(run) > 1 or _IS_COUNTED.match(text, end):
        return True
    ends_clause = not text[end : end + 1].isalpha()
    return ends_clause and (not before[-1:].isalpha() or before[-1] in "是为有共于")


def _read_chinese(run: str) -> str:
    if "点" in run:
        whole, _, rest = run.partition("点")
        decimals = rest.rstrip("万亿")
        digits = "".join(str(_HAN_DIGITS.get(char, "")) for char in decimals)
        return _read_chinese(f"{_read_chinese(whole)}.{digits or 0}{rest[len(decimals) :]}")
    pieces = _HAN_PIECE.findall(run)
    if not any(piece in _HAN_SCALES for piece in pieces):
        digits = "".join(str(_HAN_DIGITS.get(piece, piece)) for piece in pieces)
        # 两三天 is two or three days; 七六 and 二〇一八 are read digit by digit.
        is_rough = len(pieces) == 2 and digits in "123456789" and run[0] in _HAN_DIGITS
        return "-".join(digits) if is_rough else digits
    return _digits(_add_up(pieces))


def _add_up(pieces: list[str]) -> Decimal:
    total, group, digit, largest = Decimal(0), Decimal(0), Decimal(0), 0
    for piece in pieces:
        scale = _HAN_SCALES.get(piece)
        if scale is None:
            digit = Decimal(_HAN_DIGITS.get(piece, piece))
        elif scale == 1000 and group:  # the 千 of 二十千克
            total, group, digit = Decimal(0), (total + group + digit) * scale, Decimal(0)
        elif scale < 10**4:
            group, digit = group + (digit or 1) * scale, Decimal(0)
        else:
            amount = group + digit
            total = (
                ((total + amount) or 1) * Decimal(scale)
                if scale > largest
                else total + amount * scale
            )
            group, digit, largest = Decimal(0), Decimal(0), max(largest, scale)
    if digit and len(pieces[-1]) == 1 and pieces[-2] in _HAN_SCALES:
        digit *= _HAN_SCALES[pieces[-2]] // 10  # 一万五 is 15,000
    return total + group + digit
