"""From passages to an answer: pick a sentence and pace it, or ask a real model."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence, Set

import aiohttp
import msgspec

from bench.demo.text import Passage, Vocabulary, terms, tokens
from bench.scenario.demo import DemoGenerator, DemoSettings
from bench.text.sentences import split_sentences

REFUSAL = "FAIL_RESPONSE"
TOPIC_WEIGHT = 0.5
_INSTRUCTION = (
    "Answer the question in one short sentence, using only the passages. "
    f"If they do not hold the answer, reply {REFUSAL}."
)

Usage = dict[str, int]


def best_sentence(
    question: str, passages: Sequence[Passage], vocabulary: Vocabulary, topic: str = ""
) -> tuple[str, float]:
    """The sentence that covers most of the question's terms, by rarity, and that share.

    A term that is only in the title, or elsewhere in the passage, earns part of its weight.
    A follow-up's `topic`, the questions before it, decides between sentences that fit it alike.
    """
    asked, earlier = (
        {term: vocabulary.weight(term) for term in sorted(terms(text))}
        for text in (question, topic)
    )
    best, confidence, best_fit = REFUSAL, 0.0, 0.0
    for passage in passages:
        title, nearby = terms(passage.title), terms(passage.text)
        for sentence in split_sentences(passage.text):
            own = terms(sentence)
            covered = _covered(asked, own, title, nearby)
            fit = covered + TOPIC_WEIGHT * _covered(earlier, own, title, nearby)
            if fit > best_fit:
                best, confidence, best_fit = sentence.strip(), covered, fit
    return best, confidence


def _covered(weights: dict[str, float], own: Set[str], title: Set[str], nearby: Set[str]) -> float:
    covered = sum(
        weight * max(term in own, 0.9 * (term in title), 0.4 * (term in nearby))
        for term, weight in weights.items()
    )
    return covered / (sum(weights.values()) or 1.0)


async def simulate(
    answer: str, question: str, passages: Sequence[Passage], settings: DemoSettings, usage: Usage
) -> AsyncIterator[str]:
    pieces = tokens(answer)
    usage["input_tokens"] = len(tokens(question)) + sum(len(tokens(p.text)) for p in passages)
    usage["output_tokens"] = len(pieces)
    first = time.perf_counter() + settings.first_token_time
    for number, piece in enumerate(pieces):
        if (wait := first + number * settings.token_time - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
        yield piece


async def ask_model(
    session: aiohttp.ClientSession,
    question: str,
    passages: Sequence[Passage],
    model: DemoGenerator,
    usage: Usage,
) -> AsyncIterator[str]:
    evidence = "\n\n".join(f"{p.title}\n{p.text}" for p in passages)
    body = {
        "model": model.model,
        "messages": [
            {"role": "system", "content": _INSTRUCTION},
            {"role": "user", "content": f"Passages:\n{evidence}\n\nQuestion: {question}"},
        ],
        "temperature": 0,
        "max_tokens": model.max_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    key = os.environ.get("GOLDBENCH_DEMO_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    url = model.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    async with session.post(url, json=body, headers=headers) as response:
        if response.status != 200:
            raise ConnectionError(f"the generator answered HTTP {response.status}")
        async for line in response.content:
            if not line.startswith(b"data:"):
                continue
            if (data := line[5:].strip()) == b"[DONE]":
                return
            event = msgspec.json.decode(data)
            if event.get("error"):
                raise ConnectionError(f"the generator failed: {event['error']}")
            if counted := event.get("usage"):
                usage["input_tokens"] = counted["prompt_tokens"]
                usage["output_tokens"] = counted["completion_tokens"]
            for choice in event.get("choices") or ():
                if text := choice.get("delta", {}).get("content"):
                    yield text
    raise ConnectionError("the generator's stream ended early")
