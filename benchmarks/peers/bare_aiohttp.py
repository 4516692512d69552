"""The least that an aiohttp client can do: ask, decode, stamp. It stores and scores nothing."""

import asyncio
import json
import sys
from itertools import count
from time import perf_counter as now

import aiohttp
import msgspec
import uvloop

HEADERS = {"Content-Type": "application/json"}
BODY = b'{"model":"clockwork","stream":%b,"messages":[{"role":"user","content":"Item %d?"}]}'
decode = msgspec.json.Decoder().decode


async def first_token(reply: aiohttp.ClientResponse) -> float:
    rest, words, stamps = b"", [], []
    async for data in reply.content.iter_any():
        stamp = now()
        *events, rest = (rest + data).split(b"\n\n")
        for event in events:
            if event[6:7] == b"{" and (
                word := decode(event[6:])["choices"][0]["delta"].get("content")
            ):
                words.append(word)
                stamps.append(stamp)
    assert "".join(words)
    return stamps[0]


async def main(url: str, users: int, seconds: float, ramp: float, stream: bool) -> list[float]:
    ttfts, serial, flag = [], count(), json.dumps(stream).encode()

    async def user(delay: float) -> None:
        await asyncio.sleep(delay)
        while (start := now()) < end:
            async with http.post(url, data=BODY % (flag, next(serial)), headers=HEADERS) as reply:
                if stream:
                    ttfts.append((await first_token(reply) - start) * 1000)
                else:
                    assert decode(await reply.read())["choices"][0]["message"]["content"]

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        end = now() + seconds
        await asyncio.gather(*(user(ramp * number / users) for number in range(users)))
    return ttfts


if __name__ == "__main__":
    measured = uvloop.run(main(**json.loads(sys.argv[1])))
    with open("ttft_ms.json", "w") as file:
        json.dump(measured, file)
