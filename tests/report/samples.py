"""Results built by hand. `text` stands wherever a user's or a service's words can appear."""

import random
from itertools import product

from bench.features.compare import result as c
from bench.results.health import withhold_times
from bench.results.slo import check_slo
from bench.scenario.condition import parse_condition
from bench.store import summary as s
from bench.store.details import Details, Failure, Results, Second, SlowRequest

HOSTILE = "<script>window.hacked=1</script>\x1b[2J\x1b]0;x\x07\u202e\x00|`\"'><img src=//a.test/x>"
CHINESE = "产品保修期多久，过保之后还可以付费维修吗"


def configuration(settings=None, latency=120.0, metrics=None, **fields):
    settings = settings or {}
    figures = {
        "requests": 120,
        "errors": 0,
        "error_rate": 0.0,
        "qps": 8000 / latency,
        "good_qps": 6000 / latency,
        "ttft_ms.p50": latency / 3,
        "ttft_ms.p95": latency / 2,
        "latency_ms.p50": latency * 0.7,
        "latency_ms.p95": latency,
        "latency_ms.p99": latency * 1.5,
        "coverage": 82 / 120,
        "hallucination_rate": 6 / 82,
        "faithfulness": 70 / 76,
        "accuracy": 104 / 120,
    } | (metrics or {})
    slo = s.SloResult(
        slo="latency_ms.p95 <= 800",
        metric="latency_ms.p95",
        limit=800,
        value=latency,
        held=latency <= 800,
    )
    defaults = {
        "name": ", ".join(f"{key}={value}" for key, value in settings.items()) or "prelaunch",
        "verdict": "pass" if slo.held else "fail",
        "complete": True,
        "streamed": True,
        "seconds": 30.25,
        "cache_mode": settings.get("cache.mode", "bypass"),
        "concurrency": settings.get("load.concurrency", 8),
        "intervals": {
            "coverage": (0.6, 0.76),
            "hallucination_rate": (0.03, 0.15),
            "faithfulness": (0.84, 0.96),
            "accuracy": (0.79, 0.92),
            "latency_ms.p95": (latency * 0.9, latency * 1.2),
        },
        "samples": {"error_rate": 120, "coverage": 120, "accuracy": 120}
        | {"hallucination_rate": 82, "faithfulness": 76},
        "confusion": s.Confusion(tp=76, fp=6, tn=34, fn=4),
        "slos": [slo],
    }
    return s.ConfigurationSummary(settings=settings, metrics=figures, **defaults | fields)


def summary(configurations, **fields):
    defaults = {
        "scenario": "prelaunch",
        "verdict": "pass",
        "complete": True,
        "reason": "Every SLO held.",
        "exit_code": 0,
        "started": "2026-03-01T09:30:00+00:00",
        "target": "http://127.0.0.1:8000/ask",
        "golden_items": 120,
        "golden_digest": "5f2c9a1be0d4",
        "scorer": "rules",
    }
    return s.Summary(configurations=configurations, **defaults | fields)


def failure(text, n=0, **fields):
    defaults = {
        "id": f"q{n}",
        "query": f"{text} {n}?",
        "query_type": "single_hop",
        "expected": (text,),
        "answer": text,
        "contexts": (text, text * 3),
        "cause": ("not_retrieved", "answered_wrongly", "should_have_refused")[n % 3],
        "reason": text,
        "unsupported": (text,),
        "count": 1 + n % 4,
    }
    return Failure(**defaults | fields)


def details(text="How long is the warranty", latency=120.0, seconds=30, failures=6):
    rng = random.Random(seconds)
    timeline = [
        Second(
            second=second,
            requests=40,
            replies=rng.randint(35, 45),
            errors=3 * (second == 7),
            latency_p50_ms=latency * rng.uniform(0.6, 0.8),
            latency_p95_ms=latency * rng.uniform(0.9, 1.1),
            latency_p99_ms=latency * rng.uniform(1.2, 1.5),
            ttft_p95_ms=latency / 2,
            accuracy=rng.uniform(0.8, 0.95),
        )
        for second in range(seconds)
    ]
    curve = [(p, latency * (0.5 + (p / 100) ** 12)) for p in (0, 25, 50, 75, 90, 95, 99, 99.9, 100)]
    return Details(
        timeline=timeline,
        percentiles={"latency_ms": curve, "ttft_ms": [(p, ms / 3) for p, ms in curve]},
        failures=[failure(text, n) for n in range(failures)],
        slowest=[SlowRequest(latency_ms=latency * 2, query=text, start=12.5, trace_id="4bf92f35")],
    )


def results(configurations, **fields):
    each = [details(latency=c.metrics["latency_ms.p95"]) for c in configurations]
    return Results(summary(configurations, **fields), each)


def matrix():
    return [
        configuration(
            {"load.concurrency": users, "cache.mode": mode, "stream": stream},
            latency=(40 + users * 30) / (8 if mode == "warm" else 1) * (1.1 if stream else 1),
        )
        for users, mode, stream in product([1, 8, 32], ["bypass", "warm"], [False, True])
    ]


def saturated():
    notice = s.Notice("generator_saturated", "The generator fell behind. Add workers.", True)
    withheld = configuration(latency=777.0, verdict="invalid", warnings=[notice])
    withhold_times(withheld)
    withheld.slos = [check_slo(parse_condition("latency_ms.p95 <= 800"), withheld)]
    return withheld


def everything(text):
    """A run with data for every table and picture."""
    points = [s.RiskPoint(1 - i / 10, i / 10, (i / 20) ** 2, (i / 25) ** 2) for i in range(1, 10)]
    curve = s.RiskCoverage(
        signal=text, points=points, area=0.08, max_hallucination_rate=0.05, best=points[4]
    )
    flip = s.Flip(
        id=text, query=text, how="other_answer", count=2, asked=5, unloaded=text, loaded=text,
        answer_to=text, expected=(text,),
    )  # fmt: skip
    configurations = []
    for users, (i, model) in product([1, 8, 32], enumerate([text, "small"])):
        latency = (90.0 + users * 30) / (1 + i)
        metrics = {
            "accuracy": 0.9 - users / 400 - i / 20,
            "cache_hit_rate": 0.4,
            f"cache_hit_rate.{text}": 0.5,
            "intended_hit_rate": 0.4,
            "hit.latency_ms.p95": 5.0,
            "miss.latency_ms.p95": latency,
            "repeat_rate": 0.5,
            "first.latency_ms.p95": latency,
            "repeat.latency_ms.p95": 6.0,
            "false_hit_rate": 0.15,
            "stale_rate": None,
            "ann_recall@10": 0.97,
            "recall@5": 0.91,
            "groundedness": 0.88,
            "degraded_rate": 0.11,
            "noise_rate": 0.01,
            "tokens_per_s": 1234.0,
            "generator_cpu": 0.2,
            "stage_ms.queue.mean": latency * 0.4,
            f"stage_ms.{text}.mean": 30.0,
            f"type.{text}.accuracy": 0.75,
        }
        configurations.append(
            configuration(
                {"load.concurrency": users, "target.model": model},
                latency,
                metrics,
                not_measured={"stale_rate": text},
                warnings=[s.Notice("repeats", text)],
                errors=[s.ErrorCount("http_status", 3, text)],
                causes={"not_retrieved": 4, "answered_wrongly": 6, "should_have_refused": 6},
                stages=[s.StageFigures(text, {"qps": 10.0, "latency_ms.p95": latency})],
                frontier=True,
                risk_coverage=curve,
                degradation=s.Degradation(
                    reference={"accuracy": 0.95},
                    change={"accuracy": -0.083},
                    flips=[flip],
                    beyond_noise=True,
                    stream_differs=[text],
                ),
                false_hits=[s.FalseHit(asked=text, primed=text, answer=text, expected=None)],
            )
        )
    names = [c.name for c in configurations]
    trials = [
        s.CapacityTrial(
            rate=rate,
            held=rate < 79,
            limited_by=[text] * (rate >= 79),
            metrics={"qps": min(rate, 78), "latency_ms.p95": 100 + rate**3 / 500},
        )
        for rate in (20, 40, 80, 60, 70, 75)
    ]
    capacity = s.CapacityResult(
        name=names[0],
        qps=75.0,
        limited_by=[text],
        outcome="found",
        reason=text,
        repeat_rate=0.93,
        trials=trials,
        plan=s.ReplicaPlan(peak_qps=500, headroom=0.3, spares=1, replicas=10, cost=4200),
        plan_note=text,
    )
    choice = s.Recommendation(
        among=names[2:4], speed_metric="latency_ms.p95", quality_metric="accuracy", name=names[3],
        reason=text, tied_with=[names[2]],
        frontiers=[s.Frontier("latency_ms.p95", "accuracy", names[2:4])],
    )  # fmt: skip
    review = s.Review(
        reviewed=50, overridden=2, agreement=0.96, kappa=0.88, rated=40, mean_rating=4.2,
        satisfaction=0.8,
    )  # fmt: skip
    whole = summary(
        configurations,
        scenario=text,
        target=text,
        verdict="fail",
        reason=text,
        findings=[s.Notice("stage_grows", text)],
        recommendations=[choice],
        risk_coverage=curve,
        capacity=[capacity],
        review=review,
    )
    return Results(whole, [details(text, c.metrics["latency_ms.p95"]) for c in configurations])


def comparison(text):
    metrics = {
        "accuracy": c.MetricChange(
            base=0.9, new=0.78, difference=-0.12, interval=(-0.17, -0.07), change="worse",
            confidence=0.99, tolerance=0.02, regression=True,
        ),
        "latency_ms.p95": c.MetricChange(
            base=212.0, new=180.0, difference=-32.0, interval=(-41.0, -20.0), change="better",
            tolerance=21.2,
        ),
        "qps": c.MetricChange(
            base=40.0, new=41.0, difference=1.0, interval=(-2.0, 4.0), change="unclear"
        ),
        "latency_ms.p99": c.MetricChange(
            base=300.0, new=None, difference=None, interval=None, change="unclear", note=text
        ),
    }  # fmt: skip
    flipped = c.FlippedQuestion(
        id="w1", query=text, change="worse", base_right=1, new_right=0, base_answer=text,
        new_answer=text,
    )  # fmt: skip
    pair = c.ConfigurationPair(
        name=text, base_name=text, new_name=text, verdict="fail", metrics=metrics, questions=300,
        settings=[c.SettingChange("target.model", "small", text)], flipped=[flipped] * 30,
        warnings=[s.Notice("settings", text)],
    )  # fmt: skip
    return c.Comparison(
        verdict="fail", reason=text, exit_code=1, base="runs/base", new=text, pairs=[pair]
    )
