"""A follow-up's request carries the earlier turns."""

import json

import msgspec
import pytest

from bench.golden.item import Item
from bench.scenario.schema import Scenario
from bench.targets.request import RequestBuilder
from bench.targets.target import Question, Session

EARLIER = [{"role": "user", "content": "保修多久？"}, {"role": "assistant", "content": "{{query}}"}]
ASKED = {"role": "user", "content": "And the battery?"}
SYSTEM = {"role": "system", "content": "Be brief."}


def body_of(target, history=EARLIER, **fields):
    target = {"url": "http://127.0.0.1:1"} | target
    scenario = msgspec.convert({"golden": {"path": "unused"}, "target": target}, Scenario)
    item = Item(id="c-2", query=ASKED["content"], extra=fields)
    question = Question(item.query, item, history=tuple(history), session=Session("s1"))
    return json.loads(RequestBuilder(scenario).build(question, "u").body)


@pytest.mark.parametrize("kind", ["openai", "azure", "vllm", "anthropic", "ollama"])
def test_chat_kinds_send_the_earlier_turns_whatever_the_items_fields(kind):
    body = body_of({"kind": kind, "model": "m"}, messages="a column")
    assert body["messages"] == [*EARLIER, ASKED]


def test_responses_turns_its_input_into_messages_only_for_a_follow_up():
    typed = [turn | {"type": "message"} for turn in EARLIER]
    assert body_of({"kind": "responses"})["input"] == [*typed, ASKED]
    assert body_of({"kind": "responses"}, history=[])["input"] == ASKED["content"]


def test_lightrag_has_a_key_for_the_earlier_turns():
    assert body_of({"kind": "lightrag"})["conversation_history"] == EARLIER


@pytest.mark.parametrize(
    "rest",
    [
        [{"role": "user", "content": "{{query}}"}],
        ["{{history}}", {"role": "user", "content": "{{query}}"}],
        ["{{messages}}"],
    ],
)
def test_a_system_prompt_stays_first(rest):
    body = body_of({"kind": "openai", "body": {"messages": [SYSTEM, *rest]}})
    assert body["messages"] == [SYSTEM, *EARLIER, ASKED]


def test_templates_name_the_conversation():
    target = {"kind": "http", "body": {"h": "{{history}}", "m": "{{messages}}", "s": "{{session}}"}}
    assert body_of(target) == {"h": EARLIER, "m": [*EARLIER, ASKED], "s": "s1"}


def test_an_items_own_field_wins():
    target = {"kind": "http", "body": {"s": "{{session}}"}}
    body = body_of(target, session="mine")
    assert body["s"] == "mine"
