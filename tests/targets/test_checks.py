import pytest

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.targets.checks import check_target
from bench.targets.target import Capabilities

URL = "http://127.0.0.1:1"
ITEMS = [Item(id="a", query="q", vector=(1.0,), extra={"tenant": 1}), Item(id="b", query="r")]
OWN = {"kind": "http", "url": URL, "body": {"q": "{{query}}"}, "reply": {"answer": "a"}}
EVENTS = {"text": "data.delta", "done": "eof"}


@pytest.mark.parametrize(
    ("changes", "key", "words"),
    [
        ({"url": None}, "target.url", "address"),
        ({"url": "localhost:8000/ask?key=sesame"}, "target.url", "http://"),
        ({"url": "http://127.0.0.1:99999"}, "target.url", "http://"),
        ({"url": "http://{{query}}/"}, "target.url", "same for every question"),
        ({"method": "FETCH"}, "target.method", "GET"),
        ({"body": {"q": "{{qurey}}"}}, "target.body", "Did you mean 'query'"),
        ({"body": {"q": "{query}"}}, "target.body", "never sends the question"),
        ({"body": '{"q": {{query}}}'}, "target.body", "mapping"),
        ({"params": {"t": "{{tenant}}"}}, "target.params", "item 'b'"),
        ({"body": {"v": "{{vector}}"}}, "target.body", "item 'b' has no vector"),
        ({"params": {"stream": True}}, "stream", "opposite"),
        ({"headers": {"Key": "sesame\n"}}, "target.headers.Key", "line break"),
        ({"headers": {"A b": "c"}}, "target.headers", "legal"),
        ({"reply": {"answer": "a["}}, "target.reply.answer", "JMESPath"),
        ({"reply": {"contexts": "c"}}, "target.reply.answer", "needed"),
        ({"events": {"text": "data"}}, "target.events.done", "eof"),
        ({"events": {"done": "eof"}}, "target.events.text", "needed"),
        ({"reply": None, "events": EVENTS}, "stream", "only a stream"),
        ({"strip": "("}, "target.strip", "regular expression"),
        ({"corpus": "docs"}, "target.corpus", "does not apply"),
        ({"proxy": "socks5://me:sesame@127.0.0.1:1"}, "target.proxy", "http://"),
        ({"tls": {"ca": __file__}}, "target.tls.ca", "PEM"),
        ({"cache": {"hit": {"equals": "HIT"}}}, "target.cache.hit", "either"),
        ({"cache": {"bypass": {}}}, "target.cache.bypass", "nothing"),
        ({"kind": "ollama"}, "target.model", "needed"),
        ({"kind": "ragflow"}, "target.params.chat_id", "needed"),
        (
            {"kind": "azure", "url": "http://127.0.0.1:1/openai/deployments/m"},
            "target.url",
            "api-version",
        ),
        ({"kind": "qdrant"}, "target.collection", "needed"),
        ({"setup": [{}]}, "target.setup.0", "either"),
        ({"setup": [{"command": ["docker restart db"]}]}, "target.setup.0.command", "no shell"),
        ({"setup": [{"url": "/{{load.arivals}}"}]}, "target.setup.0", "load.arrivals"),
    ],
)
def test_bad_settings_name_their_key_and_no_secret(configure, changes, key, words):
    with pytest.raises(BadSetting) as raised:
        check_target(configure(**OWN | changes), ITEMS)
    assert raised.value.key == key
    assert words in raised.value.problem
    assert "sesame" not in str(raised.value)


def test_a_stream_that_cannot_be_honoured(configure):
    with pytest.raises(BadSetting, match="describes no stream"):
        check_target(configure({"stream": True}, **OWN), ITEMS)
    with pytest.raises(BadSetting, match="same either way"):
        check_target(configure(settings={"stream": False}, events=EVENTS, **OWN), ITEMS)


def test_bare_warmup_queries_cannot_fill_an_items_field(configure):
    scenario = {"load": {"warmup_queries": ["hi"]}}
    with pytest.raises(BadSetting, match=r"load\.warmup_queries"):
        check_target(configure(scenario, kind="qdrant", url=URL, collection="c"), ITEMS[:1])


def test_capabilities(configure):
    def capabilities(scenario=None, **target):
        return check_target(configure(scenario, **target), ITEMS[:1])

    assert capabilities(kind="openai", url=URL) == Capabilities(streamed=True, unstreamed=True)
    assert capabilities(kind="qdrant", url=URL, collection="c") == Capabilities(
        streamed=False, unstreamed=True, exact=True, retrieval_only=True
    )
    demo = capabilities(kind="demo")
    assert demo.bypass
    assert demo.reset
    assert demo.hit_signal
    assert demo.exact
    assert demo.restarts
    assert capabilities({"stream": True}, kind="lightrag", url=URL).hit_signal
    assert not capabilities(kind="lightrag", url=URL).hit_signal
