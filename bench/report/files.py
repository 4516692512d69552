"""The files that a run's results are written to."""

from bench.analysis.summary import Results
from bench.report.junit import render_junit
from bench.report.markdown import render_markdown
from bench.report.page import render_page
from bench.report.sheets import summary_sheet, timeline_sheet


def render_files(results: Results) -> dict[str, str]:
    """Each file's name and text."""
    return {
        "report.html": render_page(results),
        "summary.md": render_markdown(results.summary),
        "junit.xml": render_junit(results.summary),
        "summary.csv": summary_sheet(results.summary),
        "timeline.csv": timeline_sheet(results),
    }
