"""Which configurations have the same exact neighbours, so that the target finds them once."""

import re
from typing import Any

from msgspec import Struct

from bench.scenario.schema import Scenario
from bench.targets.templates import scenario_values

# Settings of an approximate index, in lower case and without `_`. They cannot change an exact
# search. Any other setting may: it could be a filter, or choose other data.
_INDEX_SETTING = re.compile(
    r"(hnsw)?(ef|efsearch|searchef|efconstruct(ion)?|constructionef|m)|n?probes?|n?lists?"
    r"|numcandidates|iterativescan|maxscantuples|oversampling|rescore|enable(index|seq)scan"
)
_INDEX_TYPES = ("exact", "flat", "hnsw", "ivf", "ivfflat")


def exact_search_settings(scenario: Scenario) -> dict[str, Any] | None:
    """All that the target's exact neighbours may depend on. None if they cannot be shared."""
    if not scenario.ann or scenario.ann.truth != "target" or scenario.cache.update:
        return None
    return {
        key: value
        for key, value in scenario_values(scenario).items()
        if key.startswith(("target.", "golden.", "ann."))
        and not isinstance(value, dict | Struct)  # their keys follow, one by one
        and not _only_tunes_index(key, value)
    }


def _only_tunes_index(key: str, value: Any) -> bool:
    name = key.rpartition(".")[2].lower().replace("_", "")
    return bool(_INDEX_SETTING.fullmatch(name)) or (name == "index" and value in _INDEX_TYPES)
