"""The loads that every tool is given."""

from dataclasses import dataclass, replace

TOKENS = 64
FOLLOWUP = "And item"  # how a follow-up starts, so that the server's log tells them apart
FAST = ("goldbench", "aiohttp", "locust")
SLOW = ("aiperf", "guidellm")  # each run spends longer starting than loading
NATIVE = ("k6", "wrk")  # they parse no reply, and so have no TTFT
TOOLS = ("goldbench", *NATIVE, "aiohttp", "locust", *SLOW)


@dataclass(frozen=True)
class Load:
    seconds: float
    users: int = 0
    rate: int = 0
    stream: bool = False
    tls: bool = False
    soak: bool = False  # compressed records, and a sample that is scored during the load
    turns: int = 1  # of each conversation
    ttft_ms: int = 0
    itl_ms: int = 0
    stall_at: float = 0
    stall_for: float = 0

    @property
    def ramp(self) -> float:
        """Streams start evenly across one reply, or they would stay in step."""
        reply = (self.ttft_ms + (TOKENS - 1) * self.itl_ms) / 1000
        return min(reply, self.seconds * 0.75) if self.stream else 0

    @property
    def server_flags(self) -> list[str]:
        return [
            f"--{name.replace('_', '-')}={getattr(self, name)}"
            for name in ("ttft_ms", "itl_ms", "stall_at", "stall_for")
        ] + [f"--tokens={TOKENS}"]


@dataclass(frozen=True)
class Test:
    load: Load
    tools: tuple[str, ...]
    short: float | None = None  # a CPU test also has a short run, to take from the long one

    def loads(self, tool: str, scale: float) -> dict[str, Load]:
        """Slow tools get a longer run, since their fixed costs vary by more."""
        longer = 6 if self.short and tool in SLOW else 0
        lengths = {"short": self.short, "long": self.load.seconds + longer}
        return {
            name: replace(self.load, seconds=seconds * scale, stall_at=self.load.stall_at * scale)
            for name, seconds in lengths.items()
            if seconds
        }


_PLAIN = Load(5, users=32)
_TOKEN = Load(12, users=64, stream=True, ttft_ms=50, itl_ms=20)
_FEW = Load(4, users=16, stream=True, ttft_ms=50, itl_ms=10)
_MANY = Load(8, users=256, stream=True, ttft_ms=50, itl_ms=20)

TESTS = {
    "plain": Test(_PLAIN, TOOLS, short=1),
    "token": Test(_TOKEN, TOOLS, short=2),
    "plain-tls": Test(replace(_PLAIN, tls=True), ("goldbench", *NATIVE), short=1),
    "token-tls": Test(replace(_TOKEN, tls=True), ("goldbench", *NATIVE), short=2),
    "streams-16": Test(_FEW, ("goldbench",)),
    "streams-256": Test(_MANY, FAST + SLOW),
    "soak": Test(replace(_MANY, soak=True), ("goldbench",)),
    "streams-1000": Test(Load(10, users=1000, stream=True, ttft_ms=50, itl_ms=50), FAST),
    "streams-3000": Test(Load(16, users=3000, stream=True, ttft_ms=50, itl_ms=150), ("goldbench",)),
    "turns": Test(replace(_PLAIN, turns=4), ("goldbench",), short=1),
    "followups": Test(replace(_FEW, seconds=8, turns=4), ("goldbench",)),
    "open-loop": Test(Load(5, rate=2000, ttft_ms=10), ("goldbench",)),
    "stall": Test(Load(10, rate=100, ttft_ms=10, stall_at=4, stall_for=2), ("goldbench",)),
}
