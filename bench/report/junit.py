"""junit.xml, in the schema of Jenkins: a suite for each configuration, a case for each SLO."""

from collections import Counter
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bench.report.format import slo_value
from bench.report.tables import is_close, is_judged
from bench.store.summary import ConfigurationSummary, Summary, Verdict
from bench.text.escape import one_line

# The element that holds a case's message. `system-out` is a pass.
ResultTag = Literal["system-out", "failure", "error", "skipped"]
_TAGS: dict[Verdict, ResultTag] = {"pass": "system-out", "fail": "failure", "invalid": "error"}


class TestCase(NamedTuple):
    name: str
    result: ResultTag
    message: str


def render_junit(summary: Summary) -> str:
    """It is green exactly when the run passed. A suite's time is that of its counted load."""
    verdict = [TestCase("verdict", _TAGS[summary.verdict], summary.reason)]
    suites = [(summary.scenario, verdict, 0.0)]
    suites += [
        (f"{summary.scenario}: {c.name}", _cases(c, summary.verdict == "pass"), c.seconds)
        for c in summary.configurations
    ]
    every_case = [case for _, cases, _ in suites for case in cases]
    total_seconds = sum(c.seconds for c in summary.configurations)
    root = Element("testsuites", _attributes(summary.scenario, every_case, total_seconds))
    del root.attrib["skipped"]  # the schema has it only on a suite
    for name, cases, seconds in suites:
        suite = SubElement(root, "testsuite", _attributes(name, cases, seconds))
        suite.set("timestamp", summary.started)
        for case in cases:
            # Readers add up the cases' times, so the cases share their suite's.
            element = SubElement(suite, "testcase", time=f"{seconds / len(cases):.3f}")
            element.attrib |= {"classname": one_line(name), "name": one_line(case.name)}
            result = SubElement(element, case.result)
            result.text = one_line(case.message)
            if case.result != "system-out":
                result.set("message", result.text)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _cases(c: ConfigurationSummary, excused: bool) -> list[TestCase]:
    """A run that needs only one configuration, or one rate, to hold excuses the others."""
    cause = " ".join(notice.message for notice in c.warnings if notice.invalidates)
    cases = []
    for slo in c.slos:
        result = _TAGS["pass" if slo.held else "fail"]
        at_most = "at most " if c.is_upper_bound(slo.metric) else ""
        message = f"{slo.metric} was {at_most}{slo_value(slo)}."
        if is_close(slo):
            message += " Too close to call."
        if slo.note and (is_close(slo) or not slo.held):
            message += f" ({slo.note})"
        if not is_judged(c, slo):
            result, message = "error", f"No valid measurement. {cause or slo.note}"
        if excused and result != "system-out":
            result = "skipped"
        cases.append(TestCase(slo.slo, result, message))
    return cases


def _attributes(name: str, cases: list[TestCase], seconds: float) -> dict[str, str]:
    results = Counter(case.result for case in cases)
    return {
        "name": one_line(name),
        "tests": str(len(cases)),
        "failures": str(results["failure"]),
        "errors": str(results["error"]),
        "skipped": str(results["skipped"]),
        "time": f"{seconds:.3f}",  # the schema allows three decimals
    }
