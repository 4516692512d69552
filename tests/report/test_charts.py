import random

from bench.report import geometry, tables
from bench.report.charts import across, single
from bench.report.messages import risk_sentence
from bench.store.summary import Frontier, Recommendation, RiskCoverage, RiskPoint
from tests.report import samples


def test_an_axis_holds_its_data_in_order_with_a_few_distinct_ticks():
    rng = random.Random(1)
    for _ in range(2000):
        metric = rng.choice(["latency_ms.p95", "accuracy"])
        top = 1 if metric == "accuracy" else 10 ** rng.uniform(-3, 7)
        values = sorted(top * rng.choice([0, 1, rng.random() ** 4]) for _ in range(3))
        axis = geometry.axis(metric, "", values)
        assert axis.low <= values[0] + 1e-9 and values[-1] <= axis.high + 1e-9
        assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 12
        places = [axis.at(value) for value in values]
        assert places == sorted(places)
        assert metric != "accuracy" or 0 <= axis.low < axis.high <= 1


def test_an_unmeasured_point_breaks_the_line_instead_of_dropping_to_zero():
    line = geometry.Series(
        "", "c0", [geometry.Point(x, y) for x, y in enumerate([4, 2, None, 4, 4])]
    )
    drawn = geometry.panel(geometry.linear("", 0, 4), "qps", "", [line])
    assert drawn.path(line) == "M0 0h0L25 50M75 0h0L100 0"


def test_a_long_timeline_keeps_its_one_slow_second():
    seconds = samples.details(seconds=5000).timeline
    seconds[3333].latency_p99_ms = 2000
    [timeline] = single.timeline(seconds)
    [p99] = [series for series in timeline.panels[0].series if series.name == "P99"]
    assert len(p99.points) <= single.MOST_POINTS
    assert max(point.y for point in p99.points) == 2000


def test_the_load_chart_has_a_line_for_each_other_setting_on_one_shared_axis():
    [load] = across.sweeps(tables.by_number(samples.summary(samples.matrix())))
    latency, accuracy, _ = load.panels
    assert latency.x is accuracy.x
    assert len(latency.series) == 4
    first = latency.series[0]
    assert first.name == "cache bypass, not streamed"
    assert [(point.x, point.y) for point in first.points] == [(1, 70), (8, 280), (32, 1000)]
    assert latency.limits == [(800, "objective: 800 ms")]


def test_a_series_that_later_ones_cover_is_drawn_wider_than_they_are():
    lines = [
        geometry.Series("", "c0", [geometry.Point(x, y, mark="dot") for x in range(3)])
        for y in (4, 4, 4, 1)
    ]
    layers = geometry.panel(geometry.linear("", 0, 2), "qps", "", lines).layers()
    widths, radii = [layer.width for layer in layers], [layer.marks[0][1] for layer in layers]
    assert widths[0] > widths[1] > widths[2] == widths[3]
    assert radii[0] > radii[1] > radii[2] == radii[3]


def test_the_hallucination_limit_is_drawn_only_across_the_hallucination_rate():
    [chart] = single.risk_coverage(samples.everything("text").summary.risk_coverage)
    limits = {panel.y.title: [value for value, _ in panel.limits] for panel in chart.panels}
    assert limits == {"Risk: answers that are wrong": [], "Hallucination rate": [0.05]}


def test_each_trade_off_has_its_own_frontier_and_names_its_groups_apart():
    rows = [
        samples.configuration(
            {"cache.mode": mode, "ef": ef}, 10.0 * ef, {"ann_recall@10": 0.5 + ef / 10}
        )
        for mode in ("bypass", "warm")
        for ef in (1, 2)
    ]
    choices = [
        Recommendation(
            among=[c.name for c in group],
            speed_metric="qps",
            quality_metric="accuracy",
            name=None,
            reason="",
            frontiers=[
                Frontier("qps", "accuracy", [group[0].name]),
                Frontier("qps", "ann_recall@10", [c.name for c in group]),
            ],
        )
        for group in (rows[:2], rows[2:])
    ]
    run = samples.summary(rows, recommendations=choices)
    accuracy, recall = across.trade_offs(run, tables.by_number(run))
    assert list(recall.legend) == ["cache bypass", "cache warm"]
    assert [point.mark for point in accuracy.panels[0].series[0].points] == ["dot", "hollow"]
    assert [point.mark for point in recall.panels[0].series[0].points] == ["dot", "dot"]


def test_a_threshold_is_never_rounded_up_past_the_answers_that_it_keeps():
    def sentence(point, best):
        fields = {"signal": "confidence", "area": 0.1, "max_hallucination_rate": 0.05}
        return risk_sentence(RiskCoverage(points=[point], best=point if best else None, **fields))

    for value, text in (2 / 3, "0.666666"), (0.7, "0.7"), (-1 / 3, "-0.333334"), (5, "5"):
        assert f"threshold of {text} " in sentence(RiskPoint(value, 0.5, 0.1, 0.0), True)
    assert "must be refused" in sentence(RiskPoint(0.5, 0.5, 0.1, None), False)
