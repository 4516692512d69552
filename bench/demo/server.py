"""The demo service's HTTP routes."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated, Any

import aiohttp
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from bench.demo.pipeline import Pipeline, RequestState
from bench.errors import BadInput
from bench.golden.corpus import Document, read_corpus
from bench.scenario.demo import DemoSettings

STARTER_CORPUS = Path(__file__).parent / "starter" / "corpus.jsonl"
_PIPELINE = web.AppKey("pipeline", Pipeline)


class _Message(msgspec.Struct):
    role: str
    content: str


class _Ask(msgspec.Struct):
    question: Annotated[str, msgspec.Meta(min_length=1, max_length=10_000)]
    history: list[_Message] = []
    stream: bool = False
    exact: bool = False


class _NewDocument(msgspec.Struct):
    id: str
    text: str
    title: str = ""


class _Replace(msgspec.Struct):
    documents: list[_NewDocument]


def serve(
    corpus: Path | None, settings: DemoSettings, port: int, ready: Callable[[int], None]
) -> None:
    """Serves on loopback until interrupted. `ready` is given the port."""
    documents = read_corpus(corpus or STARTER_CORPUS)

    async def run() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            app = web.Application(middlewares=[_errors_as_json])
            app[_PIPELINE] = Pipeline(documents, settings, session)
            app.router.add_post("/ask", _ask)
            app.router.add_post("/cache/clear", _clear)
            app.router.add_post("/documents", _replace)
            app.router.add_get("/health", _health)
            app.router.add_get("/metrics", _metrics)
            # A request whose client has left gives up its place in the queue.
            runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.5)
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
            except OSError as error:
                raise BadInput(f"cannot listen on port {port}: {error.strerror}.") from None
            else:
                ready(runner.addresses[0][1])
                await asyncio.Event().wait()
            finally:
                await runner.cleanup()

    asyncio.run(run())


def _json(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    encoded = msgspec.json.encode(body)
    return web.Response(
        body=encoded, status=status, headers=headers, content_type="application/json"
    )


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        return _json({"error": error.text}, error.status)
    except BadInput as error:
        return _json({"error": str(error)}, 400)
    except Exception as error:  # Redis or the generator has failed; the service goes on
        return _json({"error": str(error) or repr(error)}, 500)


async def _body(request: web.Request, shape: type[Any]) -> Any:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"cannot read the body: {error}") from None


async def _ask(request: web.Request) -> web.StreamResponse:
    pipeline = request.app[_PIPELINE]
    ask: _Ask = await _body(request, _Ask)
    bypass = "no-cache" in request.headers.get("Cache-Control", "").lower()
    cached = pipeline.settings.ttl > 0 and not bypass and not ask.exact
    earlier = [message.content for message in ask.history if message.role == "user"]
    state = RequestState(ask.question, cached, ask.exact, earlier)
    await pipeline.prepare(state)
    if ask.stream:
        return await _stream(request, state)
    answer = "".join([piece async for piece in pipeline.generate(state)])
    body = {"answer": answer} | _opening(state) | _closing(state)
    return _json(body, headers=_headers(request, state))


async def _stream(request: web.Request, state: RequestState) -> web.StreamResponse:
    response = web.StreamResponse(headers=_headers(request, state))
    response.content_type = "text/event-stream"

    async def send(event: dict[str, Any]) -> None:
        await response.write(b"data: " + msgspec.json.encode(event) + b"\n\n")

    try:
        await response.prepare(request)
        await send(_opening(state))
        async with aclosing(request.app[_PIPELINE].generate(state)) as pieces:
            async for piece in pieces:
                await send({"delta": piece})
        await send(_closing(state))
        await response.write_eof(b"data: [DONE]\n\n")
    except Exception as error:
        with suppress(ConnectionError):
            await send({"error": str(error) or repr(error)})
    return response


def _opening(state: RequestState) -> dict[str, Any]:
    contexts = [{"id": p.id, "text": p.text, "score": p.score} for p in state.answer.passages]
    return {"contexts": contexts, "confidence": state.answer.confidence}


def _closing(state: RequestState) -> dict[str, Any]:
    return {"usage": state.usage, "timings": state.timings}


def _headers(request: web.Request, state: RequestState) -> dict[str, str]:
    real = request.app[_PIPELINE].settings.generator
    headers = {"X-Cache": "MISS", "X-Generation": "model" if real else "simulated"}
    for layer, hit in state.hits.items():
        name = "X-Cache" if layer == "answer" else f"X-Cache-{layer.title()}"
        headers[name] = "HIT" if hit else "MISS"
    if state.timings:
        headers["Server-Timing"] = ", ".join(f"{k};dur={v}" for k, v in state.timings.items())
    return headers


async def _clear(request: web.Request) -> web.Response:
    await request.app[_PIPELINE].clear_caches()
    return _json({"cleared": True})


async def _replace(request: web.Request) -> web.Response:
    body: _Replace = await _body(request, _Replace)
    documents = [Document(id=d.id, title=d.title, text=d.text) for d in body.documents]
    await request.app[_PIPELINE].replace_documents(documents)
    return _json({"replaced": len(documents)})


async def _health(request: web.Request) -> web.Response:
    return _json({"status": "ok", "vectors": len(request.app[_PIPELINE].index)})


async def _metrics(request: web.Request) -> web.Response:
    """In Prometheus's text format."""
    pipeline = request.app[_PIPELINE]
    figures = [
        ("demo_requests_waiting", "gauge", pipeline.waiting),
        ("demo_requests_running", "gauge", pipeline.running),
        ("demo_output_tokens_total", "counter", pipeline.output_tokens),
    ]
    lines = (f"# TYPE {name} {kind}\n{name} {value}\n" for name, kind, value in figures)
    return web.Response(text="".join(lines))
