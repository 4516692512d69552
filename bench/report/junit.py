"""junit.xml: a suite for each configuration, with a case for each SLO."""

from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bench.report.messages import slo_value
from bench.store.summary import ConfigurationSummary, Summary
from bench.text.escape import one_line

CaseResult = Literal["failure", "error", "skipped"] | None
TestCase = tuple[str, CaseResult, str]  # its name, how it did not pass, and why


def render_junit(summary: Summary) -> str:
    """It is green exactly when the run passed."""
    outcomes: dict[str, CaseResult] = {"pass": None, "fail": "failure", "invalid": "error"}
    suites = [(summary.scenario, [("verdict", outcomes[summary.verdict], summary.reason)])]
    suites += [
        (f"{summary.scenario}: {c.name}", _cases(c, summary.verdict == "pass"))
        for c in summary.configurations
    ]
    root = Element(
        "testsuites", _counts(summary.scenario, [c for _, cases in suites for c in cases])
    )
    for suite_name, cases in suites:
        suite = SubElement(root, "testsuite", _counts(suite_name, cases))
        for name, outcome, message in cases:
            case = SubElement(
                suite, "testcase", classname=one_line(suite_name), name=one_line(name)
            )
            if outcome:
                SubElement(case, outcome, message=one_line(message)).text = one_line(message)
            else:
                SubElement(case, "system-out").text = one_line(message)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _cases(c: ConfigurationSummary, excused: bool) -> list[TestCase]:
    """A run that needs only one configuration, or one rate, to hold excuses the others."""
    cause = " ".join(notice.message for notice in c.warnings if notice.invalidates)
    cases: list[TestCase] = []
    for slo in c.slos:
        message = f"{slo.metric} was {slo_value(slo)}."
        message += " Too close to call." * slo.too_close + (f" ({slo.note})" if slo.note else "")
        outcome: CaseResult = None if slo.held else "failure"
        if c.verdict == "invalid":
            outcome, message = "error", f"No valid measurement. {cause}"
        cases.append((slo.slo, "skipped" if outcome and excused else outcome, message))
    return cases


def _counts(name: str, cases: list[TestCase]) -> dict[str, str]:
    outcomes = [outcome for _, outcome, _ in cases]
    return {
        "name": one_line(name),
        "tests": str(len(cases)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "skipped": str(outcomes.count("skipped")),
    }
