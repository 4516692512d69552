"""`goldbench report`: writes a stored run's report again, whichever command made the run."""

from bench.features.capacity.results import write_search_report
from bench.runner.stored_run import StoredRun
from bench.runner.write_report import write_report
from bench.store.directory import RunDirectory
from bench.store.summary import Summary


def rebuild(directory: RunDirectory) -> Summary:
    stored_run = StoredRun(directory)
    if directory.manifest.job == "capacity":
        return write_search_report(stored_run)
    return write_report(stored_run)
