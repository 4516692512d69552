import json
import random
import re
import shlex

import pytest

from bench.errors import BadInput
from bench.features.onboarding.init.curl import from_curl
from bench.features.onboarding.init.parts import Variable, split
from bench.features.onboarding.init.shell import split_words

BODY = {"q": 'It\'s 100% 中文 & é!\n"ok"?', "k": 3}
COPIED = {
    "chrome": r"""curl 'http://h/ask?a=1&b=2' \
  -H 'accept: */*' \
  -H 'accept-language: en-GB,en;q=0.9' \
  -H 'content-type: application/json' \
  -b 's=1; t=2' \
  -H 'priority: u=1, i' \
  -H 'sec-ch-ua: "Chromium";v="140", "Not=A?Brand";v="24"' \
  -H 'user-agent: Mozilla/5.0 (X11; Linux x86_64)' \
  --data-raw $'{"q":"It\'s 100% 中文 & é\u0021\\n\\"ok\\"?","k":3}'""",
    "chrome cmd": r"""curl ^"http://h/ask?a=1^&b=2^" ^
  -H ^"accept: */*^" ^
  -H ^"content-type: application/json^" ^
  -b ^"s=1; t=2^" ^
  -H ^"sec-ch-ua: ^\^"Chromium^\^";v=^\^"140^\^"^" ^
  --data-raw ^"^{^\^"q^\^":^\^"It's 100^% ^中^文 ^& ^é^!"""
    r'''^\^\n^\^\^\^"ok^\^\^\^"?^\^",^\^"k^\^":3^}^"''',
    "firefox": r"""curl 'http://h/ask?a=1&b=2' --compressed -X POST -H 'User-Agent: Mozilla/5.0' """
    r"""-H 'Accept-Encoding: gzip, deflate, br' -H 'Content-Type: application/json' """
    r"""-H 'Connection: keep-alive' -H 'Cookie: s=1; t=2' -H 'Pragma: no-cache' """
    r"""--data-raw $'{"q":"It\'s 100% \u4e2d\u6587 & \xe9\041\\n\\"ok\\"?","k":3}'""",
    "firefox cmd": r"""curl "http://h/ask?a=1&b=2" -X POST -H "Cookie: s=1; t=2" """
    r'''--data-raw "{""q"":""It's 100"%" 中文 & é!\\n\\""ok\\""?"",""k"":3}"''',
    "safari": r"""curl 'http://h/ask?a=1&b=2' \
-X 'POST' \
-H 'Content-Length: 50' \
-H 'Host: h' \
-H 'Cookie: s=1; t=2' \
--data-binary $'{"q":"It\'s 100% \u4e2d\u6587 & \xc3\xa9\x21\\n\\"ok\\"?","k":3}'""",
    "typed": "$ curl -sSL -XPOST h/ask?a=1\\&b=2 -b s=1 -b t=2 --json "
    + shlex.quote(json.dumps(BODY))
    + " | jq .",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("browser", COPIED)
def test_every_form_is_the_same_request(browser, line_end):
    sample = from_curl(COPIED[browser].replace("\n", line_end))
    assert (sample.origin, sample.path) == ("http://h", "/ask")
    assert sample.query == [("a", "1"), ("b", "2")]
    assert sample.headers == {"Cookie": "s=1; t=2"}
    assert sample.body == BODY


def test_quoting_is_undone_for_any_word():
    def for_cmd(word):
        word = word.replace("\\", "\\\\").replace('"', '\\"')
        return '^"' + re.sub(r"""[^a-z\s_\-:=+~'/.,?;()*`]""", r"^\g<0>", word) + '^"'

    chance = random.Random(1)
    for _ in range(300):
        letters = "ab '\"\\$`^&|;%{}()中😀"
        words = ["curl", *("".join(chance.choices(letters, k=6)) for _ in range(3))]
        for command in (shlex.join(words), " ".join(["curl", *map(for_cmd, words[1:])])):
            assert [split(word) for word in split_words(command)] == [[word] for word in words]


@pytest.mark.parametrize(
    "data", [r"""'{"q": "\u0024{HO\u004dE} \u007b{id}}"}'""", "q=%24%7BHOME%7D+%7B%7Bid%7D%7D"]
)
def test_encoded_text_never_becomes_a_variable(data):
    assert split(from_curl(f"curl h -d {data}").body["q"]) == ["${HOME} {{id}}"]


def test_a_dollar_sign_before_a_variable_does_not_escape_it():
    assert split(from_curl(r'curl h -d "q=\$$PRICE"').body["q"]) == ["$", Variable("PRICE")]


def test_get_moves_the_data_to_the_url():
    sample = from_curl("curl -G h/s -d k=3 --data-urlencode 'q=a & b?' -k")
    assert (sample.query, sample.body) == ([("k", "3"), ("q", "a & b?")], None)
    assert sample.tls == {"verify": False}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("Invoke-WebRequest -Uri h", "Copy as cURL"),
        ("", "must start with curl"),
        ("curl h -H 'X: hunter2", "never closed"),
        ('curl h -H "X: $(echo hunter2)"', "runs another command"),
        ("curl h -d @hunter2.json", "names a file"),
        ("curl h -b hunter2.txt", "names a file"),
        ("curl h -F q=hunter2", "multipart"),
        ("curl h --aws-sigv4=hunter2", "--aws-sigv4 is not understood"),
        ("curl h -H", "has no value"),
        ("curl h hunter2", "needs one URL"),
        ("curl ftp://u:hunter2@h/", "must be like http"),
        ("curl h -H hunter2", "Name: value"),
        ("curl h -d '{\"hunter2\":'", "not valid JSON"),
        ("curl h -d " + "[" * 40 + "1" + "]" * 40, "nested"),
        ("curl h -d " + "a" * 100_000, "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_command_is_explained_and_never_quoted(command, words):
    with pytest.raises(BadInput, match=words) as caught:
        from_curl(command)
    assert "hunter2" not in str(caught.value)
