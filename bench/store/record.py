"""One line of a records file. Its times, the reply's too, are seconds since the run began."""

from typing import Literal

from msgspec import Struct

from bench.store.reply import Reply

Phase = Literal[
    "load",  # the only phase that is counted
    "warmup",
    "prime",  # fills the cache for `warm` and `mixed`
    "reference",  # unloaded and unstreamed
    "reference_again",  # shows the service's own randomness
    "exact",  # the target's exact search, the truth for ANN recall
    "calibration",  # sets the length of synthetic prompts
    "fact_check",  # unloaded: can the model find the code in such a prompt?
    "probe_alone",  # a look-alike or paraphrase, asked where no cache can answer it
    "probe_prime",
    "probe_near_miss",
    "probe_paraphrase",
]


class Record(Struct, kw_only=True, omit_defaults=True, gc=False):
    phase: Phase
    item: str | None = None  # the id of an item or near miss; None for other questions
    query: str | None = None  # the text that was sent, when it is not the item's own
    due: float | None = None  # open loops only
    user: int | None = None  # closed loops only; unique across workers
    span: int = 0  # which of the trial's spans a counted request belongs to
    worker: int = 0
    bypass: bool = False
    primed: str | None = None  # in a probe: the id of the item that was put in the cache
    conversation: str | None = None  # its session's id, when it has several turns
    turn: int = 1
    turns: int = 1  # that the conversation has, whether or not all of them were asked
    canary: bool = False  # a conversation that `isolation` added
    session_open_ms: float | None = None  # in a first turn; not part of its latency
    reply: Reply

    @property
    def start(self) -> float:
        """Where its times count from: when it was due in an open loop, or else when sent."""
        return self.reply.sent if self.due is None else self.due

    def repeat_key(self, own_query: str) -> str:
        """Equal for requests that ask the same thing. A follow-up depends on its conversation."""
        text = self.query or own_query
        return text if self.turn == 1 else f"{self.item or self.conversation}\n{text}"

    @property
    def latency_ms(self) -> float:
        return (self.reply.end - self.start) * 1000
