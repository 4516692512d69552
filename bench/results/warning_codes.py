"""Every warning's code, how much it matters, what it means and what to do about it."""

from typing import Literal, NamedTuple

from bench.store.summary import Notice
from bench.text.language import N_

# invalid: there is no valid measurement. decision: the verdict may mislead. note: good to know.
Rank = Literal["invalid", "decision", "note"]
RANKS: tuple[Rank, ...] = ("invalid", "decision", "note")


class WarningCode(NamedTuple):
    rank: Rank
    meaning: str  # for the reference page; each warning brings its own message
    remedy: str


_RESUME = N_("Run again with `--resume DIR`.")
_RELIEVE = N_(
    "If the machine was busy, run again on a quieter one. If the generator was, raise "
    "`load.workers`, add machines with `load.scheduler`, or lower the load."
)
_RESCORE = N_("Mend the scorer, then run `goldbench report DIR --rescore`.")
_LARGER_SAMPLE = N_("Raise `scoring.sample` with `goldbench report --set`, or review more answers.")
_SAME_SETUP = N_("Make a new baseline, or add `--allow-different`.")

# fmt: off
_ROWS: list[tuple[str, Rank, str, str]] = [
    # How a trial ended
    ("killed", "invalid", "The run was killed before a trial had finished.", _RESUME),
    ("interrupted", "invalid", "A signal stopped the run.", _RESUME),
    ("not_run", "invalid", "The run stopped before this configuration had finished.", _RESUME),
    ("worker_died", "invalid", "A worker was lost.", _RESUME),
    ("fault", "invalid", "goldbench failed, or the disk was full.",
     N_("Free some space or report the fault, then run again with `--resume DIR`.")),
    ("unreachable", "invalid", "The service refused the first request, or a hook failed.",
     N_("Check the target with `goldbench probe`.")),
    ("sign_in_failed", "invalid", "The token of `target.auth` could not be renewed.",
     N_("Check `target.auth`, then run again with `--resume DIR`.")),
    ("nothing_succeeded", "invalid", "Every request failed.",
     N_("Check the target with `goldbench probe`.")),
    ("budget", "invalid", "The run reached its `budget`.",
     N_("Raise `budget`, then run again with `--resume DIR`.")),
    ("aborted", "invalid", "A condition in `abort_if` came true.",
     N_("Mend the service, or lower the load.")),
    ("unfinished_step", "decision", "The load finished, but a step around it did not.",
     N_("Mend the step that the message names, and run again.")),
    ("damaged_records", "decision", "Lines of a records file could not be read, and are left out.",
     N_("Restore the file from a copy, then run `goldbench report`.")),
    # The load generator
    ("generator_saturated", "invalid",
     "The generator's lag could have decided the verdict, or kept the load short.", _RELIEVE),
    ("fell_behind", "invalid", "The generator fell 5 s behind an open loop's schedule.", _RELIEVE),
    ("generator_resources", "invalid", "The generator ran out of file descriptors or ports.",
     N_("Raise `ulimit -n`, or add machines with `load.scheduler`.")),
    ("not_sent", "invalid", "An open loop reached its limit of requests in flight.",
     N_("Lower the rate or the timeout, or raise `load.max_in_flight`.")),
    ("generator_cpu_bound", "decision", "A closed loop's worker used 90% of a core or more.",
     _RELIEVE),
    ("generator_busy", "note", "A worker used 70% of a core or more.", _RELIEVE),
    ("generator_lag", "note", "The generator ran late enough to move a figure.", _RELIEVE),
    # Speed
    ("falling_behind", "decision", "The service's queue grew, so latency depends on the length.",
     N_("Find the rate that it keeps up with by `goldbench capacity`.")),
    ("few_requests", "note", "There were under 100 replies, so P99 is the slowest one.",
     N_("Run longer.")),
    ("unsettled_tail", "note", "Slow replies come in spells, and the run saw too few for a P99.",
     N_("Run as long as the message says, or put the SLO on P95.")),
    ("instant_failures", "decision",
     "A closed loop's users failed quickly and asked again, so failures swell every share.",
     N_("Use `load.rate`, which sends as many requests whether or not they fail.")),
    ("buffered", "decision", "Most streams came in one piece, so TTFT is the whole time.",
     N_("Turn off buffering in the proxy, or bypass the cache.")),
    # Conversations
    ("leak", "decision", "A reply held a code that only another conversation had been told.",
     N_("Look for state that users share: a cache key without the conversation, or one memory.")),
    ("isolation_unproved", "decision",
     "No canary got its own code back, so finding no leak shows nothing.",
     N_("Check that the service gets each conversation's history or session.")),
    ("no_history", "decision", "Follow-ups were sent with no history and no session.",
     N_("Name `history`, `messages` or `session` in the request, or set `target.session`.")),
    ("fewer_turns", "decision", "Conversations offered under 90% of `load.rate`.",
     N_("Use a `load.duration`, and a `load.warmup` as long as a conversation.")),
    ("sessions_left", "note", "Some sessions could not be closed, and are left on the service.",
     N_("Check `target.session.close`, and delete them on the service.")),
    ("scrape_failed", "decision", "Some scrapes of `monitor` failed, so its figures have gaps.",
     N_("Check `monitor.url`. llama.cpp serves it only with `--metrics`.")),
    ("no_series", "note", "A series of `monitor` had no reading during the load.",
     N_("Check `monitor.series` against the server's page, and run for some seconds.")),
    # The cache
    ("repeats", "decision", "Questions were repeated, so a cache may flatter the figures.",
     N_("Set `cache.mode`, or put the SLOs on `first.` metrics.")),
    ("cache_mode", "decision", "The hit rate is not the one that the cache mode intends.",
     N_("Check the reset and the bypass in `target.cache`.")),
    ("partial_hit_signal", "note", "Only some replies said whether they hit the cache.",
     N_("If only hits carry the signal, set `target.cache.hit.present: true`.")),
    ("reference_not_isolated", "decision", "A cache may have answered the unloaded passes.",
     N_("Set `target.cache`, or `cache.mode: none`.")),
    # Quality
    ("scorer_failed", "invalid",
     "The judge or function gave no verdict, or its failures could decide an SLO.", _RESCORE),
    ("unscored", "decision", "The scorer reached no verdict on some replies.", _RESCORE),
    ("unsure_scorer", "decision", "The rules' own error leaves over 10 points of a rate open.",
     N_("Use a judge with `scoring.sample`, have people label 100 answers, or write key phrases.")),
    ("corrected", "note", "Quality rates are corrected from a sample of better verdicts.",
     N_("For narrower intervals, take a larger sample.")),
    ("uncorrected", "decision", "A sample has under 30 verdicts here, so it corrects nothing.",
     _LARGER_SAMPLE),
    ("uncorrected_slice", "note", "A slice that no SLO rests on has under 30 sampled verdicts.",
     _LARGER_SAMPLE),
    ("input_length", "decision", "Synthetic prompts are over 3% from the length asked, or the "
     "service gave no usage.",
     N_("Check with `goldbench probe` that usage is read, and that the length leaves room for "
        "the service's own template and fits its context.")),
    ("output_length", "decision", "Replies to synthetic prompts are over 3% from the length asked.",
     N_("If the server takes it, add `ignore_eos: true` to `target.params`.")),
    ("garbled", "decision", "Replies lack a synthetic prompt's code more often under load.",
     N_("Read the failures, and look at how the server batches and evicts requests.")),
    ("fact_not_found", "note", "The model cannot find a synthetic prompt's code with no load.",
     N_("Use a golden set to check this model's answers.")),
    ("cut_short", "note", "The token limit stopped some replies.", N_("Raise the token limit.")),
    ("part_of_set", "note", "Only part of the golden set was asked or answered.",
     N_("Run longer, or use `load.passes`.")),
    ("not_in_set", "note", "Some replayed queries are not in the golden set.",
     N_("Add them to the golden set to have them scored.")),
    ("unknown_stop_reason", "decision", "Replies stopped for a reason that is not known.",
     N_("Say what it means in `target.stop_reasons`, and run again.")),
    ("source_ids", "decision", "No id that the service returned matched any source.",
     N_("Write `source` as the service does, or point `context_ids` at another field.")),
    ("no_contexts", "decision", "The service's list of passages was always empty.",
     N_("Turn on the app's citations, to measure groundedness and recall.")),
    ("ann_ids", "decision", "No reply held any exact neighbour.",
     N_("Give `ann.ids` or `neighbours` the ids that the service returns.")),
    ("failed_answers", "note", "Some answers in a scored file are empty or errors.",
     N_("Ask those questions again.")),
    ("errors", "note", "Some requests of an evaluation by `goldbench serve` failed.",
     N_("Check the target with `goldbench probe`.")),
    # The golden set and the scenario
    ("few_refusals", "note", "Under a third of the questions must be refused.",
     N_("Add questions that the service should refuse.")),
    ("other_language", "decision", "The rules do not know refusals in the questions' language.",
     N_("Give the service's refusal wording in `scoring.refusal_markers`.")),
    ("ungraded", "note", "Some questions have no expected answer.",
     N_("Give them one to have them scored.")),
    ("unreviewed", "note", "Some questions were drafted by a model and not reviewed.",
     N_("Review them, then run `goldbench golden accept`.")),
    ("items", "note", "Items sent to `goldbench serve` were read with an assumption.",
     N_("Check the items that the message names.")),
    ("setting_ignored", "decision", "Every value of a setting gave the same replies.",
     N_("Check that the service reads the setting, and whether it needs a restart.")),
    ("simulated", "note", "The demo service's pace of generation is simulated.",
     N_("Point `target` at your own service.")),
    # Comparisons
    ("invalid_run", "invalid", "One side is invalid or unfinished.", _RESUME),
    ("nothing_judged", "decision", "No gate could be judged.", N_("Run longer.")),
    ("gate_not_judged", "decision", "A gate's metric is missing, or has no interval.",
     N_("Run longer, or turn that gate off.")),
    ("different_golden_sets", "decision", "The two runs asked different questions.", _SAME_SETUP),
    ("different_scorers", "decision", "The two runs were scored differently.", _SAME_SETUP),
    ("unpaired_configuration", "decision", "Only one run has this configuration.",
     N_("Name one configuration on each side, as in DIR:2.")),
    ("unpaired_questions", "note", "Only one run asked some of the questions.",
     N_("Use `load.passes`, so that both ask them all.")),
    ("drift", "note", "The settings ran once each, so a change over time would look like theirs.",
     N_("Set `repeats: 3`, so that they take turns.")),
    ("several_settings", "note", "More than one setting differs.",
     N_("Change one setting at a time.")),
]
# fmt: on
WARNINGS = {row[0]: WarningCode(*row[1:]) for row in _ROWS}


def rank(notice: Notice) -> Rank:
    """A code that this version does not know is taken to matter."""
    if notice.invalidates:
        return "invalid"
    known = WARNINGS.get(notice.code)
    return "note" if known and known.rank == "note" else "decision"
