"""Writes every file of a run that follows from its records."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bench.metrics.tally import tally_questions
from bench.metrics.timeline import histogram_log
from bench.report.csv import RequestSheet, summary_sheet, timeline_sheet
from bench.report.junit import render_junit
from bench.report.markdown import render_markdown
from bench.report.model import Topic
from bench.report.page import render_page
from bench.results.configuration import TIMED, details, has_times, summarise
from bench.results.recommend import latency_blocks, recommend
from bench.results.server import growing_queue
from bench.results.slo import hallucination_limit
from bench.results.sweeps import (
    drift_notice,
    falling_accuracy,
    growing_stage,
    ignored_settings,
    threshold_curve,
)
from bench.runner.stored_run import Conclusion, StoredRun
from bench.store.details import Results
from bench.store.directory import StoredConfiguration
from bench.store.summary import Summary, Verdict
from bench.store.tallies import TALLIES_FILE
from bench.store.trial import Trial
from bench.text.language import use_language


class Selection(NamedTuple):
    """The trials that stand for one configuration in the report, and the settings they ran with."""

    trials: list[Trial]
    setup: StoredConfiguration
    verdict: Verdict | None = None  # in place of the one that these trials alone would get
    complete: bool = True  # goes with `verdict`


def write_report(
    stored_run: StoredRun,
    selections: Sequence[Selection] | None = None,
    conclusion: Conclusion | None = None,
    topics: Callable[[Summary], Sequence[Topic]] = lambda summary: (),
) -> Summary:
    """By default every trial counts. A search brings its own conclusion and report topics."""
    directory = stored_run.directory
    if selections is None:
        selections = [Selection(stored_run.trials(n), s) for n, s in enumerate(stored_run.setups)]
    stored_run.scores.update([trial for each in selections for trial in each.trials])
    summaries, all_details, digests, tallies, latencies = [], [], [], [], {}
    with (
        directory.replacing("requests.csv") as file,
        io.TextIOWrapper(file, "utf-8", newline="") as text_file,
    ):
        sheet = RequestSheet(text_file)
        for number, (trials, setup, verdict, complete) in enumerate(selections):
            each_batch = partial(sheet.write, setup.configuration.name)
            data = stored_run.read(number, trials, setup, each_batch)
            summary = summarise(data)
            if verdict:
                summary = replace(summary, verdict=verdict, complete=complete)
            summaries.append(summary)
            all_details.append(details(data, summary))
            for request in all_details[-1].slowest:  # the summary's start is in whole seconds
                request.start += directory.manifest.started % 1
            digests.append(data.replies_digest)
            latencies[summary.name] = latency_blocks(data.table)
            versions = (stored_run.scores.stamps[trial.number].version for trial in trials)
            tallies.append(tally_questions(data.table, next(versions, "")))
            for column in TIMED if has_times(summary) else ():
                name = f"histograms/{number + 1:03}-{column.removesuffix('_ms')}.hlog"
                directory.write(name, histogram_log(data.table, column))
            del data  # only one configuration's table is in memory at a time
    result = stored_run.conclude(summaries, conclusion)
    result.findings = [*falling_accuracy(summaries), *growing_stage(summaries)]
    result.findings += growing_queue(stored_run.setups, summaries, all_details)
    result.warnings += ignored_settings(summaries, digests)
    if not conclusion:  # in a search, each configuration ends at a load of its own
        result.recommendations = recommend(stored_run.setups, summaries, latencies)
        once = any(setup.configuration.scenario.repeats == 1 for setup in stored_run.setups)
        if once and any(choice.name for choice in result.recommendations):
            result.warnings.append(drift_notice())
        limit = hallucination_limit(stored_run.setups[0].configuration.scenario)
        result.risk_coverage = threshold_curve(summaries, limit)
    with use_language(directory.manifest.language):
        own_topics = topics(result)
    files = render_files(Results(result, all_details), own_topics, directory.manifest.language)
    for name, text in files.items():
        directory.write(name, text)
    directory.write(TALLIES_FILE, msgspec.json.encode(tallies))
    # Last, since it is the sign that a run has been reported.
    directory.write("summary.json", msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    return result


def render_files(
    results: Results, topics: Sequence[Topic] = (), language: str = "en"
) -> dict[str, str]:
    """Each file's name and text. Those that programs read are always in English."""
    with use_language(language):
        page, markdown = render_page(results, topics), render_markdown(results.summary, topics)
    return {
        "report.html": page,
        "summary.md": markdown,
        "junit.xml": render_junit(results.summary),
        "summary.csv": summary_sheet(results.summary),
        "timeline.csv": timeline_sheet(results),
    }
