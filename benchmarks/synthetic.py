"""A run directory of any size, made up from the sample handbook, for timing `goldbench report`."""

import json
import random
from array import array
from pathlib import Path

import msgspec

from bench.golden.item import Item
from bench.runner.plan import make_plan
from bench.runner.session import create_directory
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Health, Span, Trial
from benchmarks.page import ROOT

RATE = 500
CONTEXTS = 3
TOKENS = 24


def _reply(item: Item, passages: dict[str, str], draw: random.Random) -> Reply:
    """Most questions get their source and a right answer; the rest get another passage's."""
    ids = list(dict.fromkeys([*item.source, *draw.sample(list(passages), CONTEXTS)]))[:CONTEXTS]
    answer = passages[ids[-1]].partition(". ")[0] + "."
    if draw.random() < 0.85:
        answer = "I could not find that in the handbook."
        if item.answerable:
            lead = passages[ids[0]].partition(". ")[0]
            answer = f"According to the handbook, it is {item.expected_answer[0]}. {lead}."
    return Reply(
        answer=answer,
        contexts=tuple(passages[each] for each in ids),
        context_ids=tuple(ids),
        context_scores=tuple(sorted((round(draw.random(), 3) for _ in ids), reverse=True)),
        input_tokens=300,
        output_tokens=TOKENS,
    )


def make_run(folder: Path, count: int, *, distinct: bool) -> dict[str, array]:
    """Writes `folder/run`, and returns the exact times, in ms, of the replies without error."""
    scenario = {
        "golden": str(ROOT / "golden/handbook.jsonl"),
        "target": {"kind": "openai", "url": "http://127.0.0.1/v1", "model": "never-asked"},
        "stream": True,
        "load": {"rate": RATE, "requests": count},
    }
    (folder / "scenario.yaml").write_text(json.dumps(scenario))
    plan = make_plan(folder / "scenario.yaml")
    directory = create_directory(plan, folder / "run")
    corpus = (ROOT / "golden/handbook.corpus.jsonl").read_text(encoding="utf-8").splitlines()
    passages = {row["id"]: row["text"] for row in map(json.loads, corpus)}
    draw, items = random.Random(1), plan.configurations[0].items
    replies = [_reply(item, passages, draw) for item in items]
    gaps = [tuple(draw.randint(5_000, 40_000) for _ in range(TOKENS - 1)) for _ in range(1000)]
    times = {"ttft_ms": array("d"), "latency_ms": array("d")}
    trial = Trial(number=1, configuration=0, ending="done", sent=count)
    trial.spans, trial.health = [Span(start=0, end=count / RATE)], [Health(worker=0, cpu=0.3)]
    encode = msgspec.json.Encoder().encode
    with directory.records_file(trial).open("wb") as file:
        for number in range(count):
            due, which = number / RATE, draw.randrange(len(items))
            first, own_gaps = due + 0.001 + draw.lognormvariate(-2, 0.6), draw.choice(gaps)
            end = first + sum(own_gaps) / 1e6
            if draw.random() < 0.002:
                reply = Reply(error="http_status", status=503, detail="HTTP 503: overloaded")
            else:
                reply = msgspec.structs.replace(
                    replies[which], first_text=first, first_answer=first, gaps_us=own_gaps
                )
                reply.confidence = draw.random()
                if distinct:
                    reply.answer += f" Your reference is {number}."
                times["ttft_ms"].append((first - due) * 1000)
                times["latency_ms"].append((end - due) * 1000)
            reply.sent, reply.end = due + draw.random() / 2000, end
            file.write(encode(Record(phase="load", item=items[which].id, due=due, reply=reply)))
            file.write(b"\n")
    directory.save(trial)
    return times
