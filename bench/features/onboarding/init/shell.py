"""Splits a command line into words, as bash or cmd would. Nothing is run or looked up."""

import re

from bench.errors import BadInput
from bench.features.onboarding.init.parts import Part, Variable, spell
from bench.targets.values import valid_text

_BASH = re.compile(
    r"""(?P<joined>\\\r?\n)|(?P<space>\s+|\\[ \t]+(?=-|\r?\n))|(?P<end>[|;>]|&&)
    |'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^'\\]|\\.)*)'|"(?P<double>(?:[^"\\]|\\.)*)"
    |\\(?P<escaped>.)|(?P<bare>(?:[^\s'"\\|;>$]|\$(?!'))+)|(?P<open>.)""",
    re.VERBOSE | re.DOTALL,
)
_EXPANSION = re.compile(r"""\\\r?\n|\\([$`"\\])|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)|(\$\(|`)""")
_ANSI = re.compile(
    r"((?:\\x[0-9a-fA-F]{1,2}|\\[0-3]?[0-7]{1,2})+)"
    r"|\\(u[0-9a-fA-F]{1,4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|\\(.)",
    re.DOTALL,
)
_CONTROLS = dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_LOOKS_LIKE_CMD = re.compile(r"""\s\^\r?\n|\s\^"|\^\\\^"|[{,]""\w""")
_CMD_WORD = re.compile(r'(?:"(?:\\.|""|[^"\\])*"|\\.|[^\s"])+|(")', re.DOTALL)
_UNCLOSED = "a quote is never closed. Copy the whole command, and give it with `--curl -`."


def split_words(command: str) -> list[str]:
    """Each word as a scenario spells it, in which the shell's variables are still variables."""
    first_quote = re.search("['\"]", command)
    if first_quote and first_quote[0] == '"' and _LOOKS_LIKE_CMD.search(command):
        return _cmd_words(command)
    return _bash_words(command)


def _bash_words(command: str) -> list[str]:
    words: list[list[Part]] = [[]]
    for token in _BASH.finditer(command):
        kind = token.lastgroup or ""
        if kind == "open":
            raise BadInput(_UNCLOSED, "--curl")
        if kind == "end":
            break
        if kind == "space":
            words.append([])
        elif kind == "ansi":
            words[-1].append(valid_text(_ANSI.sub(_unescape, token[kind])))
        elif kind in ("double", "bare"):
            words[-1] += _expanded(token[kind])
        elif kind != "joined":
            words[-1].append(token[kind])
    return [spell(parts) for parts in words if parts]


def _expanded(text: str) -> list[Part]:
    parts: list[Part] = []
    end = 0
    for found in _EXPANSION.finditer(text):
        if found[4]:
            raise BadInput(
                "it runs another command, which goldbench never does. Put $VARIABLE in its place.",
                "--curl",
            )
        name = found[2] or found[3]
        parts += [text[end : found.start()], Variable(name) if name else found[1] or ""]
        end = found.end()
    return [*parts, text[end:]]


def _unescape(found: re.Match[str]) -> str:
    if found[2]:
        return chr(int(found[2][1:], 16))
    if found[3]:
        return _CONTROLS.get(found[3], found[0])
    codes = found[1].split("\\")[1:]
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")  # Firefox writes é as \xe9


def _cmd_words(command: str) -> list[str]:
    # Where a browser escapes its quotes with carets, it escapes much else with them too.
    escapes = r"\^\r?\n|\^(.)" if re.search(r'[\s\\]\^"', command) else r"\^\r?\n()"
    words = []
    for word in _CMD_WORD.finditer(re.sub(escapes, r"\1", command)):
        if word[1]:
            raise BadInput(_UNCLOSED, "--curl")
        words.append(spell([_cmd_unquoted(word[0])]))
    return words


def _cmd_unquoted(word: str) -> str:
    quoted, text = False, []
    for part in re.findall(r'\\["\\]|""|.', word, re.DOTALL):
        if part == '"':
            quoted = not quoted
        elif part != '""' or quoted:
            text.append(part[-1])
    return "".join(text)
