"""What the load needs of a service. A test double fills it as easily as HTTP does."""

from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from bench.golden.item import Item
from bench.scenario.schema import Configuration
from bench.store.reply import Reply

Message = dict[str, str]  # its `role` and its `content`


class Session(Struct, gc=False):
    """What lasts from one turn of a conversation to the next."""

    id: str  # a UUID, new for each conversation
    kept: dict[str, Any] = {}  # values that the service gave, for templates


class Question(Struct, frozen=True, gc=False):
    text: str
    item: Item | None = None  # None for a warm-up or logged query that the golden set lacks
    stream: bool = False
    bypass: bool = False
    exact: bool = False
    history: tuple[Message, ...] = ()  # the earlier turns, with the service's own replies
    session: Session | None = None  # None for a single turn, unless the target has `sessions`

    @property
    def expects_tools(self) -> bool:
        """Whether a reply may end in a tool call."""
        return bool(self.item and self.item.expected_tools)

    def following(self, asked: "Question", answer: str) -> "Question":
        """This question as the next turn of the conversation in which `asked` got `answer`."""
        history = (*asked.history, {"role": "user", "content": asked.text})
        if answer:  # a reply that ends in a tool call has none, and some services refuse ""
            history += ({"role": "assistant", "content": answer},)
        return replace(self, history=history, session=asked.session)


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a target can honour, known before anything is sent."""

    streamed: bool
    unstreamed: bool
    bypass: bool = False
    reset: bool = False
    hit_signal: bool = False
    exact: bool = False
    retrieval_only: bool = False  # returns neighbours, and no answer to score
    restarts: bool = False  # starts afresh for each trial, so it inherits no cache


class Sessions(Protocol):
    """For a service that keeps each conversation itself."""

    async def open(self, question: Question) -> Reply | None:
        """Comes before the first turn. A failure is returned as that turn's reply, never raised."""

    async def close(self, question: Question) -> str | None:
        """Comes once for each that opened, however it ended. Returns why it failed, if it did."""


class Target(Protocol):
    sessions: Sessions | None

    def prepare(self, question: Question) -> None:
        """Do ahead of time whatever asking this question would otherwise do on the clock."""

    async def ask(self, question: Question) -> Reply:
        """Ask once, within the timeout. A failure is a reply with an `error`, never raised."""

    async def reset(self) -> None:
        """Empty the service's cache, or raise TargetUnavailable."""


class Client(Target, Protocol):
    """The target of one kind of service. Making one starts nothing and sends nothing."""

    def __init__(self, configuration: Configuration) -> None: ...

    @staticmethod
    def stream_modes(configuration: Configuration) -> set[bool]:
        """The values of `stream` that it can honour. Raises BadSetting for any wrong setting."""

    async def close(self) -> None: ...
