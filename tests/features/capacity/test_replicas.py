import msgspec
import pytest

from bench.features.capacity.replicas import add_cache_savings, add_costs, plan_replicas
from bench.scenario.schema import Configuration, Scenario
from bench.store.summary import CapacityResult


def searched(qps, hit_ratio):
    fields = {
        "golden": {"path": "g"},
        "target": {"kind": "http"},
        "cache": {"mode": "mixed", "hit_ratio": hit_ratio},
        "prices": {"input_per_million": 1, "currency": "USD"},
        "capacity": {"max_rate": 99, "peak_qps": 100, "replica_price": 36, "price_period": "hour"},
    }
    scenario = msgspec.convert(fields, Scenario)
    result = CapacityResult(name="", qps=qps, limited_by=[], outcome="found", reason="")
    result.plan, _note = plan_replicas(result, scenario.capacity, scenario.cache.mode)
    add_costs(result.plan, scenario, {"accuracy": 0.8, "cost_per_1k_requests": 2})
    return Configuration("", {"cache.hit_ratio": hit_ratio}, scenario, "."), result


def test_a_right_reply_costs_its_tokens_and_its_share_of_every_replica():
    plan = searched(10, 0)[1].plan
    assert (plan.replicas, plan.currency, plan.price_period) == (14, "USD", "hour")
    assert plan.cost_per_1k_right == pytest.approx((14 * 0.01 * 10 + 2) / 0.8)


def test_the_cache_saves_the_replicas_that_it_spares():
    configurations, results = zip(searched(10, 0), searched(26, 0.6), strict=True)
    add_cache_savings(configurations, results)
    assert [result.plan.cache_saving for result in results] == [None, (14 - 6) * 36]
