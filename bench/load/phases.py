"""The uncounted requests and the resets that come before and after the load."""

from math import ceil

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.conversations import conversations
from bench.golden.lookup import match_items
from bench.load.ask import Ask, ask_for, conversation_of
from bench.load.cache_probe import Action, Barrier, probe_actions
from bench.load.profile import Workload
from bench.load.synthetic import CALIBRATION_REQUESTS
from bench.store.record import Phase

PROBE = "probe"
MAX_USERS = 8  # of priming and of the probe


class UncountedPhase(Struct, frozen=True):
    name: str  # for the live view
    actions: list[Action]
    max_rate: float | None = None
    users: int = 1
    every_repeat: bool = False

    @property
    def asks(self) -> list[Ask]:
        return [action for action in self.actions if isinstance(action, Ask)]

    @property
    def requests(self) -> int:
        return sum(ask.turns for ask in self.asks)


def plan_phases(workload: Workload) -> tuple[list[UncountedPhase], list[UncountedPhase]]:
    """What is done before the load, and after it."""
    scenario, capabilities = workload.scenario, workload.capabilities
    cache = scenario.cache
    before: list[UncountedPhase] = []
    after: list[UncountedPhase] = []
    if scenario.golden.synthetic:
        before += _synthetic_phases(workload)
    if scenario.ann and scenario.ann.truth == "target":
        if not capabilities.exact:
            raise BadSetting(
                "ann.truth",
                "this target has no exact search. Describe it in target.exact, or use "
                "'golden' or 'vectors'.",
            )
        before += _uncached_passes(workload, "exact")
    if scenario.reference:
        # Where the passes could warm the cache they come last, unless the data will have changed.
        isolated = cache.rules.controlled and (capabilities.bypass or capabilities.reset)
        phases = before if isolated or cache.update else after
        phases += _uncached_passes(workload, "reference", "reference_again")
    # Never more than the load itself: an overloaded service would cache its worst answers.
    users = max(1, min(ceil(workload.profile.peak), MAX_USERS))
    if cache.rules.primes:
        before.append(_priming(workload, users))
    if cache.probe:
        actions = probe_actions(workload, users)
        after.append(UncountedPhase(PROBE, actions, scenario.load.max_rate, users))
    return before, after


def _synthetic_phases(workload: Workload) -> list[UncountedPhase]:
    scenario, items = workload.scenario, workload.items
    options = {"stream": scenario.stream, "bypass": scenario.cache.rules.bypasses_all}

    def phase(name: Phase, count: int, *, every_repeat: bool) -> UncountedPhase:
        asks = [ask_for(name, item, item.query, None, **options) for item in items[:count]]
        return UncountedPhase(name, [*asks], scenario.load.max_rate, every_repeat=every_repeat)

    return [
        phase("calibration", CALIBRATION_REQUESTS, every_repeat=True),
        phase("fact_check", len(items), every_repeat=False),
    ]


def _uncached_passes(workload: Workload, *phases: Phase) -> list[UncountedPhase]:
    """A pass for each phase, one question at a time, kept from the cache as far as it can be."""
    scenario, capabilities = workload.scenario, workload.capabilities
    options = {"stream": not capabilities.unstreamed, "bypass": capabilities.bypass}
    resets = capabilities.reset and not capabilities.bypass and scenario.cache.rules.has_cache
    reset: list[Action] = [Barrier.RESET] if resets else []
    passes = []
    for phase in phases:
        asks = [conversation_of(phase, turns, **options) for turns in conversations(workload.items)]
        passes.append(UncountedPhase(phase, [*reset, *asks], scenario.load.max_rate))
    passes[-1].actions.extend(reset)
    return passes


def _priming(workload: Workload, users: int) -> UncountedPhase:
    scenario, profile, items = workload.scenario, workload.profile, workload.items
    stream = scenario.stream
    if workload.log:
        questions = match_items(workload.log.queries, items).items()
        asks = [ask_for("prime", item, text, stream=stream) for text, item in questions]
    else:
        asks = [conversation_of("prime", turns, stream=stream) for turns in conversations(items)]
    reset: list[Action] = [Barrier.RESET] if workload.capabilities.reset else []
    max_rate = profile.peak if profile.open else scenario.load.max_rate
    return UncountedPhase("prime", [*reset, *asks], max_rate, users, every_repeat=True)
