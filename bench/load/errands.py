"""The uncounted requests and the resets that come before and after the load."""

from collections.abc import Sequence
from math import ceil
from typing import Literal

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.load.probe import Cue, probe_cues
from bench.load.questions import ask_for, match_items
from bench.load.replay import QueryLog
from bench.load.shape import Shape
from bench.records.record import Phase
from bench.scenario.schema import Configuration, Scenario
from bench.targets.target import Abilities

MAX_PRIMING_USERS = 8
RESET: Literal["reset"] = "reset"


class Errand(Struct, frozen=True):
    name: str  # for the live view
    cues: list[Cue]
    users: int = 1
    max_rate: float | None = None
    every_repeat: bool = False

    @property
    def requests(self) -> int:
        return sum(cue != RESET for cue in self.cues)


def plan_errands(
    configuration: Configuration,
    items: Sequence[Item],
    abilities: Abilities,
    shape: Shape,
    log: QueryLog | None,
) -> tuple[list[Errand], list[Errand]]:
    """What is done before the load, and after it."""
    scenario = configuration.scenario
    cache, max_rate = scenario.cache, scenario.load.max_rate
    before: list[Errand] = []
    after: list[Errand] = []
    if scenario.ann and scenario.ann.truth == "target":
        if not abilities.exact:
            raise BadSetting(
                "ann.truth",
                "this target has no exact search. Describe it in target.exact, or use "
                "'golden' or 'vectors'.",
            )
        before += _uncached(scenario, items, abilities, ("exact",))
    if scenario.reference:
        # Afterwards is the only time at which it cannot disturb a cache that is not ours to reset.
        untouchable = cache.mode == "as-is" or not (abilities.bypass or abilities.reset)
        passes = _uncached(scenario, items, abilities, ("reference", "reference_again"))
        (after if untouchable and not cache.update else before).extend(passes)
    if cache.mode in ("warm", "mixed"):
        before += _priming(scenario, items, abilities, shape, log)
    if cache.probe:
        after.append(Errand("probe", probe_cues(configuration, items, abilities, log), 1, max_rate))
    return before, after


def _uncached(
    scenario: Scenario, items: Sequence[Item], abilities: Abilities, phases: tuple[Phase, ...]
) -> list[Errand]:
    """A pass for each phase, one question at a time, kept from the cache as far as it can be."""
    manner = {
        "stream": not abilities.unstreamed,
        "bypass": abilities.bypass,
        "exact": "exact" in phases,
    }
    asks = [ask_for(item, item.query, primed=None, **manner) for item in items]
    fenced = abilities.reset and not abilities.bypass and scenario.cache.mode != "none"
    fence: list[Cue] = [RESET] if fenced else []
    errands = [
        Errand(phase, fence + [(phase, ask) for ask in asks], 1, scenario.load.max_rate)
        for phase in phases
    ]
    errands[-1].cues.extend(fence)
    return errands


def _priming(
    scenario: Scenario,
    items: Sequence[Item],
    abilities: Abilities,
    shape: Shape,
    log: QueryLog | None,
) -> list[Errand]:
    pairs = match_items(log.queries, items).items() if log else [(i.query, i) for i in items]
    cues: list[Cue] = [
        ("prime", ask_for(item, text, stream=scenario.stream)) for text, item in pairs
    ]
    # Never harder than the load itself: an overloaded service would cache its worst answers.
    users = min(ceil(shape.peak), MAX_PRIMING_USERS)
    max_rate = shape.peak if shape.open else scenario.load.max_rate
    reset = [Errand("prime", [RESET], every_repeat=True)] if abilities.reset else []
    return [*reset, Errand("prime", cues, users, max_rate, every_repeat=True)]
