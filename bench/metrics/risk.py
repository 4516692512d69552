"""What a service gains in safety for each answer that it gives up."""

import numpy as np
from numpy.typing import NDArray

from bench.store.summary import RiskCoverage, RiskPoint

MAX_POINTS = 200


def risk_coverage(
    signal: str,
    confidence: NDArray[np.float64],
    answered: NDArray[np.bool_],
    wrong: NDArray[np.bool_],
    false_answer: NDArray[np.bool_],
    *,
    has_refusable: bool,
    max_hallucination_rate: float | None,
) -> RiskCoverage | None:
    """The curve of a service that kept only its answers at or above each threshold.

    None when nothing was answered, or when an answer has no signal: no threshold can place it.
    """
    answered = np.asarray(answered, dtype=bool)
    given = np.asarray(confidence, dtype=float)[answered]
    if not given.size or not np.isfinite(given).all():
        return None
    # Each distinct value is one step, so ties move together.
    negated, step = np.unique(-given, return_inverse=True)
    kept = np.bincount(step).cumsum()
    coverage = kept / answered.size
    risk = np.bincount(step, weights=np.asarray(wrong)[answered]).cumsum() / kept
    invented = np.bincount(step, weights=np.asarray(false_answer)[answered]).cumsum() / kept

    def point(index: int) -> RiskPoint:
        rate = float(invented[index]) if has_refusable else None
        return RiskPoint(float(-negated[index]), float(coverage[index]), float(risk[index]), rate)

    shown = set(np.linspace(0, kept.size - 1, min(kept.size, MAX_POINTS)).round().astype(int))
    best = None
    if has_refusable and max_hallucination_rate is not None:
        within = np.flatnonzero(invented <= max_hallucination_rate)
        if within.size:
            best = point(int(within[-1]))
            shown.add(within[-1])
    return RiskCoverage(
        signal=signal,
        points=[point(index) for index in sorted(shown)],
        area=_area(coverage, risk),
        max_hallucination_rate=max_hallucination_rate,
        best=best,
    )


def swept_risk_coverage(
    setting: str, points: list[RiskPoint], max_hallucination_rate: float | None
) -> RiskCoverage:
    """The curve through configurations that differ only in the service's own threshold."""
    ordered = sorted(points, key=lambda point: (point.coverage, point.risk))
    within = [
        point
        for point in ordered
        if point.coverage > 0
        and point.hallucination_rate is not None
        and max_hallucination_rate is not None
        and point.hallucination_rate <= max_hallucination_rate
    ]
    return RiskCoverage(
        signal=setting,
        points=ordered,
        area=_area(np.array([p.coverage for p in ordered]), np.array([p.risk for p in ordered])),
        max_hallucination_rate=max_hallucination_rate,
        best=max(within, key=lambda point: (point.coverage, -point.risk), default=None),
    )


def _area(coverage: NDArray[np.float64], risk: NDArray[np.float64]) -> float:
    """Each step's risk times the coverage that it adds, over the coverage reached.

    Without that division, a service would shrink its area just by refusing more.
    """
    widths = np.diff(coverage, prepend=0.0)
    return float(widths @ risk / widths.sum()) if widths.any() else 0.0
