import numpy as np
import pytest

from bench.metrics.risk import MAX_POINTS, risk_coverage, swept_risk_coverage
from bench.store.summary import RiskPoint


def curve(confidence, outcomes, limit=None, has_refusable=True):
    """Outcomes: r is right, w wrong, h a hallucination, and - a refusal."""
    kinds = np.array(list(outcomes))
    return risk_coverage(
        "confidence",
        np.array(confidence, dtype=float),
        kinds != "-",
        np.isin(kinds, ["w", "h"]),
        kinds == "h",
        has_refusable=has_refusable,
        max_hallucination_rate=limit,
    )


def test_worked_example_with_a_tie():
    found = curve([0.9, 0.8, 0.8, 0.5, np.nan], "rrhw-", limit=0.1)
    assert found.points == [
        RiskPoint(0.9, 0.2, 0, 0),
        RiskPoint(0.8, 0.6, 1 / 3, 1 / 3),
        RiskPoint(0.5, 0.8, 0.5, 0.25),
    ]
    assert found.area == pytest.approx((0 + 1 / 3 + 1 / 3 + 1 / 2) / 4)
    assert found.best.threshold == 0.9


def test_the_best_threshold_may_lie_beyond_a_bad_stretch():
    assert curve([4, 3, 2, 1], "hrrr", limit=0.25).best.coverage == 1
    assert curve([4, 3, 2, 1], "hrrr", limit=0.2).best is None


def test_no_curve_without_a_signal_for_every_answer():
    assert curve([0.9, np.nan], "rr") is None
    assert curve([0.9], "-") is None


def test_nothing_to_refuse_gives_no_hallucination_rate_and_no_threshold():
    found = curve([2, 1], "rw", limit=0.05, has_refusable=False)
    assert (found.points[-1].hallucination_rate, found.best) == (None, None)


def test_a_thinned_curve_agrees_with_trying_every_threshold():
    chance = np.random.default_rng(1)
    confidence = chance.integers(0, 900, 3000)
    kinds = np.where(chance.random(3000) * 2000 < 900 - confidence, "h", "r")
    found = curve(confidence, kinds, limit=0.1)
    rate = {t: np.mean(kinds[confidence >= t] == "h") for t in set(confidence)}
    assert found.best.threshold == min(t for t in rate if rate[t] <= 0.1)
    assert found.area == pytest.approx(np.mean([rate[t] for t in confidence]))
    assert len(found.points) <= MAX_POINTS + 1
    assert found.best in found.points
    assert found.points[-1].coverage == 1
    assert curve(confidence[::-1], kinds[::-1], limit=0.1) == found


def test_a_sweep_over_the_services_own_threshold():
    points = [
        RiskPoint(0.1, 1, 0.4, 0.3),
        RiskPoint(0.9, 0, 0, None),
        RiskPoint(0.5, 0.5, 0.1, 0.04),
    ]
    found = swept_risk_coverage("target.params.threshold", points, 0.05)
    assert [point.threshold for point in found.points] == [0.9, 0.5, 0.1]
    assert (found.best.threshold, found.area) == (0.5, pytest.approx(0.25))
