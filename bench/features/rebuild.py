"""`goldbench report`: writes a stored run's report again, whichever command made the run."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bench.errors import BadInput
from bench.features.capacity.results import write_search_report
from bench.golden.item import Item
from bench.metrics.record_index import by_id
from bench.runner.golden_source import golden_set
from bench.runner.slo_check import check_slos
from bench.runner.stored_run import StoredRun, say_nothing
from bench.runner.write_report import write_report
from bench.scenario.amend import amend, amended_keys
from bench.scenario.schema import Configuration, Golden
from bench.scenario.scoring import Scoring
from bench.scoring.factory import check_scorer
from bench.scoring.judge.trial import try_judges
from bench.store.directory import RunDirectory
from bench.store.summary import Summary
from bench.targets.target import Capabilities


def rebuild(
    directory: RunDirectory,
    overrides: Sequence[str] = (),
    *,
    rescore: bool = False,
    say: Callable[[str], None] = say_nothing,
) -> Summary:
    """`overrides` are KEY=VALUE texts, which the directory remembers."""
    with directory.locked():
        live = _store_overrides(directory, overrides, say) if overrides else ()
        stored_run = StoredRun(directory, live, say=say, rescore=rescore)
        if directory.manifest.job == "capacity":
            return write_search_report(stored_run)
        return write_report(stored_run)


def _store_overrides(
    directory: RunDirectory, overrides: Sequence[str], say: Callable[[str], None]
) -> list[Configuration]:
    """Checks all of them first. If `scoring` changed, returns the configurations with secrets."""
    keys = amended_keys(overrides)
    live, setups, new_judging = [], [], []
    golden_sets: dict[str, list[Item]] = {}
    for setup in directory.manifest.setups:
        revealed, concealed = amend(setup.configuration, overrides)
        scenario, items = revealed.scenario, directory.items(setup)
        if "golden" in keys:
            if setup.golden not in golden_sets:
                golden_sets[setup.golden] = _mended(items, scenario.golden, say)
            items = golden_sets[setup.golden]
        if keys & {"scoring", "golden"}:
            check_scorer(scenario.scoring, revealed.folder, retrieval_only=setup.retrieval_only)
        # What the service did not report is then an SLO that was not measured.
        capabilities = Capabilities(
            streamed=True, unstreamed=True, hit_signal=True, retrieval_only=setup.retrieval_only
        )
        check_slos(scenario, items, capabilities)
        before, after = setup.configuration.scenario.scoring, concealed.scenario.scoring
        if _asks_anew(before, after) and not setup.retrieval_only:
            new_judging.append(scenario.scoring)
        live.append(revealed)
        setups.append(replace(setup, configuration=concealed))
    if new_judging:  # a judge that cannot work must not replace the stored scores
        asyncio.run(try_judges(new_judging, live[0].folder))
    directory.amend(setups, golden_sets)
    return live if "scoring" in keys else []


def _asks_anew(before: Scoring, after: Scoring) -> bool:
    """Whether a change brings in a judge, or alters how it is asked."""
    changed = (before.scorer, before.judge, before.sample) != (
        after.scorer,
        after.judge,
        after.sample,
    )
    return changed and after.scorer == "judge"


def _mended(before: list[Item], source: Golden, say: Callable[[str], None]) -> list[Item]:
    """The new golden set, matched by id to the one that the run asked."""
    if source.synthetic or before[0].synthetic:
        raise BadInput("synthetic prompts cannot be changed without a new run.", "--set")
    after = golden_set(source).items
    old, new = by_id(before), by_id(after)
    if old.keys().isdisjoint(new):
        raise BadInput("has none of the ids of the run's golden set.", source.path)
    asked = {item.query: item.id for item in old.values()}
    reworded = [item for id, item in new.items() if id in old and item.query != old[id].query]
    if moved := next((item for item in reworded if item.query in asked), None):
        raise BadInput(
            f"the question of '{moved.id}' had the id '{asked[moved.query]}' in this run, so "
            "replies would meet the wrong expected answers. Give each question its old id, as "
            "in the run's golden.jsonl.",
            source.path,
        )
    if reworded:
        say(f"{len(reworded):,} questions are worded anew. The run keeps the words that it sent.")
    if removed := [item for id, item in old.items() if id not in new]:
        say(f"{len(removed):,} questions are no longer in the set. They are timed, not scored.")
    kept = [replace(item, query=old[item.id].query) if item.id in old else item for item in after]
    return kept + [Item(id=item.id, query=item.query) for item in removed]
