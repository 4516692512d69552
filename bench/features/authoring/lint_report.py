"""What a check of a golden set found, and how it is printed."""

from collections import Counter
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bench.text.escape import one_line

SHOWN_OF_A_KIND = 10


class LintProblem(Struct, frozen=True):
    level: Literal["error", "warning"]
    code: str
    message: str
    line: int | None = None  # None: it is about the whole set
    sheet: str | None = None  # where several sheets were read


class ExpectedInterval(Struct, frozen=True):
    """The 95% interval that a run would report if it measured `measured`."""

    metric: str
    questions: int
    measured: float
    interval: tuple[float, float]


class LintResult(Struct, frozen=True):
    findings: list[LintProblem]
    widths: list[ExpectedInterval]


def render_lint(file: Path, result: LintResult, *, show_all: bool) -> str:
    seen: Counter[str] = Counter()
    lines = [""]
    for finding in result.findings:
        seen[finding.code] += 1
        if show_all or seen[finding.code] <= SHOWN_OF_A_KIND:
            place = f"{file}:{finding.line}" if finding.line else str(file)
            place += f" in {finding.sheet!r}" if finding.sheet else ""
            lines.append(f"{place}: {finding.level}: {one_line(finding.message)} [{finding.code}]")
    lines += [
        f"... and {count - SHOWN_OF_A_KIND:,} more of [{code}]; --all lists them."
        for code, count in seen.items()
        if count > SHOWN_OF_A_KIND and not show_all
    ]
    errors = sum(finding.level == "error" for finding in result.findings)
    lines.append(f"Errors: {errors:,}. Warnings: {len(result.findings) - errors:,}.")
    if result.widths:
        lines.append("\nAt this size, the 95% intervals will be about this wide:")
    for width in result.widths:
        low, high = width.interval
        lines.append(
            f"  {width.metric:<19}a measured {width.measured:>3.0%} could be "
            f"{low:.1%} to {high:.1%} (n = {width.questions:,})"
        )
    return "\n".join(lines)
