"""One question's way through the service: caches, embed, retrieve, queue, generate."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import aiohttp
import numpy as np
from msgspec import Struct, msgpack

from bench.demo.caches import MemoryStore, RedisStore, SimilarQuestions, Store, cache_key
from bench.demo.embed import Vectors, hashed_embedder, minilm_embedder
from bench.demo.generate import REFUSAL, Usage, ask_model, best_sentence, simulate
from bench.demo.text import Passage, Vocabulary, chunk
from bench.errors import BadInput
from bench.golden.corpus import Document
from bench.scenario.demo import DemoSettings

if TYPE_CHECKING:
    from bench.demo.index import PassageIndex

TOPIC_TURNS = 2


class Answer(Struct):
    text: str = ""
    confidence: float = 0.0
    passages: list[Passage] = []


@dataclass
class RequestState:
    """A request, and what has been found out about it so far."""

    question: str
    cached: bool  # whether it may read and fill the caches
    exact: bool
    earlier: list[str]  # what the user said before, in this conversation
    answer: Answer = field(default_factory=Answer)
    vector: Vectors | None = None
    hits: dict[str, bool] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    usage: Usage = field(default_factory=dict)

    @property
    def topic(self) -> str:
        return " ".join(self.earlier[-TOPIC_TURNS:])

    @property
    def resolved(self) -> str:
        """The question with what it may refer to, which is what is searched for."""
        return f"{self.topic} {self.question}" if self.earlier else self.question

    @property
    def told(self) -> list[Passage]:
        """What the user has stated, and not asked, can be the answer too."""
        statements = (text for text in self.earlier if not text.rstrip().endswith(("?", "？")))
        return [Passage(f"conversation#{n}", "", text) for n, text in enumerate(statements, 1)]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[name] = round((time.perf_counter() - start) * 1000, 3)


class Pipeline:
    def __init__(
        self, documents: Sequence[Document], settings: DemoSettings, session: aiohttp.ClientSession
    ) -> None:
        self.settings, self._session = settings, session
        self._store: Store = (
            RedisStore(settings.redis_url, settings.ttl)
            if settings.redis_url
            else MemoryStore(settings.ttl)
        )
        self._similar = SimilarQuestions()
        self._documents = {document.id: document for document in documents}
        passages = self._chunks(self._documents)
        self._vocabulary = Vocabulary(passages)
        self._embedder = (
            minilm_embedder()
            if settings.embedder == "minilm"
            else hashed_embedder(self._vocabulary, settings.dimensions)
        )
        self.index = self._index(passages)
        # Off the thread that streams, and apart, so that a wait is charged to the slow stage.
        self._embedding, self._searching = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._fetch_slots = asyncio.Semaphore(settings.fetch_slots)
        self._slots = asyncio.Semaphore(settings.slots)
        self.waiting = self.running = self.output_tokens = 0  # for /metrics

    async def prepare(self, state: RequestState) -> None:
        """Everything before generation: finds a cached answer, or passages and their best line."""
        if state.cached and (cached := await self._cached_answer(state)):
            state.answer = msgpack.decode(cached, type=Answer)
            state.hits["answer"] = True
            state.usage.update(input_tokens=0, output_tokens=0)
            return
        vector = await self._embed(state)
        with state.stage("retrieve"):
            passages = [*await self._retrieve(state, vector), *state.told]
            text, confidence = best_sentence(
                state.question, passages, self._vocabulary, state.topic
            )
        if confidence < self.settings.min_confidence:
            text = REFUSAL
        state.answer = Answer(text, round(confidence, 4), passages)

    async def generate(self, state: RequestState) -> AsyncGenerator[str]:
        answer, question = state.answer, state.resolved
        if state.hits.get("answer"):
            yield answer.text
            return
        if (model := self.settings.generator) and answer.text != REFUSAL:
            source = ask_model(self._session, question, answer.passages, model, state.usage)
        else:
            source = simulate(answer.text, question, answer.passages, self.settings, state.usage)
        self.waiting += 1
        try:
            with state.stage("queue"):
                await self._slots.acquire()
        finally:
            self.waiting -= 1
        self.running += 1
        answer.text = ""
        try:
            with state.stage("generate"):
                async for piece in source:
                    answer.text += piece
                    yield piece
        finally:
            self.running -= 1
            self._slots.release()
        self.output_tokens += state.usage.get("output_tokens") or 0
        key = self._answer_key(state)
        if state.cached:
            await self._store.put(key, msgpack.encode(answer))
            if self.settings.semantic_threshold is not None:
                self._similar.add(key, await self._embed(state))

    async def clear_caches(self) -> None:
        self._similar.clear()
        await self._store.clear()

    async def replace_documents(self, documents: Sequence[Document]) -> None:
        """Leaves the caches alone, as many real services do: that is how answers go stale."""
        if self.index.padded:
            raise BadInput("documents cannot be replaced in a padded index. Remove pad_to.")

        def rebuild() -> None:
            updated = self._documents | {document.id: document for document in documents}
            self.index = self._index(self._chunks(updated))
            self._documents = updated

        await asyncio.wrap_future(self._searching.submit(rebuild))

    def _index(self, passages: list[Passage]) -> "PassageIndex":
        # Only after the embedder is made: importing onnxruntime after usearch crashes Python.
        from bench.demo.index import PassageIndex

        return PassageIndex(passages, self._embedder, self.settings)

    def _chunks(self, documents: dict[str, Document]) -> list[Passage]:
        size = self.settings.chunk_size
        if passages := [p for document in documents.values() for p in chunk(document, size)]:
            return passages
        raise BadInput("the corpus holds no text.")

    def _answer_key(self, state: RequestState) -> str:
        earlier = state.earlier if self.settings.cache_by == "conversation" else []
        return cache_key("answer", repr([*earlier, state.question]))

    async def _cached_answer(self, state: RequestState) -> bytes | None:
        if found := await self._store.get(self._answer_key(state)):
            return found
        if (threshold := self.settings.semantic_threshold) is not None:
            for key in self._similar.nearest(await self._embed(state), threshold):
                if found := await self._store.get(key):
                    return found
        return None

    async def _read(self, layer: str, state: RequestState) -> bytes | None:
        if not state.cached:
            return None
        found = await self._store.get(cache_key(layer, state.resolved))
        state.hits[layer] = found is not None
        return found

    async def _write(self, layer: str, state: RequestState, value: bytes) -> None:
        if state.cached:
            await self._store.put(cache_key(layer, state.resolved), value)

    async def _embed(self, state: RequestState) -> Vectors:
        if state.vector is None:
            with state.stage("embed"):
                if found := await self._read("embedding", state):
                    state.vector = np.frombuffer(found, np.int8).copy()
                else:
                    job = self._embedding.submit(self._embedder, state.resolved)
                    state.vector = await asyncio.wrap_future(job)
                    await self._write("embedding", state, state.vector.tobytes())
        return state.vector

    async def _retrieve(self, state: RequestState, vector: Vectors) -> list[Passage]:
        if found := await self._read("retrieval", state):
            return msgpack.decode(found, type=list[Passage])
        limit = self.settings.retrieval_deadline
        deadline = None if limit is None else asyncio.get_running_loop().time() + limit
        job = self._searching.submit(self.index.search, vector, state.exact)
        nearest = await asyncio.wrap_future(job)
        passages = await self._fetch(nearest, deadline)
        if len(passages) < len(nearest):
            state.cached = False  # a hurried answer should not outlive the rush
        await self._write("retrieval", state, msgpack.encode(passages))
        return passages

    async def _fetch(self, nearest: list[Passage], deadline: float | None) -> list[Passage]:
        """Reads from a simulated document store, best first, until the deadline."""
        for count in range(len(nearest)):
            if deadline is not None and asyncio.get_running_loop().time() >= deadline:
                return nearest[:count]
            if self.settings.fetch_time:
                try:
                    async with asyncio.timeout_at(deadline):
                        await self._fetch_slots.acquire()
                except TimeoutError:
                    return nearest[:count]
                try:
                    await asyncio.sleep(self.settings.fetch_time)
                finally:
                    self._fetch_slots.release()
        return nearest
