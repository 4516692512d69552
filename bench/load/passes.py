"""How many conversations and requests a pass over the golden set has, with its canaries."""

from collections.abc import Sequence

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden import canary
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.scenario.schema import Scenario


class Passes(Struct, frozen=True):
    """Each method counts over the first so many passes. An item alone is a conversation too."""

    golden_conversations: int
    golden_turns: int
    canary_share: float

    @classmethod
    def of(cls, scenario: Scenario, items: Sequence[Item]) -> "Passes":
        share = scenario.isolation.share if scenario.isolation else 0.0
        if scenario.isolation and not 0 < share <= 0.9:
            raise BadSetting("isolation.share", "must be above 0% and at most 90%, such as 10%.")
        return cls(len(conversations(items)), len(items), share)

    def canaries(self, passes: int) -> int:
        if not (passes and self.canary_share):
            return 0
        odds = self.canary_share / (1 - self.canary_share)
        return max(1, round(passes * self.golden_conversations * odds))

    def conversations(self, passes: int) -> int:
        return passes * self.golden_conversations + self.canaries(passes)

    def turns(self, passes: int) -> int:
        return passes * self.golden_turns + canary.TURNS * self.canaries(passes)

    @property
    def has_followups(self) -> bool:
        return self.turns(1) > self.conversations(1)
