import asyncio
from collections import Counter, defaultdict

import pytest

from bench.errors import BadSetting
from bench.golden.canary import code_of, codes_in
from bench.golden.item import Item
from bench.store.reply import Reply, now

ITEMS = [
    Item(id=f"{name}{turn}", query=f"{name}{turn}", conversation=name, turn=turn)
    for name, length in {"a": 3, "b": 4, "c": 2}.items()
    for turn in range(1, length + 1)
] + [Item(id="alone", query="alone")]
LOOPS = [{"concurrency": 3}, {"rate": 1000}]


class Chat:
    """Numbers its answers, fails the questions in `fails`, and may keep sessions."""

    def __init__(self, fails=(), keeps_sessions=False, opening=0.0):
        self.sessions = self if keeps_sessions else None
        self.fails, self.opening = fails, opening
        self.asked, self.opened, self.closed = [], [], []

    def prepare(self, question):
        pass

    async def reset(self):
        pass

    async def open(self, question):
        await asyncio.sleep(self.opening)
        self.opened.append(question.session.id)

    async def close(self, question):
        self.closed.append(question.session.id)
        return "HTTP 500" if question.item.id == "alone" else None

    async def ask(self, question):
        sent = now()
        self.asked.append(question)
        answer = f"answer {len(self.asked)}"
        await asyncio.sleep(0.001)
        error = "timeout" if question.text in self.fails else None
        return Reply(sent=sent, end=now(), answer=answer, error=error)


def by_conversation(records):
    found = defaultdict(list)
    for record in records:
        found[record.conversation or id(record)].append(record)
    return list(found.values())


@pytest.mark.parametrize("loop", LOOPS)
async def test_passes_count_conversations_whose_turns_carry_the_services_replies(run, loop):
    outcome = await run(chat := Chat(), items=ITEMS, load=loop | {"passes": 2})
    assert Counter(r.item for r in outcome.load) == {item.id: 2 for item in ITEMS}
    for turns in by_conversation(outcome.load):
        assert [r.turn for r in turns] == list(range(1, turns[0].turns + 1))
        assert len({r.user for r in turns}) == 1
        last = chat.asked[int(turns[-1].reply.answer.split()[1]) - 1]
        said = [text for r in turns[:-1] for text in (r.item, r.reply.answer)]
        assert [message["content"] for message in last.history] == said


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("requests", [1, 10, 17])
async def test_requests_count_turns(run, loop, requests):
    outcome = await run(Chat(), items=ITEMS, load=loop | {"requests": requests})
    assert len(outcome.load) == requests
    assert sum(turns[-1].turn < turns[-1].turns for turns in by_conversation(outcome.load)) <= 1


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_failed_turn_ends_its_conversation(run, loop):
    outcome = await run(Chat(fails={"b2"}), items=ITEMS, load=loop)
    assert {item.id for item in ITEMS} - {r.item for r in outcome.load} == {"b3", "b4"}


async def test_a_closed_loop_makes_up_for_abandoned_turns(run):
    outcome = await run(Chat(fails={"b1"}), items=ITEMS, load={"concurrency": 2, "requests": 20})
    assert len(outcome.load) == 20


async def test_the_budget_counts_turns(run):
    outcome = await run(Chat(), items=ITEMS, budget={"requests": 5})
    assert (outcome.trial.ending, len(outcome.load)) == ("budget", 5)


async def test_an_open_loop_starts_conversations_at_the_rate_over_their_mean_length(run):
    load = {"rate": 250, "arrivals": "constant", "think_time": 0.02, "passes": 2}
    outcome = await run(Chat(), items=ITEMS, load=load)
    starts = [r.due for r in outcome.load if r.turn == 1]
    assert [due - starts[0] for due in starts] == pytest.approx([n / 100 for n in range(8)])
    for turns in by_conversation(outcome.load):
        assert [r.due for r in turns[1:]] == pytest.approx([r.reply.end + 0.02 for r in turns[:-1]])


@pytest.mark.parametrize("loop", [{"concurrency": 3}, {"rate": 200}])
async def test_passes_count_no_turn_of_a_conversation_that_the_warmup_began(run, loop):
    load = loop | {"warmup": 0.05, "think_time": 0.02, "passes": 1}
    outcome = await run(Chat(), items=ITEMS, load=load)
    assert sorted(r.item for r in outcome.load) == sorted(item.id for item in ITEMS)


async def test_priming_the_reference_and_cold_passes_ask_whole_conversations(run):
    warm = await run(Chat(), items=ITEMS, cache={"mode": "warm"}, reference=True)
    cold = await run(Chat(), items=ITEMS, cache={"mode": "cold"}, load={"passes": 2})
    second = [record for record in cold.load if record.span == 1]
    for records in (warm.phase("prime"), warm.phase("reference"), second):
        assert sorted((r.item, r.turn) for r in records) == sorted(
            (item.id, item.turn or 1) for item in ITEMS
        )


@pytest.mark.parametrize("loop", [{"concurrency": 4}, {"rate": 200}])
async def test_sessions_that_the_loads_end_cuts_off_are_closed(run, loop):
    chat = Chat(keeps_sessions=True)
    await run(chat, items=ITEMS[:-1], load=loop | {"duration": 0.3, "think_time": 0.2})
    assert chat.opened
    assert sorted(chat.closed) == sorted(chat.opened)


async def test_opening_a_session_is_timed_apart_and_a_failed_close_is_counted(run):
    outcome = await run(Chat(keeps_sessions=True, opening=0.03), items=ITEMS, load={"rate": 1000})
    assert [r.session_open_ms is not None for r in outcome.load] == [
        r.turn == 1 for r in outcome.load
    ]
    assert outcome.load[0].due - outcome.trial.spans[0].start > 0.025
    assert (outcome.trial.unclosed, outcome.trial.why_unclosed) == (1, "HTTP 500")


@pytest.mark.parametrize("loop", LOOPS)
async def test_canaries_are_added_to_a_pass_each_with_a_code_of_its_own(run, loop):
    outcome = await run(Chat(), items=ITEMS, isolation={"share": 0.2}, load=loop | {"passes": 3})
    canaries = by_conversation(record for record in outcome.load if record.canary)
    assert (len(canaries), len(outcome.load)) == (3, 36)
    assert len({asks.query for _states, asks in canaries}) == 1
    for states, _asks in canaries:
        assert codes_in(states.query) == {code_of(states.conversation)}


def test_a_code_is_found_however_it_is_set_but_not_when_it_is_garbled():
    code = code_of("0123abcd-0000")
    assert codes_in(f"编号是**{code.lower().replace('-', '‑')}**。") == {code}
    assert codes_in(code.replace("0123", "0128")) == set()


def test_an_open_loop_takes_a_think_time_only_between_turns(plan):
    assert plan(items=ITEMS, load={"rate": 5, "think_time": 1}).requests == len(ITEMS)
    with pytest.raises(BadSetting, match="closed loop"):
        plan(load={"rate": 5, "think_time": 1})
