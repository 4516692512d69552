"""The uncounted requests and the resets that come before and after the load."""

from collections.abc import Sequence
from math import ceil
from typing import Literal

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.load.cache_probe import Action, probe_actions
from bench.load.profile import LoadProfile
from bench.load.query_log import QueryLog
from bench.load.sampler import ask_for, match_items
from bench.scenario.schema import Configuration, Scenario
from bench.store.record import Phase
from bench.targets.target import Capabilities

MAX_PRIMING_USERS = 8
RESET: Literal["reset"] = "reset"


class UncountedPhase(Struct, frozen=True):
    name: str  # for the live view
    actions: list[Action]
    users: int = 1
    max_rate: float | None = None
    every_repeat: bool = False

    @property
    def requests(self) -> int:
        return sum(action != RESET for action in self.actions)


def plan_phases(
    configuration: Configuration,
    items: Sequence[Item],
    capabilities: Capabilities,
    profile: LoadProfile,
    log: QueryLog | None,
) -> tuple[list[UncountedPhase], list[UncountedPhase]]:
    """What is done before the load, and after it."""
    scenario = configuration.scenario
    cache, max_rate = scenario.cache, scenario.load.max_rate
    before: list[UncountedPhase] = []
    after: list[UncountedPhase] = []
    if scenario.ann and scenario.ann.truth == "target":
        if not capabilities.exact:
            raise BadSetting(
                "ann.truth",
                "this target has no exact search. Describe it in target.exact, or use "
                "'golden' or 'vectors'.",
            )
        before += _uncached(scenario, items, capabilities, ("exact",))
    if scenario.reference:
        # Afterwards is the only time at which it cannot disturb a cache that is not ours to reset.
        untouchable = cache.mode == "as-is" or not (capabilities.bypass or capabilities.reset)
        passes = _uncached(scenario, items, capabilities, ("reference", "reference_again"))
        (after if untouchable and not cache.update else before).extend(passes)
    if cache.mode in ("warm", "mixed"):
        before += _priming(scenario, items, capabilities, profile, log)
    if cache.probe:
        after.append(
            UncountedPhase(
                "probe", probe_actions(configuration, items, capabilities, log), 1, max_rate
            )
        )
    return before, after


def _uncached(
    scenario: Scenario, items: Sequence[Item], capabilities: Capabilities, phases: tuple[Phase, ...]
) -> list[UncountedPhase]:
    """A pass for each phase, one question at a time, kept from the cache as far as it can be."""
    options = {
        "stream": not capabilities.unstreamed,
        "bypass": capabilities.bypass,
        "exact": "exact" in phases,
    }
    asks = [ask_for(item, item.query, primed=None, **options) for item in items]
    fenced = capabilities.reset and not capabilities.bypass and scenario.cache.mode != "none"
    fence: list[Action] = [RESET] if fenced else []
    passes = [
        UncountedPhase(phase, fence + [(phase, ask) for ask in asks], 1, scenario.load.max_rate)
        for phase in phases
    ]
    passes[-1].actions.extend(fence)
    return passes


def _priming(
    scenario: Scenario,
    items: Sequence[Item],
    capabilities: Capabilities,
    profile: LoadProfile,
    log: QueryLog | None,
) -> list[UncountedPhase]:
    pairs = match_items(log.queries, items).items() if log else [(i.query, i) for i in items]
    actions: list[Action] = [
        ("prime", ask_for(item, text, stream=scenario.stream)) for text, item in pairs
    ]
    # Never harder than the load itself: an overloaded service would cache its worst answers.
    users = min(ceil(profile.peak), MAX_PRIMING_USERS)
    max_rate = profile.peak if profile.open else scenario.load.max_rate
    reset = [UncountedPhase("prime", [RESET], every_repeat=True)] if capabilities.reset else []
    return [*reset, UncountedPhase("prime", actions, users, max_rate, every_repeat=True)]
